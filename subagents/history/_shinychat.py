"""The private names of shinychat and Shiny. tests/test_private_names.py fails when they change."""

import inspect
import sys
from collections.abc import Awaitable, Callable
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from chatlas import Turn
from shiny import Session, reactive
from shiny.reactive import _core, _extended_task, _reactives
from shiny.session import _session
from shinychat import Chat
from shinychat._chat_bookmark import serialize_chatlas_turn
from shinychat._history import HistoryController, extend_record_linear
from shinychat._history_store import (
    InMemoryConversationStore,
    resolve_history_dir,
    resolve_store,
    sanitize_scope,
)
from shinychat._history_title import MAX_TITLE_LEN, fallback_title
from shinychat.types import ConversationRecord, ConversationStore, FileConversationStore

from .._exceptions import SubagentsError

StoreName = Literal["memory", "file"]

Calc = reactive.Calc_  # type: ignore[attr-defined]
SENDING_METHODS = ("send_input_message", "_send_message_sync")  # of a session; neither is async

# The ways round Shiny's costs only save time, so any other release of it does without them.
KNOWS_SHINYS_COSTS = version("shiny").startswith("1.8.")
_LIBRARIES = ("shiny.", "shinychat.", "subagents.")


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


async def folder_of(store: ConversationStore) -> Path | None:
    """None unless it is shinychat's file store."""
    if not isinstance(store, FileConversationStore):
        return None
    return store._dir or await resolve_history_dir()


def is_in_memory(store: ConversationStore) -> bool:
    return isinstance(store, InMemoryConversationStore)


def store_of(chat: Chat) -> tuple[ConversationStore, int | None] | None:
    """With the bytes past which shinychat deletes an owner's oldest conversations."""
    controller = chat.history._controller
    return (controller.store, controller.max_store_bytes) if controller else None


def first_inputs(chat_id: str, browser_token: str) -> dict[str, str]:
    """What a page sends as it connects."""
    values = {"browser_token": browser_token, "url_id": "", "current_id": ""}
    return {f"{chat_id}_history_{name}": value for name, value in values.items()}


def message_input(chat_id: str, text: str) -> dict[str, Any]:
    return {f"{chat_id}_user_input:shinychat.userInput": {"text": text, "attachments": []}}


def chat_action_in(frame: dict[str, Any]) -> dict[str, Any]:
    """Empty for any other frame."""
    return dict(frame.get("custom", {}).get("shinyChatMessage", {}).get("action", {}))


def file_store_name(name: str) -> str:
    return sanitize_scope(name)


def stored_turn(turn: Turn) -> dict[str, Any]:
    return serialize_chatlas_turn(turn)


def first_title(turns: list[Any]) -> str:
    return fallback_title(turns)


def has_history(chat: Chat) -> bool:
    return chat.history._controller is not None


def before_deleting(chat: Chat, callback: Callable[[str], Awaitable[None]]) -> None:
    """It is given the id of each conversation that a user, or the store's cap, deletes."""
    controller = chat.history._controller
    if controller is None:
        return
    earlier = controller.on_evict

    async def on_evict(conversation_id: str) -> None:
        if earlier:
            await earlier(conversation_id)
        await callback(conversation_id)

    controller.on_evict = on_evict


def open_record(chat: Chat) -> ConversationRecord | None:
    """The record that shinychat holds and changes in place. None until its first save."""
    controller = chat.history._controller
    return controller.record if controller else None


