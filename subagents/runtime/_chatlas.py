"""The private chatlas names in use. tests/test_private_names.py fails when they change."""

from collections.abc import Callable
from typing import Any

from chatlas import Chat

AnyChat = Chat[Any, Any]
Callback = Callable[[Any], Any]


def model_params(chat: AnyChat) -> dict[str, Any]:
    """What `set_model_params()` was given. chatlas has no getter."""
    return dict(chat._standard_model_params)


def tool_request_callbacks(chat: AnyChat) -> list[Callback]:
    return chat._on_tool_request_callbacks.get_callbacks()


def tool_result_callbacks(chat: AnyChat) -> list[Callback]:
    return chat._on_tool_result_callbacks.get_callbacks()
