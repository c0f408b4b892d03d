"""The private chatlas names in use. tests/test_private_names.py fails when they change."""

import copy
import functools
import inspect
from collections.abc import Callable
from typing import Any

from chatlas import Chat, Provider, Tool
from chatlas._otel import (
    record_chat_result as record_chat_result,
    start_chat_span as start_chat_span,
)
from chatlas._tokens import get_price_info, tokens_log
from chatlas._turn import normalize_turn_for_provider

AnyChat = Chat[Any, Any]
AnyProvider = Provider[Any, Any, Any, Any]
Callback = Callable[[Any], Any]

_PROTOCOLS = {
    "OpenAICompletionsProvider": "openai-completions",
    "OpenAIProvider": "openai",
    "AnthropicProvider": "anthropic",
    "GoogleProvider": "google",
    "BedrockConverseProvider": "bedrock",
}
# We do the work of these ourselves.
_BYPASSED = ("chat_perform_async", "stream_content", "stream_merge_chunks", "stream_turn")

STRUCTURED_TOOL = "_structured_tool_call"
listed_price = get_price_info
count_in_chatlas = tokens_log  # for its `token_usage()`
with_results_joined = normalize_turn_for_provider


def protocol_of(provider: AnyProvider) -> str | None:
    """Which of the main APIs the provider speaks. chatlas exports none of their classes."""
    return _protocol_of(type(provider))


@functools.lru_cache(maxsize=64)
def _protocol_of(provider_class: type) -> str | None:
    names = (kind.__name__ for kind in provider_class.__mro__)
    return next((_PROTOCOLS[name] for name in names if name in _PROTOCOLS), None)


def has_own_code(provider: AnyProvider) -> bool:
    """Whether someone has changed how it sends a request or reads the reply."""
    return any(_is_overridden(provider, name) for name in _BYPASSED)


def has_own_prices(provider: AnyProvider) -> bool:
    return _is_overridden(provider, "value_cost")


def _is_overridden(provider: AnyProvider, method: str) -> bool:
    return not str(getattr(getattr(provider, method), "__module__", "")).startswith("chatlas.")


def request_arguments(provider: Any, *, stream: bool, **request: Any) -> Any:
    """What chatlas would pass to the provider's SDK."""
    if protocol_of(provider) == "google":
        return provider._chat_perform_args(**request)
    return provider._chat_perform_args(stream=stream, **request)


def sdk_client(provider: Any) -> Any:
    """The async one, with the user's own settings and HTTP client."""
    return provider._client.aio if protocol_of(provider) == "google" else provider._async_client


def caches_for_an_hour(provider: Any) -> bool:
    return bool(provider._cache == "1h")


def converse() -> Any:
    """chatlas's functions for Bedrock's wire format. They need botocore."""
    from chatlas import _provider_bedrock_converse

    return _provider_bedrock_converse


def converse_target(provider: Any, arguments: Any, *, stream: bool) -> tuple[str, Any]:
    """The path and the body."""
    path, body = provider._request_target(arguments, "converse-stream" if stream else "converse")
    return path, body


def streams_structured_output(provider: Any) -> bool:
    """For Anthropic's older models chatlas uses a tool instead, which it cannot stream."""
    if protocol_of(provider) != "anthropic":
        return protocol_of(provider) not in (None, "bedrock")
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
        case None | "bedrock":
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
        case "bedrock":
            return getattr(provider._async_client.auth, "_token", None)
        case "google":
            return provider._client._api_client.api_key
        case _:
            return getattr(provider._async_client, "api_key", None)


def with_endpoint(provider: Any, base_url: str | None, headers: dict[str, str] | None) -> Any:
    """A copy of an OpenAI or Anthropic provider, with the same key and connections."""
    changed = copy.copy(provider)
    options = {"base_url": base_url, "set_default_headers": headers}
    changed._async_client = provider._async_client.with_options(**options)
    return changed


def google_options(provider: Any) -> Any:
    """The HttpOptions of a Google provider's client."""
    return provider._client._api_client._http_options
