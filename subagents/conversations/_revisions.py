"""Conditional writes and leases, from a store that has them or, in one process, for any other."""

import asyncio
import heapq
import re
import secrets
from collections import defaultdict
from collections.abc import Callable, Collection
from typing import Any, Protocol
from weakref import WeakKeyDictionary

from shinychat.types import (
    ConversationMeta,
    ConversationPartition,
    ConversationRecord,
    ConversationStore,
    FileConversationStore,
)

from .._stores import HasTables, tables_of
from .._threads import in_thread


class Revisions(Protocol):
    async def latest(
        self, partition: ConversationPartition, words: str, count: int
    ) -> list[ConversationMeta]:
        """The last `count` to have changed, of those whose title holds `words`. In any order."""

    async def total_size(self, partition: ConversationPartition) -> int: ...

    async def get_with_revision(
        self, partition: ConversationPartition, conv_id: str
    ) -> tuple[ConversationRecord, str] | None: ...

    async def put_if_revision(
        self, partition: ConversationPartition, record: ConversationRecord, revision: str | None
    ) -> str | None:
        """The new revision, or None if the stored one is not `revision` (None: absent)."""

    async def get_revision(self, partition: ConversationPartition, conv_id: str) -> str | None: ...

    async def delete(self, partition: ConversationPartition, conv_id: str) -> None: ...

    async def hold_leases(self, holder: str, names: Collection[str]) -> None:
        """Say that this work is alive, in place of what `holder` last said."""

    async def get_leases(self) -> set[str]: ...

    async def set_unseen(
        self, partition: ConversationPartition, conv_id: str, is_unseen: bool
    ) -> None: ...

    async def get_unseen(self, partition: ConversationPartition) -> set[str]: ...

    async def put_result(
        self, partition: ConversationPartition, conv_id: str, sha256: str, text: str
    ) -> bool: ...

    async def get_result(
        self, partition: ConversationPartition, conv_id: str, sha256: str
    ) -> str | None: ...

    async def put_copy(
        self, partition: ConversationPartition, copy: ConversationRecord, original_id: str
    ) -> str | None: ...


class _Shared:
    """What the sessions of this process know about one store."""

    def __init__(self) -> None:
        self.lock = asyncio.Lock()
        self.revisions: dict[tuple[ConversationPartition, str], str] = {}
        self.leases: dict[str, Collection[str]] = {}
        self.unseen: dict[ConversationPartition, set[str]] = defaultdict(set)


_shared: WeakKeyDictionary[ConversationStore, _Shared] = WeakKeyDictionary()


def revisions_of(store: ConversationStore) -> Revisions:
    return tables_of(store) if isinstance(store, HasTables) else _InProcess(store)


class _InProcess:
    def __init__(self, store: ConversationStore) -> None:
        self._store = store
        self._shared = _shared.setdefault(store, _Shared())
        is_file = isinstance(store, FileConversationStore)
        self._escape: Callable[[str], str] = _escape if is_file else str
        self._unescape: Callable[[str], str] = unescape if is_file else str

    async def latest(
        self, partition: ConversationPartition, words: str, count: int
    ) -> list[ConversationMeta]:
        listed = await self._store.list(partition)
        found = [meta for meta in listed if words.lower() in meta.title.lower()]
        return heapq.nlargest(count, found, key=lambda meta: meta.updated_at)

    async def total_size(self, partition: ConversationPartition) -> int:
        return await self._store.total_size(partition)

    async def get_with_revision(
        self, partition: ConversationPartition, conv_id: str
    ) -> tuple[ConversationRecord, str] | None:
        async with self._shared.lock:
            record = await self._store.get(partition, conv_id)
            if record is None:
                return None
            revision = self._shared.revisions.setdefault((partition, conv_id), secrets.token_hex())
            return await in_thread(lambda: mapped(record, self._unescape)), revision

    async def put_if_revision(
        self, partition: ConversationPartition, record: ConversationRecord, revision: str | None
    ) -> str | None:
        key = (partition, record.id)
        async with self._shared.lock:
            if self._shared.revisions.get(key) != revision:
                return None
            await self._store.put(partition, await in_thread(lambda: mapped(record, self._escape)))
            revision = self._shared.revisions[key] = secrets.token_hex()
            return revision

    async def delete(self, partition: ConversationPartition, conv_id: str) -> None:
        async with self._shared.lock:
            await self._store.delete(partition, conv_id)
            self._shared.revisions.pop((partition, conv_id), None)

    async def get_revision(self, partition: ConversationPartition, conv_id: str) -> str | None:
        return self._shared.revisions.get((partition, conv_id))

    async def hold_leases(self, holder: str, names: Collection[str]) -> None:
        self._shared.leases[holder] = names
        if not names:
            del self._shared.leases[holder]

    async def get_leases(self) -> set[str]:
        return {name for names in self._shared.leases.values() for name in names}

    async def set_unseen(
        self, partition: ConversationPartition, conv_id: str, is_unseen: bool
    ) -> None:
        if is_unseen:
            self._shared.unseen[partition].add(conv_id)
        else:
            self._shared.unseen[partition].discard(conv_id)

    async def get_unseen(self, partition: ConversationPartition) -> set[str]:
        return set(self._shared.unseen.get(partition, ()))

    async def put_result(
        self, partition: ConversationPartition, conv_id: str, sha256: str, text: str
    ) -> bool:
        return False

    async def get_result(
        self, partition: ConversationPartition, conv_id: str, sha256: str
    ) -> str | None:
        return None

    async def put_copy(
        self, partition: ConversationPartition, copy: ConversationRecord, original_id: str
    ) -> str | None:
        return await self.put_if_revision(partition, copy, None)


def mapped(record: ConversationRecord, change: Callable[[str], str]) -> ConversationRecord:
    """A copy, since the memory store would hand every tab the same object."""

    def changed(value: Any) -> Any:
        if isinstance(value, dict):
            return {changed(key): changed(item) for key, item in value.items()}
        if isinstance(value, list):
            return [changed(item) for item in value]
        return change(value) if type(value) is str else value

    record = record.model_copy(deep=True)
    for node in record.nodes.values():
        node.turns, node.ui = changed(node.turns), changed(node.ui)
    return record


# The file store drops a turn that holds one of these, so they are written as a noncharacter
# followed by their code.
_UNSAFE = re.compile("[\x85\u2028\u2029\ud800-\udfff\ufdd0]")
_ESCAPED = re.compile("\ufdd0([0-9a-f]{4})")


def _escape(text: str) -> str:
    return _UNSAFE.sub(lambda found: f"\ufdd0{ord(found[0]):04x}", text)


def unescape(text: str) -> str:
    return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), text)
