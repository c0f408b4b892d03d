"""Calls one tool: arguments checked, off the event loop if it blocks, and never raising."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from typing import Any

from chatlas import ContentToolRequest, ContentToolResult, Tool

from .._errors import Refusal, describe
from .._threads import in_thread
from ._arguments import validated
from ._results import plain

UNKNOWN_OUTCOME = "The work ended before this call finished, so its outcome is unknown."


class _Yielded(list[object]):
    """All that a generator gave."""


async def _as_it_is(value: object) -> object:
    return value


async def call_tool(
    tool: Tool,
    request: ContentToolRequest,
    given: object,
    convert: Callable[[object], Awaitable[object]] = _as_it_is,
) -> ContentToolResult:
    """`convert` is applied to each value that it returns or yields."""
    try:
        arguments = validated(tool, given)
        if _is_async(tool.func) or _belongs_on_the_loop(tool.func):
            value = tool.func(**arguments)
        else:
            value = await in_thread(lambda: _exhausted(tool.func(**arguments)))
        if inspect.isawaitable(value):
            value = _exhausted(await value)
        if inspect.isasyncgen(value):
            value = _Yielded([item async for item in value])
        if isinstance(value, _Yielded):
            value = _joined([await convert(item) for item in value])
        else:
            value = await convert(value)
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
    return failure(request, Refusal(UNKNOWN_OUTCOME))


def _is_async(function: Callable[..., Any]) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)


def _belongs_on_the_loop(function: Callable[..., Any]) -> bool:
    """querychat's tools share one connection with the page's outputs. Threads would break it."""
    return str(getattr(function, "__module__", "")).startswith("querychat.")


def _exhausted(value: object) -> object:
    return _Yielded(value) if inspect.isgenerator(value) else value


def _joined(values: list[object]) -> object:
    """One result from all that a generator yielded, shown with the last one's card."""
    results = [_as_result(value) for value in values]
    failed = next((result for result in results if result.error is not None), None)
    if failed:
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
