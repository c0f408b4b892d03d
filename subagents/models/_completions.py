"""OpenAI's Chat Completions API, as the many servers that copy it speak it."""

import re
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from chatlas import ContentToolRequest, Turn
from chatlas.types import ContentThinking

from .._errors import Refusal
from ..tools import files_in
from ._api import Answer, Api, Request, arguments_of
from ._call_pieces import CallPieces
from ._chatlas import sdk_client
from ._events import DONE, Event, events_in
from ._faults import is_whole
from ._openai import check_for_error, untransformed
from ._output import Output
from ._prices import Tokens
from ._sendable import CallIds, sendable
from ._think_tags import ThinkTags

_FINISH_REASONS = {"stop": "success", "tool_calls": "tool_use", "length": "max_tokens"}
_REASONING_FIELDS = ("reasoning_content", "reasoning")
_MISTRAL_ID = re.compile(r"[A-Za-z0-9]{9}")
# These models' templates put <think> in the prompt.
_OPENS_IN_THOUGHT = re.compile(r"(?i)deepseek-r1|qwq|thinking")

_IMPLIED_THINK_TAG = "implied <think>"
_NEEDS_REASONING = "reasoning_content on every call"
_NEEDS_STRINGS = "an assistant's content as a string"
_NEEDS_ALTERNATION = "roles that alternate"
_SIGNS = {
    _NEEDS_ALTERNATION: re.compile(r"alternate|role .{0,3}user.{0,3} after role"),
    _NEEDS_REASONING: re.compile(r"reasoning_content.{0,80}(?:passed back|missing)"),
    _NEEDS_STRINGS: re.compile(r"content.{0,80}(?:must be a|valid) string"),
}
_CAME_WITH = "came_with"  # in an `extra`: the model's name, and the fields that it wants back


class Completions(Api):
    name = "openai-completions"

    def __init__(self, request: Request, output: Output) -> None:
        super().__init__(request, output)
        implied = _IMPLIED_THINK_TAG in request.quirks or _OPENS_IN_THOUGHT.search(
            self.provider.model
        )
        self._text = ThinkTags(output, implied=bool(implied) and not request.data_model)
        self._calls = CallPieces({tool.name for tool in request.tools})
        self._reasoning: list[str] = []
        self._reasoning_field: str | None = None
        self._fields: dict[str, Any] = {}  # of the message, to be sent back
        self._last: Event = {}
        self._usage: Event | None = None
        self._finish_reason: str | None = None
        self._refused = self._done = False

    def mended(self) -> Request:
        ids = CallIds(_MISTRAL_ID) if self.provider.name == "Mistral" else None
        return replace(self.request, turns=sendable(self.request.turns, ids=ids))

    async def events(self) -> AsyncGenerator[Event, None]:
        request = self.mended()
        arguments = arguments_of(request)
        self._mend(arguments["messages"], request.turns)
        if _NEEDS_ALTERNATION in request.quirks:
            arguments["messages"] = _alternating(arguments["messages"])
        create = sdk_client(self.provider).chat.completions.with_streaming_response.create
        async with create(**untransformed(arguments, "messages", "tools")) as response:
            self.has_begun, self._sent = True, response.http_request
            async with aclosing(events_in(response.iter_bytes())) as events:
                async for event in events:
                    yield event

    def read(self, event: Event) -> None:
        if event is DONE:
            self._done = True
            return
        check_for_error(event, self._sent)
        self._usage = event.get("usage") or (event.get("x_groq") or {}).get("usage") or self._usage
        for choice in event.get("choices") or ():
            if choice.get("index"):
                continue
            self._last = event
            self._read_delta(choice.get("delta") or choice.get("message") or {})
            if choice.get("finish_reason") and is_whole(self._finish_reason):
                self._finish_reason = choice["finish_reason"]
            check_for_error(choice, self._sent)

    def flush(self) -> None:
        self._text.flush()

    def answer(self) -> Answer | None:
        self.flush()
        if not (self._last and (self._done or self._finish_reason)):
            return None
        reason = "refusal" if self._refused else self._finish_reason
        if is_whole(reason) and not self._calls.calls:
            self._text.take_unclosed_for_the_answer()
        answer = Answer(
            finish_reason=reason and _FINISH_REASONS.get(reason, reason),
            tokens=_tokens_of(self._usage) if self._usage else None,
            completion=self._completion(),
            id=self._last.get("id"),
            model=self._last.get("model"),
            quirks=frozenset([_IMPLIED_THINK_TAG] if self._text.had_no_opener else []),
        )
        if self.provider.name == "OpenRouter" and self._usage:
            answer.cost = self._usage.get("cost")
        self._add_reasoning(answer)
        answer.add_text("".join(self._text.answer))
        for call in self._calls.calls:
            extra = self._came_with(call.others, only="extra_content")
            answer.add_call(call.id, call.name, call.arguments, **extra)
        return answer

    def quirk_behind(self, error: Exception) -> str | None:
        return next((quirk for quirk, said in _SIGNS.items() if said.search(str(error))), None)

    def _read_delta(self, delta: Event) -> None:
        for name in _REASONING_FIELDS:
            reasoning = delta.get(name)
            if isinstance(reasoning, str):
                if reasoning or not self._reasoning_field:
                    self._reasoning_field = name
                if reasoning:
                    self._think(reasoning)
                    break  # Some send it under both names.
        content = delta.get("content")
        if isinstance(content, list):
            for is_reasoning, text in _flattened(content):
                (self._think if is_reasoning else self._text.add)(text)
        elif content:
            self._text.add(str(content))
        refusal = delta.get("refusal")
        if refusal:
            self._refused = True
            self._text.add(refusal)
        for piece in delta.get("tool_calls") or ():
            self._calls.add(piece)
        function = delta.get("function_call")
        if function:
            self._calls.add({"function": function})
        for detail in delta.get("reasoning_details") or ():
            _add_detail(self._fields.setdefault("reasoning_details", []), detail)
        extra = delta.get("extra_content")
        if extra:
            self._fields["extra_content"] = extra

    def _think(self, text: str) -> None:
        self._text.expect_none()
        self._reasoning.append(text)
        self.output.reasoning(text)

    def _add_reasoning(self, answer: Answer) -> None:
        text = "".join([*self._reasoning, *self._text.reasoning])
        fields = dict(self._fields)
        if self._reasoning_field and self._calls.calls:
            fields["reasoning_field"] = self._reasoning_field
        if text.strip() or fields:
            answer.add_reasoning(text, self._came_with(fields) or None)

    def _came_with(self, fields: dict[str, Any], only: str | None = None) -> dict[str, Any]:
        kept = {name: value for name, value in fields.items() if only in (None, name)}
        return {_CAME_WITH: {"model": self.request.model_name, **kept}} if kept else {}

    def _to_send_back(self, extra: dict[str, Any] | None) -> dict[str, Any]:
        """Only to the model that it came from. Other servers refuse a field they do not know."""
        fields = dict((extra or {}).get(_CAME_WITH) or {})
        return fields if fields.pop("model", None) == self.request.model_name else {}

    def _mend(self, messages: list[Event], turns: Sequence[Turn]) -> None:
        holds_files = any(files_in(turn.contents) for turn in turns if turn.role == "user")
        if holds_files and not any(isinstance(m.get("content"), list) for m in messages):
            raise Refusal(f"{self.provider.name} does not support images or other files.")
        said = (message for message in messages if message["role"] == "assistant")
        for message, turn in zip(said, (t for t in turns if t.role == "assistant"), strict=False):
            self._mend_message(message, turn)

    def _mend_message(self, message: Event, turn: Turn) -> None:
        if _NEEDS_STRINGS in self.request.quirks and isinstance(message.get("content"), list):
            message["content"] = "".join(part["text"] for part in message["content"])
        for thought in (c for c in turn.contents if isinstance(c, ContentThinking)):
            fields = self._to_send_back(thought.extra)
            name = fields.pop("reasoning_field", None)
            if name:
                message.pop("reasoning_content", None)
                message[name] = thought.thinking
            message |= fields
        calls = [content for content in turn.contents if isinstance(content, ContentToolRequest)]
        for sent, call in zip(message.get("tool_calls", ()), calls, strict=True):
            sent |= self._to_send_back(call.extra)
        if calls and _NEEDS_REASONING in self.request.quirks:
            message.setdefault("reasoning_content", "")

    def _completion(self) -> Any:
        from openai.types.chat import ChatCompletion

        calls = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
            for c in self._calls.calls
        ]
        text = "".join(self._text.answer)
        message = {"role": "assistant", "content": text or None, "tool_calls": calls or None}
        choice = {"index": 0, "message": message, "finish_reason": self._finish_reason}
        fields: Event = self._last | {"choices": [choice], "usage": self._usage}
        return ChatCompletion.construct(**fields)


