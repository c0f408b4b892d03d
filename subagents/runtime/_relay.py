"""Stands between chatlas and a provider for one request, and mends what is read from the stream.

It uses only the methods of chatlas's public `Provider` class.
"""

from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from typing import Any

import orjson
from chatlas import AssistantTurn, ContentToolRequest, ContentToolResult
from chatlas.types import Content, ContentText, ContentThinkingDelta

from .._errors import describe
from . import _gemini
from ._chatlas import AnyProvider, protocol_of
from ._faults import Transient, cut_off, is_busy, may_pass
from ._marks import new_id

_INVALID_CALL = "The model wrote a tool call with invalid JSON, or the call was cut short."
_OUR_ID = "unnamed_"


class Relay:
    """For a provider whose protocol is not known. The subclasses each know one."""

    def __init__(self, provider: AnyProvider) -> None:
        self._provider = provider
        self._streaming = False
        self.finish_reason: str | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._provider, name)

    def can_try_again(self, error: Exception) -> bool:
        # An SDK retries by its own setting, but only until the stream has begun.
        return self._streaming and may_pass(error)

    async def chat_perform_async(self, **request: Any) -> Any:
        stream = await self._provider.chat_perform_async(**request)
        self._streaming = True
        return stream

    def stream_turn(self, completion: Any, **options: Any) -> AssistantTurn[Any]:
        if not self._is_finished(completion):
            raise Transient("The model's stream ended before its answer did.")
        broken = self._drop_broken_calls(completion)
        turn = self._read(completion, **options)
        if broken and not cut_off(turn):
            raise Transient(_INVALID_CALL)
        _give_ids(turn)
        self.finish_reason = turn.finish_reason
        if turn.finish_reason in ("max_tokens", "context_window", "content_filter"):
            # chatlas would print a warning. In capitals the reason still reaches its traces.
            turn.finish_reason = turn.finish_reason.upper()
        return turn

    def _is_finished(self, completion: Any) -> bool:
        return True

    def _drop_broken_calls(self, completion: Any) -> bool:
        """Whether there were any. chatlas would raise, and lose the finish reason and the usage."""
        return False

    def _read(self, completion: Any, **options: Any) -> AssistantTurn[Any]:
        return self._provider.stream_turn(completion, **options)


class _Completions(Relay):
    def __init__(self, provider: AnyProvider) -> None:
        super().__init__(provider)
        self._tail = b""
        self._texts: dict[str, list[str]] = {}

    async def chat_perform_async(self, **request: Any) -> Any:
        stream = await super().chat_perform_async(**request)
        if response := getattr(stream, "response", None):
            self._keep_tail(response)
        return stream

    def _keep_tail(self, response: Any) -> None:
        """The SDK hides [DONE], which is all that some servers end with."""
        read = response.aiter_bytes

        async def aiter_bytes(*args: Any, **kwargs: Any) -> AsyncIterator[bytes]:
            async with aclosing(read(*args, **kwargs)) as pieces:
                async for piece in pieces:
                    self._tail = (self._tail + piece)[-256:]
                    yield piece

        response.aiter_bytes = aiter_bytes

    def stream_merge_chunks(self, completion: Any, chunk: Any) -> Any:
        """The text is joined at the end. chatlas would copy all of it for each chunk."""
        completion = self._provider.stream_merge_chunks(completion, chunk)
        delta = (completion["choices"] and completion["choices"][0]["delta"]) or {}
        for name in ("content", "reasoning", "reasoning_content"):
            if isinstance(delta.get(name), str):
                self._texts.setdefault(name, []).append(delta.pop(name))
        return completion

    def stream_content(self, chunk: Any, completion: Any, **options: Any) -> Any:
        if chunk.choices and (refusal := getattr(chunk.choices[0].delta, "refusal", None)):
            return [_text(refusal)]
        return self._provider.stream_content(chunk, completion, **options)

    def _is_finished(self, completion: Any) -> bool:
        if not completion or not completion.get("choices"):
            return False
        done = not self._tail or b"[DONE]" in self._tail
        return bool(done or completion["choices"][0]["finish_reason"] or completion.get("usage"))

    def _drop_broken_calls(self, completion: Any) -> bool:
        calls = completion["choices"][0]["delta"].get("tool_calls") or []
        return _drop(calls, [c for c in calls if _broken((c["function"] or {}).get("arguments"))])

    def _read(self, completion: Any, **options: Any) -> AssistantTurn[Any]:
        delta = completion["choices"][0]["delta"]
        delta |= {name: "".join(texts) for name, texts in self._texts.items()}
        return _with_refusal(super()._read(completion, **options), delta.get("refusal"))


class _Responses(Relay):
    def stream_merge_chunks(self, completion: Any, chunk: Any) -> Any:
        try:
            return self._provider.stream_merge_chunks(completion, chunk)
        except RuntimeError as error:  # It does not keep the event's code.
            fault = chunk.response.error if chunk.type == "response.failed" else chunk
            if is_busy(getattr(fault, "code", None)):
                raise Transient(describe(error)) from error
            raise

    def stream_content(self, chunk: Any, completion: Any, **options: Any) -> Any:
        if chunk.type == "response.refusal.delta":
            return [_text(chunk.delta)]
        return self._provider.stream_content(chunk, completion, **options)

    def _is_finished(self, completion: Any) -> bool:
        return completion is not None

    def _drop_broken_calls(self, completion: Any) -> bool:
        items = completion.output
        return _drop(
            items, [i for i in items if i.type == "function_call" and _broken(i.arguments)]
        )

    def _read(self, completion: Any, **options: Any) -> AssistantTurn[Any]:
        parts = [p for item in completion.output if item.type == "message" for p in item.content]
        refusal = "".join(part.refusal for part in parts if part.type == "refusal")
        return _with_refusal(super()._read(completion, **options), refusal)


