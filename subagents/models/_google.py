"""Google's Gemini API, through its SDK."""

import base64
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from chatlas import ContentToolRequest, ContentToolResult, Turn
from chatlas.types import Content, ContentImageInline

from ._api import Answer, Api, Request, arguments_of
from ._chatlas import sdk_client
from ._events import Event
from ._faults import may_pass
from ._google_config import configured, declared, retries_by_itself
from ._output import Output
from ._prices import Tokens
from ._remarks import as_they_came, is_kept, is_remark, kept_block, kept_fields
from ._sendable import OUR_ID, is_reasoning, sendable

_SIGNATURE = "thought_signature"


class Gemini(Api):
    name = "google"

    def __init__(self, request: Request, output: Output) -> None:
        super().__init__(request, output)
        self._parts: list[Event] = []
        self._candidate: Event = {}  # all but its parts
        self._response: Event = {}  # all but its candidates
        self._config = configured(self.provider, request.params.get("config"), request.tools)

    async def events(self) -> AsyncGenerator[Any, None]:
        models = sdk_client(self.provider).models
        if not self.request.stream:
            yield await models.generate_content(**self._arguments())
            return
        async with aclosing(await models.generate_content_stream(**self._arguments())) as chunks:
            async for chunk in chunks:
                yield chunk

    def read(self, event: Any) -> None:
        self.has_begun = True
        self._response |= event.model_dump(exclude_none=True, exclude={"candidates"})
        for candidate in event.candidates or ():
            if not candidate.index:
                self._candidate |= candidate.model_dump(exclude_none=True, exclude={"content"})
                for part in (candidate.content and candidate.content.parts) or ():
                    self._read_part(part.model_dump(mode="json", exclude_none=True))

    def answer(self) -> Answer | None:
        if (self._response.get("prompt_feedback") or {}).get("block_reason"):
            self._candidate["finish_reason"] = "SAFETY"
        if not self._candidate.get("finish_reason"):
            return None
        # chatlas reads the finish reason, the searches and the citations.
        read = self.provider.stream_turn({"candidates": [self._candidate]}, has_data_model=False)
        candidate = self._candidate | {"content": {"role": "model", "parts": self._parts}}
        usage = self._response.get("usage_metadata")
        answer = Answer(
            finish_reason=read.finish_reason,
            tokens=_tokens_of(usage) if usage else None,
            completion=self._response | {"candidates": [candidate]},
            id=self._response.get("response_id"),
            model=self._response.get("model_version"),
        )
        if read.finish_reason == "MALFORMED_FUNCTION_CALL":
            answer.finish_reason, answer.has_broken_call = None, True
        for part in self._parts:
            self._add(part, answer)
        for activity in read.contents:
            self.output.content(activity)
            answer.contents.append(activity)
        return answer

    def can_try_again(self, error: Exception) -> bool:
        is_ours = self.has_begun or not retries_by_itself(self.provider, self._config)
        is_for_the_day = re.search(r"quotaId\W+[\w-]*PerDay", str(error))
        return is_ours and may_pass(error) and not is_for_the_day

    def seconds_to_wait(self, error: Exception) -> float:
        delay = re.search(r"retryDelay\W+(\d+(?:\.\d+)?)s", str(error))
        return float(delay[1]) if delay else 0

    def mended(self) -> Request:
        turns = sendable(self.request.turns, takes_back=self._takes_back)
        return replace(
            self.request,
            turns=[_for_chatlas(turn) for turn in turns],
            tools=declared(self.request.tools),
            params={**self.request.params, "config": self._config},
        )

    def _arguments(self) -> Any:
        request = self.mended()
        arguments = arguments_of(request)
        said = (turn for turn in request.turns if turn.role != "system")
        for index, turn in enumerate(said):
            if any(map(is_remark, turn.contents)):
                sent = arguments["contents"][index]
                parts = [part.model_dump(mode="json", exclude_none=True) for part in sent.parts]
                parts = as_they_came(self.name, turn.contents, parts)
                arguments["contents"][index] = type(sent)(role=sent.role, parts=parts)
        return arguments

    def _takes_back(self, content: Content) -> bool:
        extra = getattr(content, "extra", None)
        if is_reasoning(content):
            return extra is not None and extra.keys() <= {_SIGNATURE}
        return isinstance(content, ContentImageInline) or is_kept(content, self.name)

    def _read_part(self, part: Event) -> None:
        text = part.get("text", "")
        (self.output.reasoning if part.get("thought") else self.output.text)(text)
        last = self._parts[-1] if self._parts else {}
        is_alike = "text" in last and "text" in part and last.get("thought") == part.get("thought")
        if is_alike and not (_SIGNATURE in last and (_SIGNATURE in part or last.get("thought"))):
            last.update(part, text=last["text"] + text)
        elif part != {"text": ""}:
            self._parts.append(part)

    def _add(self, part: Event, answer: Answer) -> None:
        signature = part.get(_SIGNATURE)
        as_bytes = {_SIGNATURE: base64.urlsafe_b64decode(signature)} if signature else {}
        call = part.get("function_call")
        if call:
            return answer.add_call(call.get("id"), call.get("name"), call.get("args"), **as_bytes)
        if part.get("thought") and part.get("text"):
            return answer.add_reasoning(part["text"], as_bytes)
        image = _image_in(part)
        if image:
            answer.contents.append(image)
        elif part.get("text", "").strip() or ("text" in part and not signature):
            answer.add_text(part["text"])
        else:  # such as a call that the server has run itself
            return answer.contents.append(kept_block(self.name, part))
        if signature:
            answer.contents.append(kept_fields(self.name, {_SIGNATURE: signature}))


def _image_in(part: Event) -> ContentImageInline | None:
    blob = part.get("inline_data") or {}
    if blob.get("mime_type") not in ("image/png", "image/jpeg", "image/webp", "image/gif"):
        return None
    data = base64.b64encode(base64.urlsafe_b64decode(blob["data"])).decode()
    return ContentImageInline(data=data, image_content_type=blob["mime_type"])


def _for_chatlas(turn: Turn) -> Turn:
    return turn.model_copy(update={"contents": [_sendable(content) for content in turn.contents]})


def _sendable(content: Any) -> Any:
    """Gemini gets its calls back as it made them. chatlas sends no id that equals the name."""
    if isinstance(content, ContentToolResult):
        # chatlas would try to send the exception itself.
        error = content.get_model_value() if content.error is not None else None
        return content.model_copy(update={"request": _sendable(content.request), "error": error})
    if isinstance(content, ContentToolRequest) and content.id.startswith(OUR_ID):
        return content.model_copy(update={"id": content.name})
    return content


def _tokens_of(usage: Event) -> Tokens:
    def count(*names: str) -> int:
        return sum(usage.get(f"{name}_token_count") or 0 for name in names)

    cached = count("cached_content")
    return Tokens(
        count("prompt", "tool_use_prompt") - cached, count("candidates", "thoughts"), cached
    )
