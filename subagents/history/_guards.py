"""Keeps one tab's work safe: saved as it proceeds, and never filed in another conversation."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from shiny import Session, reactive, ui
from shinychat.types import ConversationRecord, ConversationStore

from .._errors import describe
from ..agents import LeadAgent, dispatcher_of
from ..conversations import as_copy, snapshot
from ._guarded_chat import GuardedChat
from ._other_tabs import OtherTabs
from ._shinychat import (
    change_open_id,
    count_messages_as_recorded,
    first_title,
    open_record,
    run_save_callbacks,
    save_reply,
)
from ._snapshot import first_record, title_of, with_unsaved_turns
from ._tab import Tab
from ._tab_store import TabResults, TabStore

log = logging.getLogger("subagents")


class Guards:
    def __init__(self, session: Session, lead: LeadAgent, store: ConversationStore) -> None:
        self._session = session
        self._lead = lead
        self._dispatcher = dispatcher_of(lead)
        self._work = self._dispatcher.work
        self.store = TabStore(store, self._work, self)
        self._write: asyncio.Future[None] | None = None
        self._due = False
        self._failing = False
        self._asked_to_delete: str | None = None

    def install(self, id: str, chat: GuardedChat, tab: Tab) -> None:
        self._chat = chat
        self._tab = tab
        if tab.updater is None:
            return  # Shiny Express runs the server code once with no browser.
        tab.open = self.store.conversation
        self._work.results = TabResults(self.store, tab.gate)
        self._work.listeners.append(self._on_event)
        self._other_tabs = OtherTabs(tab, partial(self._tell, "elsewhere"))
        tab.updater.steps += [self._checkpoint_if_due, self._other_tabs.follow_open_conversation]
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
        return self._tab.open_id()

    def as_it_stands(self, record: ConversationRecord) -> ConversationRecord:
        if record is not open_record(self._chat):
            return snapshot(record)
        turns = self._dispatcher.turns_so_far()
        untouched = record.response_count == 1 and record.title_source is None
        if turns and untouched and record.title == first_title(record.path_turns()[:1]):
            record.title = title_of(turns[0])
        # A rename or a new title in mid-reply must not erase the checkpoint. At other times
        # the lead's turns may be those of the conversation that is being opened.
        return with_unsaved_turns(record, turns if self._work.reply else ())

    def saved(self, conversation_id: str) -> None:
        if self._failing and conversation_id == self.open_id():
            self._failing = False
            self._tell("save", "The conversation is saved again, in full.", seconds=5)

    async def copied(self, old_id: str, copy: ConversationRecord) -> None:
        if self.open_id() == old_id:
            self._lead.conversation_id = copy.id
            self._tab.changed()
            record = open_record(self._chat)
            if record:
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

    def removed(self, conversation_id: str, title: str) -> None:
        if conversation_id != self._asked_to_delete:
            log.warning("Conversation %s was deleted to keep within max_store_mb.", conversation_id)
            message = f"“{title}” was deleted, to keep your history within its size limit."
            self._tell(conversation_id, message)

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
        conversation_id = self.open_id()
        if conversation_id:
            for delegation in self._work.of(conversation_id):
                delegation.stop("cancelled")
        await self._end_reply()

    async def _end_reply(self) -> None:
        """Stop the reply under way, and save it in its own conversation."""
        self._work.stop_reply("cancelled")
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
        conversation_id, turns = self.open_id(), self._dispatcher.turns_so_far()
        if conversation_id is None or not turns:
            return
        try:
            record = open_record(self._chat) or first_record(conversation_id, turns[0])
            self._fill_values(record)
            conversation = self.store.conversation(conversation_id)
            self._write = conversation.write(with_unsaved_turns(record, turns))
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
            self._tab.save_records(record.values)

    def _on_written(self, write: "asyncio.Future[None]") -> None:
        error = None if write.cancelled() else write.exception()
        if error:
            self._failed(error)
        if self._due:
            self._tab.changed()

    async def _on_ended(self) -> None:
        self._other_tabs.stop()
        self._work.stop_all("interrupted")
        self._checkpoint()
        if self._write:
            await asyncio.wait([self._write])
        await self.store.close()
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