def _alternating(messages: list[Event]) -> list[Event]:
    """Some models' templates refuse a role that speaks twice, or a user after a tool."""
    result = messages[:1]
    for message in messages[1:]:
        roles = result[-1]["role"], message["role"]
        if roles == ("assistant", "assistant"):
            result.append({"role": "user", "content": "(No message.)"})
        elif roles in (("user", "user"), ("tool", "user")):
            result.append({"role": "assistant", "content": "(No message.)"})
        result.append(message)
    return result


def _flattened(parts: list[Any], is_reasoning: bool = False) -> Iterator[tuple[bool, str]]:
    """Each text in a list of parts, and whether it is reasoning."""
    for part in parts:
        if isinstance(part, str):
            yield is_reasoning, part
        elif part.get("type") in ("thinking", "reasoning"):
            inner = part.get("thinking") or part.get("summary") or part.get("text") or []
            yield from _flattened(inner if isinstance(inner, list) else [inner], True)
        elif "text" in part:
            yield is_reasoning, part["text"] or ""
        else:
            yield is_reasoning, f"[A part of the type {part.get('type')} cannot be shown.]"


def _add_detail(details: list[Event], detail: Event) -> None:
    """OpenRouter streams the text of one detail in pieces, and its signature last."""
    last = details[-1] if details else {}
    field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail.get("type", ""))
    is_the_same = all(last.get(key) == detail.get(key) for key in ("type", "index"))
    if field and is_the_same and not last.get("signature"):
        text = (last.get(field) or "") + (detail.get(field) or "")
        last |= {key: value for key, value in detail.items() if value} | {field: text}
    else:
        details.append(dict(detail))


def _tokens_of(usage: Event) -> Tokens:
    details = usage.get("prompt_tokens_details") or {}
    sent = usage.get("prompt_tokens") or 0
    # DeepSeek and Moonshot have names of their own for it.
    cached = details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens")
    cached = min(sent, cached or usage.get("cached_tokens") or 0)
    # xAI and Gemini count reasoning only in the total.
    received = max(usage.get("completion_tokens") or 0, (usage.get("total_tokens") or 0) - sent)
    return Tokens(sent - cached, received, cached, details.get("cache_write_tokens") or 0)
