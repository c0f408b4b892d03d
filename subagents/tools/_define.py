"""Tools as a model is offered them."""

import inspect
import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from chatlas import Chat, Tool, ToolBuiltIn

from ._callables import as_function, bound_names, parameters_of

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
        optional: dict[str, Any] | None = None,
        delegates: bool = False,
    ) -> None:
        parameters = {
            "type": "object",
            "properties": properties | (optional or {}),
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
                raise TypeError(f"A tool must be callable, or a chatlas Tool, not {tool!r}.")
            tool = tool_of(tool)
        if isinstance(tool, Tool) and not tool.name == sendable_name(tool.name):
            raise ValueError(
                f"Providers refuse the tool name {tool.name!r}. Use a named function, "
                "with at most 64 ASCII letters, digits, _ and -."
            )
        built.append(tool)
    return tuple(built)


def tool_of(target: Callable[..., Any], name: str | None = None) -> Tool:
    function = as_function(target)
    return remade(Tool.from_func(_outline_of(function), name=name), func=function)


def register(chat: Chat[Any, Any], target: Any, **options: Any) -> None:
    """As `Chat.register_tool`, for any callable."""
    if not callable(target):
        Chat.register_tool(chat, target, **options)
        return
    function = as_function(target)
    outline = function if options.get("model") else _outline_of(function)
    Chat.register_tool(chat, outline, **options)
    chat.set_tools(
        [
            remade(tool, func=function) if isinstance(tool, Tool) and tool.func is outline else tool
            for tool in chat.get_tools()
        ]
    )


def _outline_of(function: Callable[..., Any]) -> Callable[..., Any]:
    """For chatlas, which cannot read hints that are strings, and would offer `*args`."""

    def outline() -> None: ...

    named = [p for p in parameters_of(function) if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    outline.__signature__ = inspect.Signature(named)  # type: ignore[attr-defined]
    outline.__name__, outline.__doc__ = function.__name__, function.__doc__
    return outline


def without_bound_arguments(tool: Tool) -> Tool:
    """A Tool that chatlas made of a partial offers the model what the partial has bound."""
    bound = bound_names(tool.func)
    if not bound:
        return tool
    schema: dict[str, Any] = dict(tool.schema["function"].get("parameters", {}))
    offered = schema.get("properties", {})
    schema["properties"] = {name: offered[name] for name in offered if name not in bound}
    schema["required"] = [name for name in schema.get("required", []) if name not in bound]
    return remade(tool, func=as_function(tool.func), parameters=schema)


def remade(tool: Tool, **changes: Any) -> Tool:
    described = tool.schema["function"]
    fields: dict[str, Any] = {
        "func": tool.func,
        "name": tool.name,
        "description": described.get("description", ""),
        "parameters": described.get("parameters", {}),
        "annotations": tool.annotations,
        "strict": described.get("strict"),
    }
    return Tool(**fields | changes)


def sendable_name(name: str) -> str:
    """MCP allows names that providers refuse."""
    return re.sub(r"[^\w-]", "_", name, flags=re.ASCII)[:64]


def check_unique(tools: Iterable[AnyTool]) -> None:
    for name, times in Counter(tool.name for tool in tools).items():
        if times > 1:
            raise ValueError(f"Two tools are named {name!r}.")
