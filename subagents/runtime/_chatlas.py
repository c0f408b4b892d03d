"""The private chatlas names in use. tests/test_private_names.py fails when they change."""

import copy
from collections.abc import Callable
from typing import Any

from chatlas import Chat, Provider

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


def model_params(chat: AnyChat) -> dict[str, Any]:
    """What `set_model_params()` was given. chatlas has no getter."""
    return dict(chat._standard_model_params)


def tool_request_callbacks(chat: AnyChat) -> list[Callback]:
    return chat._on_tool_request_callbacks.get_callbacks()


def tool_result_callbacks(chat: AnyChat) -> list[Callback]:
    return chat._on_tool_result_callbacks.get_callbacks()


def endpoint_of(provider: Any) -> tuple[str | None, dict[str, str]]:
    """The provider's base URL, and the headers that it was given. Its key is not among them."""
    match protocol_of(provider):
        case None:
            return None, {}
        case "google":
            options = provider._client._api_client._http_options
            own = ("content-type", "user-agent", "x-goog-api-client", "x-goog-api-key")
            return options.base_url, {
                k: v for k, v in options.headers.items() if k.lower() not in own
            }
        case _:
            client = provider._async_client
            return str(client.base_url), dict(client._custom_headers)


def with_endpoint(provider: Any, base_url: str | None, headers: dict[str, str] | None) -> Any:
    """A copy with the same key and connections, and with each of these that is not None."""
    protocol = protocol_of(provider)
    if protocol is None:
        raise ValueError(f"Cannot set base_url or headers for {provider.name}. Pass a Chat.")
    changed = copy.copy(provider)
    if protocol != "google":
        options = {"base_url": base_url, "set_default_headers": headers}
        changed._async_client = provider._async_client.with_options(**options)
        return changed

    # Google's SDK takes them with each request, and adds the headers to its client's own.
    given = {"base_url": base_url, "headers": headers}

    async def perform(*, kwargs: Any = None, **request: Any) -> Any:
        from google.genai.types import GenerateContentConfig, HttpOptions

        config = GenerateContentConfig.model_validate((kwargs or {}).get("config") or {})
        options = (config.http_options or HttpOptions()).model_copy(
            update={name: value for name, value in given.items() if value is not None}
        )
        kwargs = {**(kwargs or {}), "config": config.model_copy(update={"http_options": options})}
        return await type(provider).chat_perform_async(changed, kwargs=kwargs, **request)

    changed.chat_perform_async = perform
    return changed
