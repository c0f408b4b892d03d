"""The private shinychat names in use. tests/test_private_names.py fails when they change."""

import inspect
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from chatlas import Turn
from shinychat import Chat
from shinychat._chat_bookmark import serialize_chatlas_turn
from shinychat._history_store import resolve_history_dir, resolve_store, sanitize_scope
from shinychat._history_title import fallback_title
from shinychat.types import ConversationRecord, ConversationStore

from .._exceptions import SubagentsError

StoreName = Literal["memory", "file"]


class UnsupportedShinychat(RuntimeError, SubagentsError):
    """With this one, a model's HTML could reach the page uncleaned."""


def check_interception() -> None:
    """Raises unless `InterceptedChat` sees all that a Chat sends to the browser."""
    senders = {
        name
        for name, method in inspect.getmembers(Chat, inspect.isfunction)
        if "send_custom_message" in method.__code__.co_names
    }
    if senders != {"_send_action"}:
        raise UnsupportedShinychat(
            f"shinychat {version('shinychat')} lacks the hook through which messages are cleaned. "
            "Install a version that shiny-subagents asks for."
        )


class InterceptedChat(Chat):
    """All that a Chat sends to the browser goes through one method."""

    async def _send_action(self, action: Any, html_deps: Any = None) -> None:
        await self._intercept(action, html_deps)

    async def _intercept(self, action: dict[str, Any], dependencies: Any) -> None:
        raise NotImplementedError

    async def _pass_on(self, action: Any, dependencies: Any) -> None:
        await super()._send_action(action, dependencies)


def named_store(name: StoreName) -> ConversationStore:
    return resolve_store(name)


async def lasting_folder() -> Path | None:
    """The folder that the host keeps over a redeploy, if it offers one."""
    folder = await resolve_history_dir()
    return None if folder == Path(".shinychat", "conversations") else folder


def file_store_name(name: str) -> str:
    return sanitize_scope(name)


def stored_turn(turn: Turn) -> dict[str, Any]:
    return serialize_chatlas_turn(turn)


def first_title(turns: list[Any]) -> str:
    return fallback_title(turns)


def has_history(chat: Chat) -> bool:
    return chat.history._controller is not None


def open_record(chat: Chat) -> ConversationRecord | None:
    """The record that shinychat holds and changes in place. None until its first save."""
    controller = chat.history._controller
    return controller.record if controller else None


async def save_reply(chat: Chat) -> None:
    """Do now the save that follows a reply. `history.save()` does nothing after a first one."""
    controller = chat.history._controller
    if controller:
        await controller.on_response()


def run_save_callbacks(chat: Chat, record: ConversationRecord) -> None:
    """Fill `record.values` from every `on_save` callback, the app's own included."""
    controller = chat.history._controller
    if controller:
        controller._capture_app_state(record)


def count_messages_as_recorded(chat: Chat) -> None:
    """After a failed write, shinychat would add the same messages to its record again."""
    controller = chat.history._controller
    if controller:
        controller.ui_offset = len(chat._messages_for_bookmark())


async def change_open_id(chat: Chat, conversation_id: str) -> None:
    controller = chat.history._controller
    if controller:
        if controller.record:
            controller.record.id = conversation_id
        await controller._set_active_id(conversation_id)
