"""The start of a tab's history: whose it is, and which conversation the page opens with."""

from collections.abc import Callable

from shiny import Session, reactive, req
from shinychat.types import ConversationPartition

from .._exceptions import log_unexpected
from .._threads import keep_task
from ._address import ids_in
from ._notices import Notices
from ._shinychat import id_to_restore
from ._tab_store import TabStore


class Start:
    """shinychat's `scope`. It is held back until the conversation to restore has been loaded."""

    def __init__(
        self,
        session: Session,
        chat_id: str,
        store: TabStore,
        owner: Callable[[], str],
        restore_mode: str,
    ) -> None:
        self.on_start: Callable[[], None] = lambda: None
        self.is_wanted: Callable[[], bool] = lambda: True
        self._session = session
        self._chat_id = chat_id
        self._store = store
        self._owner = owner
        self._restore_mode = restore_mode
        self._has_begun = self._has_ended = False
        self._is_loaded = reactive.Value(False)
        session.on_ended(self._end)

    def __call__(self, _: object) -> str:
        owner = self._owner()
        wanted = id_to_restore(self._session, self._chat_id, self._restore_mode)
        if not self._has_begun:
            self._has_begun = True
            self._store.start(ConversationPartition(self._session.ns(self._chat_id), owner))
            self.on_start()
            if wanted:
                keep_task(self._load(ids_in(wanted)))
            else:
                self._is_loaded.set(True)
        req(self._is_loaded())
        return owner

    async def _load(self, ids_of_all_chats: list[str]) -> None:
        conversation = None
        try:
            for conversation_id in ids_of_all_chats:
                conversation = conversation or await self._store.load(conversation_id)
        except Exception as error:
            log_unexpected("Loading a conversation failed.", error)
            Notices(self._session).tell_fault("open", "Could not load conversation.", error)
        async with reactive.lock():
            if not self._has_ended:
                self._store.offer(conversation if self.is_wanted() else None)
                self._is_loaded.set(True)
                await reactive.flush()

    def _end(self) -> None:
        self._has_ended = True