class _Anthropic(Relay):
    _stopped = False

    def stream_merge_chunks(self, completion: Any, chunk: Any) -> Any:
        self._stopped = self._stopped or chunk.type == "message_stop"
        if chunk.type != "content_block_stop":
            return self._provider.stream_merge_chunks(completion, chunk)
        with suppress(ValueError):  # The call's input stays text. Why it broke off comes later.
            completion = self._provider.stream_merge_chunks(completion, chunk)
        return completion

    def _is_finished(self, completion: Any) -> bool:
        return completion is not None and bool(self._stopped or completion.stop_reason)

    def _drop_broken_calls(self, completion: Any) -> bool:
        calls = [block for block in completion.content if block.type == "tool_use"]
        return _drop(completion.content, [call for call in calls if isinstance(call.input, str)])


class _Google(Relay):
    """chatlas streams only a chunk's first part, skips repeats, and never joins their text."""

    def __init__(self, provider: AnyProvider) -> None:
        super().__init__(provider)
        self._parts: list[dict[str, Any]] = []
        self._sdk_retries = False

    def can_try_again(self, error: Exception) -> bool:
        return (self._streaming or not self._sdk_retries) and may_pass(error)

    async def chat_perform_async(self, **request: Any) -> Any:
        self._sdk_retries = _gemini.retries_by_itself(self._provider, request["kwargs"]["config"])
        request["turns"] = [
            turn.model_copy(update={"contents": [_without_our_id(c) for c in turn.contents]})
            for turn in request["turns"]
        ]
        # Nothing is sent until the stream is read.
        return await self._provider.chat_perform_async(**request)

    def stream_content(self, chunk: Any, completion: Any, **options: Any) -> Any:
        self._streaming = True
        said: list[Content] = []
        for part in chunk.parts or []:
            self._add(part.model_dump(exclude_none=True))
            if text := part.text:
                said.append(ContentThinkingDelta(thinking=text) if part.thought else _text(text))
        others = self._provider.stream_content(chunk, completion, **options)
        return said + [c for c in others if not isinstance(c, ContentText | ContentThinkingDelta)]

    def _add(self, part: dict[str, Any]) -> None:
        last = self._parts[-1] if self._parts else {}
        alike = "text" in last and "text" in part and last.get("thought") == part.get("thought")
        if alike and not (last.get("thought") and "thought_signature" in last):
            last.update(part, text=last["text"] + part["text"])
            return
        if "function_call" in part:
            part["function_call"].setdefault("args", {})
        self._parts.append(part)

    def _is_finished(self, completion: Any) -> bool:
        return bool(completion and (_blocked(completion) or _finish_reasons(completion)))

    def _read(self, completion: Any, **options: Any) -> AssistantTurn[Any]:
        if "MALFORMED_FUNCTION_CALL" in _finish_reasons(completion):
            raise Transient(_INVALID_CALL)
        if _blocked(completion):
            completion["candidates"] = [{"finish_reason": "SAFETY"}]
        for index, candidate in enumerate(completion["candidates"]):
            candidate["content"] = None if index else {"role": "model", "parts": self._parts}
        completion["usage_metadata"] = completion["usage_metadata"] or {}
        return super()._read(completion, **options)


def relay_for(provider: AnyProvider) -> Relay:
    kinds: dict[str | None, type[Relay]] = {
        "openai-completions": _Completions,
        "openai": _Responses,
        "anthropic": _Anthropic,
        "google": _Google,
    }
    return kinds.get(protocol_of(provider), Relay)(provider)


def _give_ids(turn: AssistantTurn[Any]) -> None:
    """Gemini's calls may have none, and chatlas joins the results of calls that share one."""
    calls = [content for content in turn.contents if isinstance(content, ContentToolRequest)]
    seen = set()
    for call in calls:
        if call.id in seen or call.id in (None, "", call.name):
            call.id = _OUR_ID + new_id()
        seen.add(call.id)


def _without_our_id(content: Any) -> Any:
    """Gemini gets its calls back as it made them. chatlas sends no id that equals the name."""
    if isinstance(content, ContentToolResult):
        return content.model_copy(update={"request": _without_our_id(content.request)})
    if isinstance(content, ContentToolRequest) and content.id.startswith(_OUR_ID):
        return content.model_copy(update={"id": content.name})
    return content


def _with_refusal(turn: AssistantTurn[Any], refusal: str | None) -> AssistantTurn[Any]:
    """chatlas leaves OpenAI's refusals out, so that they look like an empty answer."""
    if refusal:
        turn.contents.append(ContentText(text=refusal))
        turn.finish_reason = "refusal"
    return turn


def _text(text: str) -> ContentText:
    return ContentText.model_construct(text=text)  # The constructor replaces white space.


def _broken(arguments: str | None) -> bool:
    try:
        orjson.loads(arguments or "{}")
    except orjson.JSONDecodeError:
        return True
    return False


def _drop(items: list[Any], unwanted: list[Any]) -> bool:
    for item in unwanted:
        items.remove(item)
    return bool(unwanted)


def _blocked(completion: Any) -> bool:
    return bool((completion["prompt_feedback"] or {}).get("block_reason"))


def _finish_reasons(completion: Any) -> list[str]:
    return [c["finish_reason"] for c in completion["candidates"] or [] if c["finish_reason"]]
