"""Amazon Bedrock's Converse API."""

import re
from collections import defaultdict
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from typing import Any

import httpx
from chatlas.types import Content

from .._threads import in_thread
from ._api import Answer, Api, Request, arguments_of
from ._chatlas import caches_for_an_hour, converse, converse_target, sdk_client
from ._events import Event
from ._faults import may_pass
from ._output import Output
from ._prices import Tokens, claude_surcharge
from ._sendable import CallIds, is_reasoning, sendable

TIMEOUT = httpx.Timeout(600, connect=10)
_HTTPX_TIMEOUT = httpx.Timeout(5)
# chatlas raises a plain ValueError, with the status or the exception's name in its words.
_BUSY = re.compile(
    r"failed with (?:status (?:408|429|5\d\d)"
    r"|(?i:throttling|internalServer|serviceUnavailable|modelStreamError|modelTimeout)Exception)"
)
_NO_TOOL = {
    "name": "none",
    "description": "Do not call.",
    "inputSchema": {"json": {"type": "object"}},
}


class Converse(Api):
    name = "bedrock"

    def __init__(self, request: Request, output: Output) -> None:
        super().__init__(request, output)
        self._blocks: dict[int, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
        self._stop_reason: str | None = None
        self._usage: Event | None = None

    async def events(self) -> AsyncGenerator[Event, None]:
        client, stream = sdk_client(self.provider), self.request.stream
        url, body = converse_target(self.provider, self._arguments(), stream=stream)
        timeout = TIMEOUT if client.timeout == _HTTPX_TIMEOUT else client.timeout
        if not converse().converse_stream_shape.cache_info().currsize:
            await in_thread(converse().converse_stream_shape)  # It reads a large file, once.
        async with client.stream("POST", url, json=body, timeout=timeout) as response:
            if not (stream and response.is_success):
                await response.aread()
                converse().raise_for_converse_status(response)
                for event in _as_events(converse().converse_response_from_json(response.json())):
                    yield event
                return
            decoded = converse().decode_eventstream_async(response.aiter_bytes())
            async with aclosing(decoded) as events:
                async for event in events:
                    yield event

    def read(self, event: Event) -> None:
        found = event.get("contentBlockDelta")
        if found:
            self._read_delta(self._blocks[found["contentBlockIndex"]], found["delta"])
        elif found := event.get("contentBlockStart"):
            call = found["start"].get("toolUse")
            if call:
                self._blocks[found["contentBlockIndex"]]["call"].append(call)
        elif found := event.get("messageStop"):
            self._stop_reason = found["stopReason"]
        elif found := event.get("metadata"):
            self._usage = found.get("usage")

    def answer(self) -> Answer | None:
        if self._stop_reason is None:
            return None
        answer = Answer(
            finish_reason=converse().converse_stop_reason(self._stop_reason),
            tokens=self._tokens(self._usage) if self._usage else None,
            completion={"stopReason": self._stop_reason, "usage": self._usage},
        )
        if self._stop_reason == "malformed_tool_use":
            answer.finish_reason, answer.has_broken_call = None, True
        for _, block in sorted(self._blocks.items()):
            if block["call"]:
                call = block["call"][0]
                arguments = call.get("input", "".join(block["input"]))
                answer.add_call(call["toolUseId"], call["name"], arguments)
            elif block["redactedContent"]:
                answer.add_reasoning("", {"redactedContent": b"".join(block["redactedContent"])})
            elif block["reasoning"] or block["signature"]:
                signed = {"signature": "".join(block["signature"])}
                answer.add_reasoning("".join(block["reasoning"]), signed)
            else:
                answer.add_text("".join(block["text"]))
        return answer

    def can_try_again(self, error: Exception) -> bool:
        return bool(_BUSY.search(str(error))) or may_pass(error)  # No SDK has tried before us.

    def mended(self) -> Request:
        turns = sendable(self.request.turns, takes_back=_is_sealed, ids=CallIds())
        return replace(self.request, turns=turns)

    def _arguments(self) -> Any:
        arguments = arguments_of(self.mended())
        arguments["messages"] = _taking_turns(arguments["messages"])
        blocks = [block for message in arguments["messages"] for block in message["content"]]
        results = [block["toolResult"] for block in blocks if "toolResult" in block]
        for part in (part for result in results for part in result["content"]):
            part["text"] = part["text"] if part["text"].strip() else "(nothing)"
        if results:  # It refuses earlier calls unless some tool is on offer.
            arguments.setdefault("toolConfig", {"tools": [{"toolSpec": _NO_TOOL}]})
        for tool in arguments.get("toolConfig", {}).get("tools", ()):
            if "toolSpec" in tool and not tool["toolSpec"].get("description"):
                tool["toolSpec"].pop("description", None)
        return arguments

    def _read_delta(self, block: dict[str, list[Any]], delta: Event) -> None:
        if "text" in delta:
            block["text"].append(delta["text"])
            self.output.text(delta["text"])
        elif "toolUse" in delta:
            block["input"].append(delta["toolUse"]["input"])
        for name, value in delta.get("reasoningContent", {}).items():
            block["reasoning" if name == "text" else name].append(value)
            if name == "text":
                self.output.reasoning(value)

    def _tokens(self, usage: Event) -> Tokens:
        written = usage.get("cacheWriteInputTokens") or 0
        surcharge = claude_surcharge(written, written if caches_for_an_hour(self.provider) else 0)
        return Tokens(
            input=usage["inputTokens"] + written,
            output=usage["outputTokens"],
            cached=usage.get("cacheReadInputTokens") or 0,
            written=written,
            surcharge=surcharge if "anthropic" in self.provider.model else 0,
        )


def _is_sealed(content: Content) -> bool:
    extra = getattr(content, "extra", None) or {}
    return is_reasoning(content) and bool(extra.get("signature") or extra.get("redactedContent"))


def _taking_turns(messages: list[Event]) -> list[Event]:
    joined: list[Event] = []
    for message in messages:
        if joined and joined[-1]["role"] == message["role"]:
            joined[-1]["content"] += message["content"]
        else:
            joined.append(message)
    return joined


def _as_events(response: Event) -> list[Event]:
    """An answer that was not streamed, as if it had been."""
    events: list[Event] = []
    for index, block in enumerate(response["output"].get("message", {}).get("content", ())):
        place = {"contentBlockIndex": index}
        if "toolUse" in block:
            events.append({"contentBlockStart": {**place, "start": block}})
            continue
        reasoning = block.get("reasoningContent")
        if reasoning:
            block = {"reasoningContent": reasoning.get("reasoningText") or reasoning}
        events.append({"contentBlockDelta": {**place, "delta": block}})
    return [*events, {"messageStop": response}, {"metadata": response}]
