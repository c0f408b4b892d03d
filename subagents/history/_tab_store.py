"""The store that one tab's shinychat is given. It passes each call on to a conversation."""

import asyncio
import builtins
from typing import Protocol

from shinychat.types import (
    ConversationMeta,
    ConversationPartition,
    ConversationRecord,
    ConversationStore,
)

from ..agents import LiveWork
from ..conversations import StoredConversation, Watcher, registry
from ..records import DelegationRecord
from ..runtime import Kept
from ._gate import Gate
from ._store_timeout import in_time


class StoreWatcher(Watcher, Protocol):
    def open_id(self) -> str | None: ...

    def as_it_stands(self, record: ConversationRecord) -> ConversationRecord:
        """A copy of shinychat's record that also holds any reply under way."""

    def removed(self, conversation_id: str, title: str) -> None:
        """This tab deleted a conversation, at the user's request or to make room."""

    def put_failed(self) -> None: ...

    def list_failed(self, error: Exception) -> None: ...


class TabStore(ConversationStore):
    def __init__(self, store: ConversationStore, work: LiveWork, watcher: StoreWatcher) -> None:
        self._store = store
        self._work = work
        self._watcher = watcher
        self._partition: ConversationPartition | None = None
        # By the id that each was opened with, which a copy no longer has.
        self._opened: dict[str, StoredConversation] = {}
        self._deleted: set[str] = set()
        self._listed: builtins.list[ConversationMeta] = []

    def owner(self) -> str:
        return self._started().scope

    def conversation(self, conv_id: str) -> StoredConversation:
        for opened_as, conversation in self._opened.items():
            if conv_id in (opened_as, conversation.id):
                return conversation
        conversation = registry.open(self._store, self._started(), conv_id, self._work)
        conversation.watcher = self._watcher
        conversation.is_deleted = conv_id in self._deleted
        self._opened[conv_id] = conversation
        return conversation

    async def list(self, partition: ConversationPartition) -> builtins.list[ConversationMeta]:
        # shinychat lists when a session starts, and after each operation.
        self._partition = partition

        async def work() -> builtins.list[ConversationMeta]:
            await asyncio.gather(*self._let_go_of_the_rest())
            self._listed = await self._store.list(partition)
            return self._listed

        try:
            return await in_time(self._store, work())
        except Exception as error:
            # shinychat would end the session. With no sizes, nothing is evicted on old news.
            self._watcher.list_failed(error)
            return [meta.model_copy(update={"size_bytes": 0}) for meta in self._listed]

    async def get(
        self, partition: ConversationPartition, conv_id: str
    ) -> ConversationRecord | None:
        self._partition = partition
        return await in_time(self._store, self._itself(conv_id).read())

    async def put(self, partition: ConversationPartition, record: ConversationRecord) -> None:
        self._partition = partition
        try:
            write = self.conversation(record.id).write(self._watcher.as_it_stands(record))
            await in_time(self._store, write)
        except Exception:
            self._watcher.put_failed()
            raise  # This also stops a switch, which would drop what is not yet saved.

    async def delete(self, partition: ConversationPartition, conv_id: str) -> None:
        self._partition = partition
        conversation = self._itself(conv_id)

        async def work() -> None:
            await conversation.delete()
            self._deleted.add(conv_id)
            title = next((meta.title for meta in self._listed if meta.id == conv_id), "")
            self._watcher.removed(conv_id, title)

        await in_time(self._store, work())

    async def close(self) -> None:
        for conversation in builtins.list(self._opened.values()):
            await conversation.close()

    def _itself(self, conv_id: str) -> StoredConversation:
        """The conversation that has this id, even if the tab's own has become a copy of it."""
        found = self.conversation(conv_id)
        if found.id != conv_id:
            self._opened[found.id] = self._opened.pop(conv_id)
        return self.conversation(conv_id)

    def _let_go_of_the_rest(self) -> "builtins.list[asyncio.Future[None]]":
        """Keep only the open conversation. What is returned ends with this tab's queued writes."""
        open_id, writes = self._watcher.open_id(), []
        for opened_as, conversation in builtins.list(self._opened.items()):
            if open_id in (opened_as, conversation.id):
                writes.append(conversation.finish_writing())
            else:
                writes.append(self._opened.pop(opened_as).close())
        return writes

    def _started(self) -> ConversationPartition:
        if self._partition is None:
            raise RuntimeError("The conversation history has not started.")
        return self._partition


class TabResults:
    """The runtime's `ResultStore`, for one tab."""

    def __init__(self, store: TabStore, gate: Gate) -> None:
        self._store = store
        self._gate = gate

    async def keep(self, conversation_id: str, holder: DelegationRecord) -> Kept | None:
        access = self._gate.to_save(conversation_id)
        if access is None:
            return None
        return await self._store.conversation(conversation_id).keep_result(holder, access)

    async def fetch(self, conversation_id: str, sha256: str) -> str | None:
        return await self._store.conversation(conversation_id).fetch_result(sha256)
