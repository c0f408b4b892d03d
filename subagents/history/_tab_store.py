"""The store that one tab's shinychat is given.

shinychat calls it with Shiny's lock held, which every session of the process shares. So it never
waits there: what is to be opened has been loaded beforehand, and saves go on by themselves.
"""

import builtins
from collections.abc import Callable

from shinychat.types import (
    ConversationMeta,
    ConversationPartition,
    ConversationRecord,
    ConversationStore,
)

from .._store_timeout import in_time
from ..agents import LeadAgent, LiveWork, dispatcher_of
from ..conversations import Place, ResultsApart, StoredConversation, registry
from ._address import ids_in
from ._snapshot import with_unsaved_turns


class TabStore(ConversationStore):
    def __init__(self, store: ConversationStore, lead: LeadAgent, *, keep_running: bool) -> None:
        self.on_put: Callable[[ConversationRecord], None] = lambda _: None
        self.listed: builtins.list[ConversationMeta] = []
        self.left: StoredConversation | None = None  # The next list waits for its last save.
        self.results: ResultsApart | None = None
        self._store = store
        self._dispatcher = dispatcher_of(lead)
        self._keep_running = keep_running
        self._place: Place | None = None
        self._loaded: StoredConversation | None = None

    @property
    def place(self) -> Place:
        if self._place is None:
            raise RuntimeError("The conversation history has not started.")
        return self._place

    def start(self, partition: ConversationPartition) -> None:
        self._place = Place(self._store, partition)

    def owner(self) -> str:
        return self.place.partition.scope

    def open(self, conversation_id: str, *, is_new: bool = False) -> StoredConversation:
        """A new one takes over the work that the tab's lead has begun."""
        work = self._dispatcher.work
        if self._keep_running:
            own = work if is_new else LiveWork()
            conversation = registry.share(self.place, conversation_id, own, with_unsaved_turns)
        else:
            conversation = registry.open(self.place, conversation_id, work, with_unsaved_turns)
        conversation.results = self.results
        return conversation

    async def load(self, conversation_id: str) -> StoredConversation | None:
        conversation = self.open(conversation_id)
        return conversation if await in_time(conversation.load()) else None

    def offer(self, conversation: StoredConversation | None) -> None:
        """What shinychat is about to ask for."""
        self._loaded = conversation

    def offered(self, conversation_id: str) -> StoredConversation | None:
        return self._loaded if self._loaded and self._loaded.id == conversation_id else None

    async def get(
        self, partition: ConversationPartition, conv_id: str
    ) -> ConversationRecord | None:
        is_offered = self._loaded and self._loaded.id in ids_in(conv_id)
        return self._loaded.record if self._loaded and is_offered else None

    async def put(self, partition: ConversationPartition, record: ConversationRecord) -> None:
        self.on_put(record)

    async def list(self, partition: ConversationPartition) -> builtins.list[ConversationMeta]:
        """shinychat's sidebar dates and groups its rows by `created_at`."""
        return [meta.model_copy(update={"created_at": meta.updated_at}) for meta in self.listed]

    async def delete(self, partition: ConversationPartition, conv_id: str) -> None:
        await self.open(conv_id).delete()
