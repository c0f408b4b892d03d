"""The private chatlas names in use. tests/test_private_names.py fails when they change."""

import copy
import inspect
from collections.abc import Callable
from typing import Any

from chatlas import Chat, Provider, Tool

AnyChat = Chat[Any, Any]
AnyProvider = Provider[Any, Any, Any, Any]
Callback = Callable[[Any], Any]

_PROTOCOLS = {
    "OpenAICompletionsProvider": "openai-completions",
    "OpenAIProvider": "openai",
    "AnthropicProvider": "anthropic",
    "GoogleProvider": "google",
}


def protocol_of(provider: AnyProvider) -> str | None:
    """Which of the four main APIs the provider speaks. chatlas exports none of their classes."""
    names = (kind.__name__ for kind in type(provider).__mro__)
    return next((_PROTOCOLS[name] for name in names if name in _PROTOCOLS), None)


def streams_structured_output(provider: Any) -> bool:
    """For Anthropic's older models chatlas uses a tool instead, which it cannot stream."""
    if protocol_of(provider) != "anthropic":
        return protocol_of(provider) is not None
    from chatlas._provider_anthropic import supports_structured_outputs

    mode = provider._structured_output_mode
    return mode == "native" or (mode == "auto" and supports_structured_outputs(provider.model))


def model_params(chat: AnyChat) -> dict[str, Any]:
    """What `set_model_params()` was given. chatlas has no getter."""
    return dict(chat._standard_model_params)


def tool_request_callbacks(chat: AnyChat) -> list[Callback]:
    return chat._on_tool_request_callbacks.get_callbacks()


def tool_result_callbacks(chat: AnyChat) -> list[Callback]:
    return chat._on_tool_result_callbacks.get_callbacks()


def mcp_origin_of(tool: Tool) -> tuple[Any, str] | None:
    """The session and the server's name for it, if chatlas made the tool from an MCP server's."""
    if getattr(tool.func, "__qualname__", "") != "Tool.from_mcp.<locals>._call":
        return None
    held = inspect.getclosurevars(inspect.unwrap(tool.func)).nonlocals
    return held["session"], held["mcp_tool"].name


def endpoint_of(provider: Any) -> tuple[str | None, dict[str, str]]:
    """The provider's base URL, and the headers that it was given. Its key is not among them."""
    match protocol_of(provider):
        case None:
            return None, {}
        case "google":
            options = google_options(provider)
            own = ("content-type", "user-agent", "x-goog-api-client", "x-goog-api-key")
            return options.base_url, {
                k: v for k, v in options.headers.items() if k.lower() not in own
            }
        case _:
            client = provider._async_client
            return str(client.base_url), dict(client._custom_headers)


def api_key_of(provider: Any) -> object:
    match protocol_of(provider):
        case None:
            return None
        case "google":
            return provider._client._api_client.api_key
        case _:
            return getattr(provider._async_client, "api_key", None)  # Bedrock's has none.


def with_endpoint(provider: Any, base_url: str | None, headers: dict[str, str] | None) -> Any:
    """A copy of an OpenAI or Anthropic provider, with the same key and connections."""
    changed = copy.copy(provider)
    options = {"base_url": base_url, "set_default_headers": headers}
    changed._async_client = provider._async_client.with_options(**options)
    return changed


def google_options(provider: Any) -> Any:
    """The HttpOptions of a Google provider's client."""
    return provider._client._api_client._http_options
