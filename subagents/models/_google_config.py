"""Gemini's request configuration, which chatlas changes in place and fills with lossy schemas."""

from collections.abc import Sequence
from typing import Any

from chatlas import Tool, ToolBuiltIn

from ..tools import AnyTool
from ._chatlas import AnyProvider, google_options


def fields_of(config: object) -> dict[str, Any]:
    """A config, given as an object or as a dict in either spelling, as a new dict."""
    from google.genai.types import GenerateContentConfig

    checked = GenerateContentConfig.model_validate(config or {})
    return {name: value for name, value in checked if value is not None}


def configured(provider: AnyProvider, config: object, tools: Sequence[AnyTool]) -> dict[str, Any]:
    """The config of one request."""
    from google.genai.types import AutomaticFunctionCallingConfig, ToolConfig

    fields = fields_of(config)
    # The SDK would log, on every request, that it cannot run our tools itself.
    fields.setdefault("automatic_function_calling", AutomaticFunctionCallingConfig(disable=True))
    # chatlas asks for this itself, but cannot tell that `declared` tools are functions.
    if len({isinstance(tool, Tool) for tool in tools}) == 2 and provider.name == "Google/Gemini":
        mixed = {"include_server_side_tool_invocations": True}
        fields["tool_config"] = fields.get("tool_config", ToolConfig()).model_copy(update=mixed)
    return fields


def declared(tools: Sequence[AnyTool]) -> list[AnyTool]:
    """The functions in JSON Schema. chatlas uses a subset with no $ref, const or map."""
    functions = [
        {
            "name": tool.name,
            "description": tool.schema["function"].get("description"),
            "parameters_json_schema": {
                "type": "object",
                **(tool.schema["function"].get("parameters") or {}),
            },
        }
        for tool in tools
        if isinstance(tool, Tool)
    ]
    built_in: list[AnyTool] = [tool for tool in tools if not isinstance(tool, Tool)]
    if not functions:
        return built_in
    definition = {"function_declarations": functions}
    return [*built_in, ToolBuiltIn(name="function declarations", definition=definition)]


def with_http_options(config: object, **options: object) -> dict[str, Any]:
    """The SDK takes an address and headers with each request, and adds them to its client's."""
    from google.genai.types import HttpOptions

    fields = fields_of(config)
    given = {name: value for name, value in options.items() if value is not None}
    fields["http_options"] = fields.get("http_options", HttpOptions()).model_copy(update=given)
    return fields


def retries_by_itself(provider: Any, config: dict[str, Any]) -> bool:
    """Google's SDK does only when given `retry_options`."""
    given = (config.get("http_options"), google_options(provider))
    return any(getattr(options, "retry_options", None) for options in given)
