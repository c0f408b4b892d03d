"""The private chatlas names in use. tests/test_private_names.py fails when they change."""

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