class Controller:
    """What shinychat does with one chat's history. Each method wants Shiny's lock held."""

    Step = Literal[
        "on_response",
        "send_history_update",
        "send_navigate",
        "switch_to",
        "new_chat",
        "rename",
        "delete",
        "handle_edit",
        "handle_navigate",
        "save",
    ]

    def __init__(self, chat: Chat) -> None:
        assert chat.history._controller
        self._chat = chat
        self._controller: HistoryController = chat.history._controller

    @property
    def record(self) -> ConversationRecord | None:
        return self._controller.record

    @record.setter
    def record(self, record: ConversationRecord | None) -> None:
        """With None, it has nothing to save when it leaves the conversation."""
        self._controller.record = record

    def replace(self, step: Step, ours: Callable[..., Awaitable[Any]]) -> None:
        """Have shinychat call `ours`. Its own stays within reach, through `usual`."""
        setattr(self._controller, step, ours)

    def serialize_each_turn_once(self) -> None:
        """shinychat would do all of them, twice for each reply."""
        adapter = self._controller.adapter
        known: dict[int, tuple[Turn, Any]] = {}

        def get_turns_json() -> list[Any]:
            nonlocal known
            turns = adapter._turns_client().get_turns()
            known = {id(turn): known.get(id(turn)) or (turn, stored_turn(turn)) for turn in turns}
            return [known[id(turn)][1] for turn in turns]

        adapter.get_turns_json = get_turns_json  # type: ignore[method-assign]

    def usual(self, step: Step) -> Callable[..., Awaitable[Any]]:
        return partial(getattr(HistoryController, step), self._controller)

    async def save_current(self) -> None:
        await self._controller.save_current()

    def run_save_callbacks(self, record: ConversationRecord) -> None:
        """Fill `record.values` from every `on_save` callback, the app's own included."""
        self._controller._capture_app_state(record)

    def record_question(self, if_first: ConversationRecord) -> ConversationRecord:
        """shinychat would add it only with its answer, and only it has the attachments' looks."""
        controller = self._controller
        if controller.record is None:
            controller.record = if_first
        controller.record.client_info = controller.adapter.client_info()  # The model may be new.
        extend_record_linear(
            controller.record,
            controller.adapter.get_turns_grouped(),
            self._chat._messages_for_bookmark(),
            ui_offset=controller.ui_offset,
            session=self._chat._session,
        )
        self.count_messages_as_recorded()
        return controller.record

    def count_messages_as_recorded(self) -> None:
        """Or shinychat would add what the page shows to the record, at its next save."""
        with reactive.isolate():
            self._controller.ui_offset = len(self._chat.messages())

    def count_a_message_as_recorded(self) -> None:
        self._controller.ui_offset += 1

    async def redraw(self, record: ConversationRecord) -> None:
        await self._controller.replay_ui(record)
        await self._controller._send_sibling_metadata()

    async def change_open_id(self, conversation_id: str) -> None:
        await self._controller._set_active_id(conversation_id)


def id_to_restore(session: Session, chat_id: str, restore_mode: str) -> str | None:
    """The conversation that a page will open when it has loaded. It is reactive."""
    name = {"url": "url_id", "browser": "current_id"}.get(restore_mode)
    found = session.input[f"{chat_id}_history_{name}"]() if name else None
    return str(found) if found else None


def stop_clicks(session: Session, chat_id: str) -> reactive.Value[Any]:
    return session.input[f"{chat_id}_cancel"]


def as_title(typed: str) -> str:
    return " ".join(typed.split())[:MAX_TITLE_LEN]


def session_id_of(source: Any) -> str | None:
    """Of the session in which a reactive value or a calc was made."""
    found: str | None = source._otel_attrs.get("session.id")
    return found


@cache
def spare_shiny_reading_source() -> None:
    """For telemetry's labels, Shiny reads source files for each reactive value and effect.

    That is most of a page load. An app's own values keep their names, and all effects their places.
    """
    if not KNOWS_SHINYS_COSTS:
        return
    infer_name = reactive.Value._try_infer_name
    read_place = _reactives.extract_source_ref  # type: ignore[attr-defined]
    places: dict[object, Any] = {}

    def name_of(value: reactive.Value[Any]) -> str | None:
        maker = sys._getframe(2).f_globals.get("__name__", "")
        return None if maker.startswith(_LIBRARIES) else infer_name(value)

    def place_of(function: Callable[..., Any]) -> Any:
        code = getattr(inspect.unwrap(function), "__code__", None)
        if code is None:
            return read_place(function)
        key = code.co_filename, code.co_firstlineno, getattr(function, "__name__", None)
        if key not in places:
            places[key] = read_place(function)
        return dict(places[key])

    reactive.Value._try_infer_name = name_of  # type: ignore[method-assign, assignment]
    for module in (_reactives, _extended_task, _session):
        vars(module)["extract_source_ref"] = place_of


def flush_only_with_news(session: Any) -> None:
    """Shiny sends an empty message to every session of the process, whenever any has an event."""
    if not (KNOWS_SHINYS_COSTS and isinstance(session, _session.AppSession)):
        return
    usual_flush, usual_count = session._flush, session._increment_busy_count
    queues = session._outbound_message_queues
    has_worked = True

    def count_busy() -> None:
        nonlocal has_worked
        has_worked = True
        usual_count()

    async def flush() -> None:
        nonlocal has_worked
        has_output = queues.values or queues.errors or queues.input_messages
        has_callbacks = session._flush_callbacks.count() or session._flushed_callbacks.count()
        if has_worked or has_output or has_callbacks:
            has_worked = session._busy_count > 0
            await usual_flush()

    registered = _core._reactive_environment._flushed_callbacks._callbacks
    for key, (callback, once) in registered.items():
        if callback == usual_flush:
            registered[key] = flush, once
            session._increment_busy_count = count_busy  # type: ignore[method-assign]
