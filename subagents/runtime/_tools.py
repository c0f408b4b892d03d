"""Calls one tool: arguments checked, off the event loop if it blocks, and never raising."""

import asyncio
import inspect
import re
import typing
from collections.abc import Callable, Iterable
from typing import Any
from weakref import WeakKeyDictionary

from chatlas import ContentToolRequest, ContentToolResult, Tool, ToolBuiltIn
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from ._errors import Refusal, describe
from ._threads import in_thread
from ._values import plain

AnyTool = Tool | ToolBuiltIn

_argument_models: WeakKeyDictionary[Tool, type[BaseModel]] = WeakKeyDictionary()


def as_tools(tools: Iterable[Callable[..., Any] | AnyTool]) -> tuple[AnyTool, ...]:
    built: dict[str, AnyTool] = {}
    for tool in tools:
        if not isinstance(tool, Tool | ToolBuiltIn):
            if not callable(tool):
                raise TypeError(f"A tool must be a function or a chatlas Tool, not {tool!r}.")
            tool = Tool.from_func(tool)
        if isinstance(tool, Tool) and not re.fullmatch(r"[\w.-]+", tool.name):
            raise ValueError(f"Providers refuse the tool name {tool.name!r}. Use a named function.")
        if tool.name in built:
            raise ValueError(f"Two tools are named {tool.name!r}.")
        built[tool.name] = tool
    return tuple(built.values())


async def call_tool(tool: Tool, request: ContentToolRequest) -> ContentToolResult:
    try:
        arguments = _validated(tool, request.arguments)
        if _is_async(tool.func):
            value = tool.func(**arguments)
        else:
            value = await in_thread(lambda: _exhausted(tool.func(**arguments)))
        if inspect.isawaitable(value):
            value = await value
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


def _validated(tool: Tool, arguments: object) -> dict[str, Any]:
    if tool not in _argument_models:
        _argument_models[tool] = _argument_model(tool.func)
    model = _argument_models[tool]
    try:
        checked = model.model_validate(arguments)
    except ValidationError as error:
        faults = "; ".join(
            f"{'.'.join(map(str, fault['loc'])) or 'arguments'}: {fault['msg']}"
            for fault in error.errors()
        )
        raise Refusal(f"Invalid arguments for {tool.name}. {faults}.") from None
    named = {
        field.alias: getattr(checked, key)
        for key, field in model.model_fields.items()
        if field.alias and key in checked.model_fields_set
    }
    return named | (checked.model_extra or {})


def _argument_model(function: Callable[..., Any]) -> type[BaseModel]:
    try:
        hints = typing.get_type_hints(function, include_extras=True)
    except (NameError, TypeError):
        hints = {}
    fields: dict[str, Any] = {}
    config = ConfigDict(arbitrary_types_allowed=True, extra="forbid")
    for index, (name, parameter) in enumerate(inspect.signature(function).parameters.items()):
        if parameter.kind is parameter.VAR_KEYWORD:
            config["extra"] = "allow"
        elif parameter.kind is not parameter.VAR_POSITIONAL:
            default = ... if parameter.default is parameter.empty else parameter.default
            # By alias, since a parameter may be named `_intent`, `copy` or `schema`.
            fields[f"p{index}"] = (hints.get(name, Any), Field(default, alias=name))
    return create_model("Arguments", __config__=config, **fields)
