"""OpenAI's Responses API."""

import copy
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from chatlas import Tool
from chatlas.types import Content, ContentCitation, ContentThinking, WebSource

from ..tools import AnyTool, OwnTool
from ._api import Answer, Api, Request, arguments_of
from ._chatlas import sdk_client
from ._events import DONE, Event, events_in
from ._faults import ServerError
from ._openai import check_for_error, untransformed
from ._output import Output
from ._prices import Tokens
from ._remarks import as_they_came, is_kept, kept_block, kept_fields
from ._sendable import CallIds, is_activity, sendable

_READ_BY_CHATLAS = ("web_search_call", "image_generation_call")
_REASONING_DELTAS = ("response.reasoning_summary_text.delta", "response.reasoning_text.delta")
# A schema with only these surely passes OpenAI's strict mode. What else does, changes.
_STRICT_KEYWORDS = {
    *("type", "title", "description", "enum", "const", "anyOf", "items", "$defs", "$ref"),
    *("properties", "required", "additionalProperties"),
}


class Responses(Api):
    name = "openai"

    def __init__(self, request: Request, output: Output) -> None:
        super().__init__(request, output)
        self._items: list[Event] = []
        self._response: Event | None = None

    def mended(self) -> Request:
        turns = sendable(self.request.turns, takes_back=self._takes_back, ids=CallIds())
        tools = [_strict_if_it_can_be(tool) for tool in self.request.tools]
        return replace(self.request, turns=turns, tools=tools)

    async def events(self) -> AsyncGenerator[Event, None]:
        request = self.mended()
        arguments = arguments_of(request)
        contents = [content for turn in request.turns for content in turn.contents]
        arguments["input"] = as_they_came(self.name, contents, arguments["input"])
        create = sdk_client(self.provider).responses.with_streaming_response.create
        async with create(**untransformed(arguments, "input", "tools")) as response:
            self.has_begun, self._sent = True, response.http_request
            async with aclosing(events_in(response.iter_bytes())) as events:
                async for event in events:
                    yield event

    def read(self, event: Event) -> None:
        kind = event.get("type")
        if kind in ("response.output_text.delta", "response.refusal.delta"):
            self.output.text(event["delta"])
        elif kind in _REASONING_DELTAS:
            self.output.reasoning(event["delta"])
        elif kind == "response.output_text.annotation.added":
            for citation in _citations([event["annotation"]]):
                self.output.content(citation)
        elif kind == "response.output_item.done":
            self._items.append(event["item"])
            if event["item"]["type"] == "web_search_call":
                self.output.content(*self._read_by_chatlas(event["item"]))
        elif kind in ("response.completed", "response.incomplete"):
            self._response = event["response"]
        elif kind == "response.failed":
            raise ServerError(event["response"].get("error") or {})
        elif event is not DONE:
            check_for_error(event, self._sent)
            if kind == "error":
                raise ServerError(event)
            if event.get("object") == "response":
                self._response = event

    def answer(self) -> Answer | None:
        from openai.types.responses import Response

        response = self._response
        if response is None:
            return None
        answer = Answer(
            finish_reason=_finish_reason(response),
            tokens=_tokens_of(response["usage"]) if response.get("usage") else None,
            completion=Response.construct(**response),
            id=response.get("id"),
            model=response.get("model"),
            tier=response.get("service_tier") or "",
        )
        for item in response.get("output") or self._items:
            self._add(item, answer)
        return answer

    def _add(self, item: Event, answer: Answer) -> None:
        if item["type"] == "message":
            for part in item["content"]:
                self._add_part(part, item.get("phase"), answer)
        elif item["type"] == "function_call":
            answer.add_call(item.get("call_id"), item.get("name"), item.get("arguments"))
            if answer.finish_reason == "success":
                answer.finish_reason = "tool_use"
        elif item["type"] == "reasoning":
            parts = item.get("summary") or item.get("content") or ()
            answer.add_reasoning("".join(part["text"] for part in parts), item)
        elif item["type"] in _READ_BY_CHATLAS:
            answer.contents += self._read_by_chatlas(item)
        else:
            answer.contents.append(kept_block(self.name, item))

    def _add_part(self, part: Event, phase: str | None, answer: Answer) -> None:
        text = part.get("text") or part.get("refusal") or ""
        answer.add_text(text)
        if phase and text.strip():
            answer.contents.append(kept_fields(self.name, {"phase": phase}))
        answer.contents += _citations(part.get("annotations") or [])
        if part["type"] == "refusal":
            answer.finish_reason = "refusal"

    def _read_by_chatlas(self, item: Event) -> list[Content]:
        from openai.types.responses import Response

        response = Response.construct(output=[item])
        return [*self.provider.value_turn(response, has_data_model=False).contents]

    def _takes_back(self, content: Content) -> bool:
        extra = getattr(content, "extra", None) or {}
        if is_activity(content):
            return extra.get("type") == "web_search_call"
        is_sealed = isinstance(content, ContentThinking) and extra.get("encrypted_content")
        return bool(is_sealed) or is_kept(content, self.name)


def _citations(annotations: list[Event]) -> list[Content]:
    return [
        ContentCitation(source=WebSource(url=each["url"], title=each.get("title")), extra=each)
        for each in annotations
        if each.get("type") == "url_citation"
    ]


def _finish_reason(response: Event) -> str | None:
    reason = (response.get("incomplete_details") or {}).get("reason") or response.get("status")
    return {"completed": "success", "max_output_tokens": "max_tokens"}.get(reason or "", reason)


def _tokens_of(usage: Event) -> Tokens:
    details = usage.get("input_tokens_details") or {}
    cached, written = details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0
    return Tokens(usage["input_tokens"] - cached, usage["output_tokens"], cached, written)


def _strict_if_it_can_be(tool: AnyTool) -> AnyTool:
    """chatlas asks for strict mode, in which one unfit schema fails the request."""
    if not isinstance(tool, Tool) or "strict" in tool.schema["function"]:
        return tool
    function: Any = dict(tool.schema["function"])
    if isinstance(tool, OwnTool):  # An empty list will do for what is optional in ours.
        parameters = function["parameters"]
        function["parameters"] = {**parameters, "required": list(parameters["properties"])}
    function["strict"] = _is_strict(function.get("parameters"))
    changed = copy.copy(tool)
    changed.schema = {"type": "function", "function": function}
    return changed


def _is_strict(schema: Any) -> bool:
    if not isinstance(schema, dict) or not schema.keys() <= _STRICT_KEYWORDS:
        return False
    if "$ref" in schema:
        return len(schema) == 1
    kinds = schema["type"] if isinstance(schema.get("type"), list) else [schema.get("type")]
    inner = [*schema.get("anyOf", []), *schema.get("$defs", {}).values()]
    if "array" in kinds:
        inner.append(schema.get("items"))
    if "object" in kinds:
        closed = schema.get("additionalProperties") is False and "properties" in schema
        if not closed or set(schema.get("required", [])) != set(schema["properties"]):
            return False
        inner += schema["properties"].values()
    return ("type" in schema or "anyOf" in schema) and all(map(_is_strict, inner))
