"""Calls one tool: arguments checked, off the event loop if it blocks, and never raising."""

import asyncio
import contextlib
import functools
import inspect
import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from chatlas import ContentToolRequest, ContentToolResult, Tool, ToolBuiltIn

from ._arguments import validated
from ._errors import Refusal, describe
from ._threads import in_thread
from ._values import plain

AnyTool = Tool | ToolBuiltIn


class OwnTool(Tool):
    """A tool that the library gives an agent. One that `delegates` starts a delegation."""

    def __init__(
        self,
        func: Callable[..., Any],
        name: str,
        description: str,
        properties: dict[str, Any],
        *,
        delegates: bool = False,
    ) -> None:
        # As OpenAI's strict mode wants it: every parameter required, and no others.
        parameters = {
            "type": "object",
            "properties": properties,
            "required": list(properties),
            "additionalProperties": False,
        }
        super().__init__(func=func, name=name, description=description, parameters=parameters)
        self.delegates = delegates


def text_parameter(description: str) -> dict[str, str]:
    return {"type": "string", "description": description}


def as_tools(tools: Iterable[Callable[..., Any] | AnyTool]) -> tuple[AnyTool, ...]:
    built = []
    for tool in tools:
        if not isinstance(tool, Tool | ToolBuiltIn):
            if not callable(tool):
                raise TypeError(f"A tool must be a function or a chatlas Tool, not {tool!r}.")
            tool = tool_of(tool)
        if isinstance(tool, Tool) and not tool.name == sendable_name(tool.name):
            raise ValueError(
                f"Providers refuse the tool name {tool.name!r}. Use a named function, "
                "with at most 64 ASCII letters, digits, _ and -."
            )
        built.append(tool)
    return tuple(built)


def tool_of(function: Callable[..., Any], name: str | None = None) -> Tool:
    """chatlas cannot read hints that are strings, as under `from __future__ import annotations`."""
    hints = getattr(function, "__annotations__", {})
    if not any(isinstance(hint, str) for hint in hints.values()):
        return Tool.from_func(function, name=name)

    @functools.wraps(function)
    def resolved() -> None: ...

    with contextlib.suppress(NameError):
        resolved.__signature__ = inspect.signature(function, eval_str=True)  # type: ignore[attr-defined]
    tool = Tool.from_func(resolved, name=name)
    parameters = tool.schema["function"]["parameters"]
    description = tool.schema["function"].get("description", "")
    return Tool(func=function, name=tool.name, description=description, parameters=parameters)


def sendable_name(name: str) -> str:
    """MCP allows names that providers refuse."""
    return re.sub(r"[^\w-]", "_", name, flags=re.ASCII)[:64]


def check_unique(tools: Iterable[AnyTool]) -> None:
    for name, times in Counter(tool.name for tool in tools).items():
        if times > 1:
            raise ValueError(f"Two tools are named {name!r}.")


async def call_tool(tool: Tool, request: ContentToolRequest, given: object) -> ContentToolResult:
    try:
        arguments = validated(tool, given)
        if _is_async(tool.func):
            value = tool.func(**arguments)
        else:
            value = await in_thread(lambda: _exhausted(tool.func(**arguments)))
        if inspect.isawaitable(value):
            value = _exhausted(await value)
        if inspect.isasyncgen(value):
            value = _joined([item async for item in value])
    except (Exception, SystemExit) as error:
        return failure(request, error)
    except asyncio.CancelledError as error:
        task = asyncio.current_task()
        if task is None or task.cancelling():
            raise
        return failure(request, error)  # Something inside the tool was cancelled, not the call.

    result = _as_result(value).model_copy(update={"request": request})
    if result.error is not None:
        result.error = Refusal(describe(result.error))
    return result


def failure(request: ContentToolRequest, error: BaseException) -> ContentToolResult:
    return ContentToolResult(value=None, error=Refusal(describe(error)), request=request)


def unfinished(request: ContentToolRequest) -> ContentToolResult:
    return failure(request, Refusal("The reply ended before this call finished."))


def _is_async(function: Callable[..., Any]) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)


def _exhausted(value: object) -> object:
    return _joined(list(value)) if inspect.isgenerator(value) else value


def _joined(values: list[object]) -> object:
    """One result from all that a generator yielded, shown with the last one's card."""
    results = [_as_result(value) for value in values]
    if failed := next((result for result in results if result.error is not None), None):
        return failed
    if len(results) <= 1:
        return results[0] if results else ""
    parts = [plain(result).value for result in results]
    flat = [item for part in parts for item in (part if isinstance(part, list) else [part])]
    value = "\n".join(flat) if all(isinstance(item, str) for item in flat) else flat
    return ContentToolResult(value=value, extra=results[-1].extra)


def _as_result(value: object) -> ContentToolResult:
    if isinstance(value, ContentToolResult):
        return value
    # The constructor walks the value, and would never finish one that holds itself.
    return ContentToolResult.model_construct(value=value)
