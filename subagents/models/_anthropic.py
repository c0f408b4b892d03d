"""Anthropic's Messages API."""

import re
from collections import defaultdict
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import Any

import orjson
from chatlas import Turn
from chatlas.types import Content, ContentCitation

from ._api import Answer, Api, Request, arguments_of
from ._chatlas import caches_for_an_hour, sdk_client, streams_structured_output
from ._events import Event, events_in
from ._faults import Objection, objection_in
from ._output import Output
from ._prices import Tokens, claude_surcharge
from ._remarks import as_they_came, is_kept, kept_block, read_remark
from ._sendable import CallIds, is_activity, is_reasoning, sendable

MAX_TOKENS = 16_000
_CHATLAS_MAX_TOKENS = 4_096
_FINISH_REASONS = {
    "end_turn": "success",
    "refusal": "content_filter",
    "model_context_window_exceeded": "context_window",
}
_GROWING = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
    "compaction_delta": "content",
}
_WEB_BLOCKS = ("server_tool_use", "web_search_tool_result", "web_fetch_tool_result")

_FEWER_TOKENS = "chatlas's max_tokens"
_DROPS_THINKING = "drop thinking that is bound to an earlier prefix"
_BINDING_BETA = "thinking-binding-controls-2026-08-01"


class Messages(Api):
    name = "anthropic"

    def __init__(self, request: Request, output: Output) -> None:
        super().__init__(request, output)
        self._message: Event = {}
        self._blocks: dict[int, Event] = {}
        self._pieces: dict[int, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        self._stopped = self._asks_for_more = False

    async def events(self) -> AsyncGenerator[Event, None]:
        create = sdk_client(self.provider).messages.with_streaming_response.create
        async with create(**self._arguments()) as response:
            self.has_begun, self._response = True, response.http_response
            if "amazon.eventstream" in response.headers.get("content-type", ""):
                async for parsed in await response.parse():
                    yield parsed.to_dict(mode="json", warnings=False)
                return
            async with aclosing(events_in(response.iter_bytes())) as events:
                async for event in events:
                    yield event

    def read(self, event: Event) -> None:
        match event.get("type"):
            case "content_block_delta":
                self._read_delta(event["index"], event["delta"])
            case "content_block_start":
                block = self._blocks[event["index"]] = event["content_block"]
                self.output.reasoning(block.get("thinking") or "")
                self.output.text(block.get("text") or "")
            case "content_block_stop":
                for activity in self._activity_in(self._joined(event["index"])):
                    self.output.content(activity)
            case "message_start":
                self._message = event["message"]
            case "message_delta":
                counts = {k: v for k, v in (event.get("usage") or {}).items() if v is not None}
                usage = (self._message.get("usage") or {}) | counts  # Each is the total so far.
                self._message |= {**event["delta"], "usage": usage}
            case "message_stop":
                self._stopped = True
            case "message":
                self._message, self._stopped = event, True
                self._blocks = dict(enumerate(event["content"]))
            case "error":
                from anthropic import APIStatusError

                raise APIStatusError(str(event), response=self._response, body=event)

    def answer(self) -> Answer | None:
        from anthropic.types import Message

        reason = self._message.get("stop_reason")
        if not (self._stopped or reason):
            return None
        blocks = self._message["content"] = [self._joined(index) for index in self._blocks]
        answer = Answer(
            finish_reason=reason and _FINISH_REASONS.get(reason, reason),
            tokens=self._tokens(self._message.get("usage") or {}),
            completion=Message.construct(**self._message),
            id=self._message.get("id"),
            model=self._message.get("model"),
        )
        for block in blocks:
            self._add(block, answer)
        return answer

    def quirk_behind(self, error: Exception) -> str | None:
        if "bound to a different conversation" in str(error):
            return _DROPS_THINKING
        if objection_in(error) is Objection.TOO_LONG:  # It may name max_tokens too.
            return None
        is_about_output = re.search(r"max_tokens|maximum tokens", str(error))
        return _FEWER_TOKENS if is_about_output and self._asks_for_more else None

    def mended(self) -> Request:
        turns = _without_unpaired_activity(self.request.turns)
        turns = sendable(turns, takes_back=self._takes_back, ids=CallIds())
        return replace(self.request, turns=turns)

    def _arguments(self) -> Any:
        request = self.mended()
        by_a_tool = request.data_model and not streams_structured_output(self.provider)
        # chatlas would warn that it cannot stream that.
        arguments = arguments_of(replace(request, stream=request.stream and not by_a_tool))
        arguments["stream"] = request.stream
        said = (turn for turn in request.turns if turn.role != "system")
        for message, turn in zip(arguments["messages"], said, strict=True):
            message["content"] = as_they_came(self.name, turn.contents, message["content"])

        is_default = arguments["max_tokens"] == _CHATLAS_MAX_TOKENS
        may_raise = request.stream and _FEWER_TOKENS not in request.quirks
        if is_default and may_raise and "max_tokens" not in request.params:
            self._asks_for_more = True
            budget = (arguments.get("thinking") or {}).get("budget_tokens", 0)
            arguments["max_tokens"] = MAX_TOKENS + budget
        if _DROPS_THINKING in request.quirks:
            self._allow_dropping(arguments)
        return arguments

    def _allow_dropping(self, arguments: Any) -> None:
        thinking = arguments.get("thinking") or {"type": "adaptive"}
        binding = {"prefix_mismatch_behavior": "drop_block"}
        arguments["thinking"] = {**thinking, "block_binding": binding}
        headers = dict(arguments.get("extra_headers") or {})
        given = {**sdk_client(self.provider).default_headers, **headers}
        betas = [value for name, value in given.items() if name.lower() == "anthropic-beta"]
        headers = {name: v for name, v in headers.items() if name.lower() != "anthropic-beta"}
        arguments["extra_headers"] = headers | {"anthropic-beta": ",".join([*betas, _BINDING_BETA])}

    def _takes_back(self, content: Content) -> bool:
        extra = getattr(content, "extra", None) or {}
        if is_activity(content):
            return extra.get("type") in _WEB_BLOCKS
        return (
            bool(extra.get("signature")) if is_reasoning(content) else is_kept(content, self.name)
        )

    def _read_delta(self, index: int, delta: Event) -> None:
        field = _GROWING.get(delta["type"])
        if field:
            self._pieces[index][field].append(delta[field] or "")
        if field == "text":
            self.output.text(delta["text"])
        elif field == "thinking":
            self.output.reasoning(delta["thinking"])
        elif delta["type"] == "citations_delta":
            block = self._blocks[index]
            block["citations"] = [*(block.get("citations") or ()), delta["citation"]]

    def _joined(self, index: int) -> Event:
        """The block, with its pieces in place. Input that is not JSON stays text."""
        block = self._blocks[index]
        for field, pieces in self._pieces.pop(index, {}).items():
            text = "".join(pieces)
            if field != "partial_json":
                block[field] = (block.get(field) or "") + text
            elif text:
                block["input"] = text
                if block["type"] != "tool_use":
                    with suppress(ValueError):
                        block["input"] = orjson.loads(text)
        return block

    def _add(self, block: Event, answer: Answer) -> None:
        if block["type"] == "text":
            answer.add_text(block["text"])
            answer.contents += self._activity_in(block)
        elif block["type"] == "thinking":
            answer.add_reasoning(block["thinking"], {"signature": block.get("signature") or ""})
        elif block["type"] == "tool_use":
            answer.add_call(block.get("id"), block.get("name"), block.get("input"))
        elif not isinstance(block.get("input"), str):
            answer.contents += self._activity_in(block) or [kept_block(self.name, block)]
            if block["type"] == "fallback":
                answer.priced_as = (block.get("to") or {}).get("model")

    def _activity_in(self, block: Event) -> list[Content]:
        """A search, a fetch, or the citations of a text, as chatlas reads them."""
        from anthropic.types import Message

        if block["type"] not in _WEB_BLOCKS and not block.get("citations"):
            return []
        # A citation names its document by counting those that were fetched.
        fetched = [b for b in self._blocks.values() if b["type"] == "web_fetch_tool_result"]
        message = Message.construct(content=[*fetched, block])
        try:
            turn = self.provider.value_turn(message, False, turns=self.request.turns)
        except ValueError:  # It is a tool that chatlas does not know.
            return []
        if block["type"] == "text":
            return [content for content in turn.contents if isinstance(content, ContentCitation)]
        return [turn.contents[-1].model_copy(update={"extra": block})]

    def _tokens(self, usage: Event) -> Tokens | None:
        if not any(usage.values()):
            return None
        written = usage.get("cache_creation_input_tokens") or 0
        for_an_hour = written if caches_for_an_hour(self.provider) else 0
        by_duration = usage.get("cache_creation")
        if by_duration:
            for_an_hour = by_duration.get("ephemeral_1h_input_tokens") or 0
        return Tokens(
            input=(usage.get("input_tokens") or 0) + written,
            output=usage.get("output_tokens") or 0,
            cached=usage.get("cache_read_input_tokens") or 0,
            written=written,
            surcharge=claude_surcharge(written, for_an_hour),
        )


def _without_unpaired_activity(turns: Sequence[Turn]) -> list[Turn]:
    """The server's own calls need their results, unless it is about to run them."""
    blocks = [[_server_block(content) for content in turn.contents] for turn in turns]
    calls = {block.get("id") for row in blocks for block in row}
    answered = {block.get("tool_use_id") for row in blocks for block in row}
    goes_on = turns[-1].role == "assistant" or turns[-1].contents[-1].content_type == "tool_result"
    last = max((i for i, turn in enumerate(turns) if turn.role == "assistant"), default=0)

    def is_paired(block: Event, index: int) -> bool:
        if "tool_use_id" in block:
            return block["tool_use_id"] in calls
        is_a_call = str(block.get("type")).endswith("tool_use")
        return not is_a_call or block["id"] in answered or (goes_on and index == last)

    kept = []
    for index, (turn, row) in enumerate(zip(turns, blocks, strict=True)):
        if any(row):
            contents = [c for c, b in zip(turn.contents, row, strict=True) if is_paired(b, index)]
            turn = turn.model_copy(update={"contents": contents})
        kept.append(turn)
    return kept


def _server_block(content: Content) -> Event:
    if is_activity(content):
        return getattr(content, "extra", None) or {}
    return read_remark(content, "block", about=Messages.name) or {}
