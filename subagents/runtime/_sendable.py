"""Turns and tools in a form that the provider accepts. The originals are left unchanged."""

import copy
import re
from collections.abc import Iterator, Sequence
from typing import Any

from chatlas import ContentToolRequest, ContentToolResult, Tool, Turn, UserTurn
from chatlas.types import Content, ContentThinking

from ..tools import AnyTool, files_in, unfinished
from . import _gemini

# A schema with only these surely passes OpenAI's strict mode. What else does, changes.
_STRICT_KEYWORDS = {
    *("type", "title", "description", "enum", "const", "anyOf", "items", "$defs", "$ref"),
    *("properties", "required", "additionalProperties"),
}


def sendable_turns(turns: Sequence[Turn], protocol: str | None) -> list[Turn]:
    """None is empty, and results come right after their calls."""
    sendable: list[Turn] = []
    calls: list[ContentToolRequest] = []
    for turn in turns:
        if any(isinstance(content, ContentToolResult) for content in turn.contents):
            sendable += _results_then_files(turn)
        elif not all(isinstance(content, ContentThinking) for content in turn.contents):
            if calls:  # Turns from a plain chatlas Chat can end in calls that were cut off.
                sendable.append(UserTurn([unfinished(call) for call in calls]))
            sendable.append(turn)
        calls = [content for content in turn.contents if isinstance(content, ContentToolRequest)]
    if protocol in ("openai", "anthropic", "google"):
        return list(_adapted(sendable, protocol))
    return sendable


def sendable_tools(tools: Sequence[AnyTool], protocol: str | None) -> list[AnyTool]:
    if protocol == "google":
        return _gemini.declared(tools)
    if protocol == "openai":
        return [_strict_if_it_can_be(tool) for tool in tools]
    return list(tools)


def _results_then_files(turn: Turn) -> list[Turn]:
    results: list[Content] = []
    rest: list[Content | str] = []
    for content in turn.contents:
        if not isinstance(content, ContentToolResult):
            rest.append(content)
            continue
        if isinstance(content.value, list) and (files := files_in(content.value)):
            text = "\n".join(part for part in content.value if isinstance(part, str))
            rest += [f"The files from tool call {content.id}:", *files]
            content = content.model_copy(update={"value": f"{text}\nIts files follow.".strip()})
        results.append(content)
    return [UserTurn(results), UserTurn(rest)] if rest else [UserTurn(results)]


def _adapted(turns: Sequence[Turn], protocol: str) -> Iterator[Turn]:
    """A saved conversation may have been held with another provider."""
    ids = _CallIds()
    for turn in turns:
        contents = []
        for content in turn.contents:
            if isinstance(content, ContentThinking) and not _takes_back(protocol, content):
                continue
            if protocol != "google":
                content = ids.applied_to(content)
            elif isinstance(content, ContentToolResult) and content.error is not None:
                # chatlas would try to send Google the exception itself.
                content = content.model_copy(update={"error": content.get_model_value()})
            contents.append(content)
        while isinstance(contents[-1], ContentThinking):  # Reasoning must lead to something.
            contents.pop()
        yield turn.model_copy(update={"contents": contents})


def _takes_back(protocol: str, thinking: ContentThinking) -> bool:
    """Each gets only its own reasoning. OpenAI and Anthropic refuse any they did not seal."""
    if thinking.extra is None:
        return False
    if protocol == "google":
        return thinking.extra.keys() <= {"thought_signature"}
    return bool(thinking.extra.get("encrypted_content" if protocol == "openai" else "signature"))


class _CallIds:
    """Replaces ids that are repeated or oddly spelled, the same way in every request."""

    def __init__(self) -> None:
        self._used: set[str] = set()
        self._latest: dict[str, ContentToolRequest] = {}

    def applied_to(self, content: Any) -> Any:
        if isinstance(content, ContentToolRequest):
            given = content.id
            if given in self._used or not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", given):
                content = content.model_copy(update={"id": f"renamed_{len(self._used)}"})
            self._used.add(content.id)
            self._latest[given] = content
        elif isinstance(content, ContentToolResult) and content.request:
            call = self._latest.get(content.id, content.request)
            if call.id != content.id:
                content = content.model_copy(update={"request": call})
        return content


def _strict_if_it_can_be(tool: AnyTool) -> AnyTool:
    """chatlas asks the Responses API for strict mode, where one unfit schema fails the request."""
    if not isinstance(tool, Tool):
        return tool
    function = tool.schema["function"]
    if "strict" in function or _is_strict(function.get("parameters")):
        return tool
    lenient = copy.copy(tool)
    lenient.schema = {"type": "function", "function": {**function, "strict": False}}
    return lenient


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
