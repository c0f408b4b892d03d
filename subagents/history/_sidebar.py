"""Keeps one tab's list of conversations and their marks up to date, outside Shiny's lock."""

import asyncio
import contextvars
import logging
from collections.abc import Mapping
from contextlib import suppress

from shiny import Session

from .._exceptions import log_unexpected
from .._store_timeout import in_time
from ..conversations import Mark, StoredConversation, registry
from ._notices import Notices
from ._shinychat import Controller
from ._tab import Tab
from ._tab_store import TabStore

POLL_SECONDS = 2.0  # while a conversation is at work, maybe in another process
REST_SECONDS = 0.25

NO_ROOM = (
    "This conversation is by itself over your history's size limit. "
    "Deleting others would not help, so none was deleted."
)

log = logging.getLogger("subagents")


class Sidebar:
    def __init__(
        self,
        session: Session,
        tab: Tab,
        store: TabStore,
        controller: Controller,
        notices: Notices,
        max_store_mb: float | None,
    ) -> None:
        self._session = session
        self._tab = tab
        self._store = store
        self._send_list = controller.usual("send_history_update")
        self._notices = notices
        self._max_bytes = max_store_mb and max_store_mb * 1024**2
        self._list_is_due = False
        self._may_be_stale = False
        self._shown: object = None  # None until shinychat has restored, and asked for the list
        self._room_is_due = False
        self._woken = asyncio.Event()
        self._asked = asyncio.Event()

    def start(self) -> None:
        task = asyncio.create_task(self._run(), context=contextvars.Context())
        stop_listening = registry.listen(self._store.place, self._on_change)
        self._tab.listing.on_change = self._check_now
        self._session.on_ended(task.cancel)  # type: ignore[arg-type]
        self._session.on_ended(stop_listening)

    async def list_soon(self) -> None:
        """The list follows the saves that were asked for, so that it shows them."""
        self._list_is_due = True
        self._woken.set()
        self._asked.set()

    def make_room_soon(self) -> None:
        self._room_is_due = bool(self._max_bytes)

    def _on_change(self, conversation: StoredConversation) -> None:
        """Of what this tab does alone, shinychat asks for the list when it is due."""
        record = conversation.record
        listed = {meta.id: meta.title for meta in self._store.listed}
        is_renamed = record and listed.get(conversation.id, record.title) != record.title
        is_only_ours = conversation is self._tab.stored and len(conversation.tabs) == 1
        if is_renamed or conversation.saver.is_deleted or not is_only_ours:
            self._may_be_stale = True
            self._woken.set()

    def _check_now(self) -> None:
        self._may_be_stale = True
        self._woken.set()
        self._asked.set()

    async def _run(self) -> None:
        while True:
            is_busy = any(mark != "unseen" for mark in self._tab.marks.values())
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), POLL_SECONDS if is_busy else None)
            self._woken.clear()
            self._asked.clear()
            must_list, self._list_is_due = self._list_is_due, False
            try:
                await in_time(self._update(must_list))
            except Exception as error:
                if must_list:
                    log_unexpected("Listing conversations failed.", error)
                    self._notices.tell("list", "Your conversations cannot be listed just now.", 15)
                    await self._send_list()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._asked.wait(), REST_SECONDS)

    async def _update(self, must_list: bool) -> None:
        if must_list:
            await self._saves_tried()
        needs_marks = self._tab.has_long_work or self._room_is_due
        marks = await self._store.place.marks() if needs_marks else {}
        if must_list and self._room_is_due:
            self._room_is_due = False
            await self._make_room(marks)
        if must_list or (self._may_be_stale and self._shown is not None):
            await self._list(even_if_same=must_list)
        listed = {meta.id for meta in self._store.listed} - {self._tab.attached.id}
        marks = {key: mark for key, mark in marks.items() if key in listed}
        if marks != self._tab.marks:
            self._tab.marks = marks
            self._tab.changed()

    async def _saves_tried(self) -> None:
        for conversation in (self._store.left, self._tab.stored):
            if conversation:
                await conversation.saver.tried()
        self._store.left = None

    async def _list(self, *, even_if_same: bool) -> None:
        self._may_be_stale = False
        listed = self._store.listed = await self._tab.listing.read(self._store.place)
        shown = [(meta.id, meta.title, meta.updated_at) for meta in listed]
        if even_if_same or shown != self._shown:
            self._shown = shown
            await self._send_list()
        self._tab.changed()

    async def _make_room(self, marks: Mapping[str, Mark]) -> None:
        """Delete the oldest that are neither open nor at work, if that can meet the limit."""
        place, open_id = self._store.place, self._tab.attached.id
        excess = await place.total_size() - (self._max_bytes or 0)
        listed = await place.store.list(place.partition) if excess > 0 else []
        at_rest = [meta for meta in listed if marks.get(meta.id, "unseen") == "unseen"]
        spare = [meta for meta in reversed(at_rest) if meta.id != open_id]
        if excess > sum(meta.size_bytes for meta in spare):
            return self._notices.tell("room", NO_ROOM)
        for meta in spare:
            if excess > 0:
                await self._store.open(meta.id).delete()
                excess -= meta.size_bytes
                log.warning("Conversation %s was deleted to keep within max_store_mb.", meta.id)
                deleted = f"“{meta.title}” was deleted, to keep your history within its size limit."
                self._notices.tell(meta.id, deleted)
