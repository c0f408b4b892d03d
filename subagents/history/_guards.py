"""Keeps one tab's work safe: saved as it proceeds, and never filed in another conversation."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from chatlas import Turn
from shiny import Session, reactive, ui
from shinychat.types import ConversationRecord, ConversationStore

from .._errors import describe
from ..agents import LeadAgent
from ._guarded_chat import GuardedChat
from ._history import SubagentHistory
from ._other_tabs import OtherTabs
from ._results import Results
from ._shinychat import (
    change_open_id,
    count_messages_as_recorded,
    first_title,
    open_record,
    run_save_callbacks,
    save_reply,
)
from ._snapshot import first_record, snapshot, title_of, with_unsaved_turns
from ._tab_store import TabStore, as_copy

log = logging.getLogger("subagents")


class Guards:
    def __init__(self, session: Session, lead: LeadAgent, store: ConversationStore) -> None:
        self._session = session
        self._lead = lead
        self.store = TabStore(store, self)
        self._write: asyncio.Future[None] | None = None
        self._due = False
        self._failing = False
        self._asked_to_delete: str | None = None

    def install(self, id: str, chat: GuardedChat, history: SubagentHistory) -> None:
        self._chat = chat
        self._history = history
        if history._updater is None:
            return  # Shiny Express runs the server code once with no browser.
        self._lead._ledger.results = Results(self.store, history._gate)
        self._lead._ledger.listeners.append(self._on_event)
        history._updater.steps.append(self._checkpoint_if_due)
        self._other_tabs = OtherTabs(self.store, history, partial(self._tell, "elsewhere"))
        history._current = self._other_tabs.current
        history._updater.steps.append(self._other_tabs.follow_open_conversation)
        chat.on_stream = self._checkpoint
        self._session.on_ended(self._on_ended)

        # The sidebar is disabled only once a stream has started, and shinychat's own effects,
        # which run after these, do not check.
        self._before(f"{id}_message_edit", lambda _: self._end_reply())
        self._before(f"{id}_message_navigate", lambda _: self._end_reply())
        self._before(f"{id}_history_new", lambda _: self._leave())
        self._before(f"{id}_history_select", self._before_select)
        self._before(f"{id}_history_delete", self._before_delete)

    def open_id(self) -> str | None:
        return self._history._open_id()

    def as_it_stands(self, record: ConversationRecord) -> ConversationRecord:
        if record is not open_record(self._chat):
            return snapshot(record)
        turns = self._turns()
        untouched = record.response_count == 1 and record.title_source is None
        if turns and untouched and record.title == first_title(record.path_turns()[:1]):
            record.title = title_of(turns[0])
        # A rename or a new title in mid-reply must not erase the checkpoint. At other times
        # the lead's turns may be those of the conversation that is being opened.
        return with_unsaved_turns(record, turns if self._lead._ledger.reply else ())

    def running(self) -> set[str]:
        return {work.id for work in self._lead._ledger.of(self.open_id()) if not work.ended}

    def answering(self) -> bool:
        return self._lead._ledger.reply is not None

    def saved(self, conv_id: str) -> None:
        if self._failing and conv_id == self.open_id():
            self._failing = False
            self._tell("save", "The conversation is saved again, in full.", seconds=5)

    async def copied(self, old_id: str, copy: ConversationRecord) -> None:
        if self.open_id() == old_id:
            self._history._move(old_id, copy.id)
            if record := open_record(self._chat):
                record.title = copy.title
                record.values = as_copy(record, copy.id, copy.title).values
            await change_open_id(self._chat, copy.id)
        self._tell(
            "copy", f"This conversation changed in another tab, so yours goes on in “{copy.title}”."
        )

    def deleted(self) -> None:
        self._tell(
            "deleted", "This conversation was deleted, so nothing more is saved. Start a new chat."
        )

    def removed(self, conv_id: str, title: str) -> None:
        if conv_id != self._asked_to_delete:
            log.warning("Conversation %s was deleted to keep within max_store_mb.", conv_id)
            message = f"“{title}” was deleted, to keep your history within its size limit."
            self._tell(conv_id, message)

    def put_failed(self) -> None:
        count_messages_as_recorded(self._chat)

    def list_failed(self, error: Exception) -> None:
        log.error("Listing conversations raised %s.", type(error).__name__)
        self._tell("list", "Your conversations cannot be listed just now.", seconds=15)

    def _before(self, input_id: str, action: Callable[[Any], Awaitable[None]]) -> None:
        clicked = self._session.input[input_id]

        @reactive.effect(priority=100)
        @reactive.event(clicked)
        async def _() -> None:
            await action(clicked())

    async def _before_select(self, payload: object) -> None:
        if _clicked_id(payload) != self.open_id() or open_record(self._chat) is None:
            await self._leave()

    async def _before_delete(self, payload: object) -> None:
        self._asked_to_delete = _clicked_id(payload)
        if self._asked_to_delete == self.open_id():
            await self._leave()

    async def _leave(self) -> None:
        """Only the open conversation is saved, so work started from code ends here too."""
        if conversation_id := self.open_id():
            for delegation in self._lead._ledger.of(conversation_id):
                delegation.stop("cancelled")
        await self._end_reply()

    async def _end_reply(self) -> None:
        """Stop the reply under way, and save it in its own conversation."""
        self._lead._ledger.stop_reply("cancelled")
        await self._chat.stream_ended()
        record = open_record(self._chat)
        if len(self._lead.get_turns()) > (len(record.path_turns()) if record else 0):
            try:
                await save_reply(self._chat)
            except Exception as error:
                self._failed(error)

    def _on_event(self, job: object) -> None:
        self._due = self._due or job is not None

    def _checkpoint_if_due(self) -> None:
        # While one write is under way, later events wait and share the next.
        if self._due and (self._write is None or self._write.done()):
            self._checkpoint()

    def _checkpoint(self) -> None:
        """Queue a write of the conversation as it would stand if the process ended now."""
        self._due = False
        conversation_id, turns = self.open_id(), self._turns()
        if conversation_id is None or not turns:
            return
        try:
            record = open_record(self._chat) or first_record(conversation_id, turns[0])
            self._fill_values(record)
            self._write = self.store.write(with_unsaved_turns(record, turns))
        except Exception as error:
            self._failed(error)
        else:
            self._write.add_done_callback(self._on_written)

    def _fill_values(self, record: ConversationRecord) -> None:
        try:
            with reactive.isolate():
                run_save_callbacks(self._chat, record)
        except Exception as error:
            # An app's callback may count on a finished reply. Its earlier values will do.
            log.info("An on_save callback raised %s in mid-reply.", type(error).__name__)
            self._history.on_save(record.values)

    def _turns(self) -> list[Turn]:
        reply = self._lead._ledger.reply
        return [*self._lead.get_turns(), *(reply.turns_so_far() if reply else ())]

    def _on_written(self, write: "asyncio.Future[None]") -> None:
        if not write.cancelled() and (error := write.exception()):
            self._failed(error)
        if self._due:
            self._history._changed()

    async def _on_ended(self) -> None:
        self._other_tabs.stop()
        self._lead._ledger.stop_all("interrupted")
        self._checkpoint()
        if self._write:
            await asyncio.wait([self._write])
        await self.store.release()
        await self._chat.stream_ended()
        await self._lead.cleanup_mcp_tools()

    def _failed(self, error: BaseException) -> None:
        self._failing = True
        log.error("Saving conversation %s raised %s.", self.open_id(), type(error).__name__)
        cause = "" if self._chat.on_error == "sanitize" else f" {describe(error)}"
        self._tell("save", f"Could not save the conversation. The next save will try again.{cause}")

    def _tell(self, topic: str, message: str | None, seconds: int | None = None) -> None:
        if message is None:
            ui.notification_remove(f"subagents-{topic}", session=self._session)
            return
        ui.notification_show(
            message,
            id=f"subagents-{topic}",
            type="warning",
            duration=seconds,
            session=self._session,
        )


def _clicked_id(payload: object) -> str:
    return str(payload.get("id") if isinstance(payload, dict) else None)
