"""What a user does in the sidebar, and with a message's Edit and arrows.

shinychat would wait for the store under Shiny's lock, and file a running reply in whichever
conversation is open when it ends. So each step first does its waiting, and its leaving, here.
"""

from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from typing import Any

from shiny import Session, reactive
from shiny.session import session_context

from .._errors import Refusal
from .._exceptions import log_unexpected
from .._store_timeout import in_time
from .._threads import keep_task
from ._notices import Notices
from ._shinychat import Controller, as_title
from ._sidebar import Sidebar
from ._tab import Tab
from ._tab_store import TabStore
from ._visit import Visit


class Navigation:
    def __init__(
        self,
        session: Session,
        tab: Tab,
        visit: Visit,
        store: TabStore,
        controller: Controller,
        sidebar: Sidebar,
        notices: Notices,
    ) -> None:
        self._session = session
        self._tab = tab
        self._visit = visit
        self._store = store
        self._controller = controller
        self._sidebar = sidebar
        self._notices = notices
        self._moves = 0  # A slow one is dropped if the user has made another since.
        self._is_open = True
        session.on_ended(self._close)

    async def switch_to(self, conversation_id: str) -> None:
        self._moves += 1
        if conversation_id != self._tab.attached.id:
            self._later("open", self._switch_to(conversation_id, self._moves))

    async def new_chat(self, **options: bool) -> None:
        self._moves += 1
        await self._visit.leave()
        await self._controller.usual("new_chat")(**options)

    async def rename(self, conversation_id: str, title: str) -> None:
        if conversation_id == self._tab.attached.id:
            await self._controller.usual("rename")(conversation_id, title)
        else:
            self._later("rename", self._rename(conversation_id, title))

    async def delete(self, conversation_id: str) -> None:
        self._later("delete", self._delete(conversation_id))

    async def handle_edit(self, *arguments: object) -> None:
        await self._visit.end_reply()
        await self._controller.usual("handle_edit")(*arguments)
        if self._tab.stored:
            self._tab.stored.note_rewrite(by=self._visit)

    async def handle_navigate(self, *arguments: object) -> None:
        await self._visit.end_reply()
        await self._controller.usual("handle_navigate")(*arguments)

    async def save(self) -> bool:
        """For an app's own `chat.history.save()`, which returns once it is stored."""
        has_saved: bool = await self._controller.usual("save")()
        self._sidebar.make_room_soon()
        conversation = self._tab.stored
        if has_saved and conversation:
            await in_time(conversation.saver.tried())
            if conversation.saver.error:
                raise conversation.saver.error
        return has_saved

    async def _switch_to(self, conversation_id: str, move: int) -> None:
        conversation = await self._store.load(conversation_id)
        if conversation is None:
            await self._sidebar.list_soon()
            raise Refusal("It no longer exists.")
        async with self._in_the_page():
            if self._is_open and move == self._moves:
                await self._visit.leave()
                self._store.offer(conversation)
                await self._controller.usual("switch_to")(conversation_id)

    async def _rename(self, conversation_id: str, title: str) -> None:
        title = as_title(title)
        conversation = await self._store.load(conversation_id)
        if title and conversation and conversation.record:
            conversation.rename(title)
            await in_time(conversation.saver.tried())
            if conversation.saver.error:
                raise conversation.saver.error
        await self._sidebar.list_soon()

    async def _delete(self, conversation_id: str) -> None:
        opened = self._tab.stored
        if opened and opened.id == conversation_id:
            conversation = opened
        else:
            conversation = self._store.open(conversation_id)
        await in_time(conversation.delete(by=self._visit))
        async with self._in_the_page():
            if self._is_open and self._tab.stored is conversation:
                await self.new_chat()
        await self._sidebar.list_soon()

    def _later(self, verb: str, step: Coroutine[Any, Any, None]) -> None:
        async def run() -> None:
            try:
                await step
            except Exception as error:
                if not isinstance(error, Refusal):
                    log_unexpected(f"Could not {verb} a conversation.", error)
                self._notices.tell_fault(verb, f"Could not {verb} conversation.", error, 15)

        keep_task(run())

    @asynccontextmanager
    async def _in_the_page(self) -> AsyncIterator[None]:
        async with reactive.lock():
            try:
                with session_context(self._session), reactive.isolate():
                    yield
            finally:
                await reactive.flush()

    def _close(self) -> None:
        self._is_open = False
