"""The one writer of a stored conversation. It writes only over what its caller has read."""

import asyncio
from collections.abc import Collection
from copy import deepcopy
from typing import NamedTuple

from shinychat.types import ConversationPartition, ConversationRecord, ConversationStore

from .._exceptions import SubagentsError
from .._threads import in_thread
from ..records import VALUES_KEY, Archive
from ._results import sha256_of
from ._revisions import revisions_of

MAX_WRITE_ATTEMPTS = 5


class Seen(NamedTuple):
    """A conversation as one caller last read or wrote it."""

    record: ConversationRecord
    revision: str
    titled: ConversationRecord  # has the stored title, which another tab may have given


class Gone(SubagentsError):
    """The conversation has been deleted."""


class Diverged(SubagentsError):
    """Both the caller and someone else have added to the conversation."""


class Writer:
    """In a process, tabs take turns here. Between processes, the store's revisions decide."""

    def __init__(self, store: ConversationStore, partition: ConversationPartition, id: str) -> None:
        self._store = store  # held, since the registry knows a store by its id()
        self._partition = partition
        self._id = id
        self._revisions = revisions_of(store)
        self._turn = asyncio.Lock()

    async def read(self) -> tuple[ConversationRecord, str] | None:
        """The conversation and its revision, once the write under way has landed."""
        async with self._turn:
            return await self._revisions.get_with_revision(self._partition, self._id)

    async def revision(self) -> str | None:
        return await self._revisions.get_revision(self._partition, self._id)

    async def write(self, record: ConversationRecord, seen: Seen | None) -> Seen:
        """Raises `Gone` or `Diverged`, and then nothing was written."""
        if seen and _work(record) == _work(seen.record) and _rest(record) == _rest(seen.record):
            return seen
        async with self._turn:
            return await self._write_over(record, seen)

    async def write_copy(self, copy: ConversationRecord, original_id: str) -> Seen:
        """The first write of a copy, which takes its original's large results along."""
        async with self._turn:
            revision = await self._revisions.put_copy(self._partition, copy, original_id)
        assert revision is not None  # Its id is new.
        return Seen(copy, revision, copy)

    async def delete(self) -> None:
        async with self._turn:
            await self._revisions.delete(self._partition, self._id)

    async def put_result(self, sha256: str, text: str) -> bool:
        async with self._turn:
            return await self._revisions.put_result(self._partition, self._id, sha256, text)

    async def get_result(self, sha256: str) -> str | None:
        text = await self._revisions.get_result(self._partition, self._id, sha256)
        if text and await in_thread(lambda: sha256_of(text)) == sha256:
            return text
        return None

    async def hold_leases(self, holder: str, names: Collection[str]) -> None:
        await self._revisions.hold_leases(holder, names)

    async def leases(self) -> set[str]:
        return await self._revisions.get_leases()

    async def _write_over(self, record: ConversationRecord, seen: Seen | None) -> Seen:
        renamed = seen is None or record.title != seen.record.title
        revision, titled = (seen.revision, seen.titled) if seen else (None, record)
        body = record
        for _ in range(MAX_WRITE_ATTEMPTS):
            to_store = _titled(body, like=record if renamed else titled)
            written = await self._revisions.put_if_revision(self._partition, to_store, revision)
            if written:
                # A stale tab that only renamed is still stale.
                current = seen.revision if seen and body is not record else written
                return Seen(record, current, to_store)
            found = await self._revisions.get_with_revision(self._partition, self._id)
            if found is None:
                raise Gone
            stored, revision = found
            titled = stored
            if seen and _work(stored) == _work(seen.record):
                body = record  # The other tab only renamed it, or looked at another branch.
            elif seen is None or _work(record) != _work(seen.record):
                raise Diverged
            elif renamed:
                body = stored
            else:
                return seen
        raise RuntimeError("Another tab keeps changing this conversation.")


def snapshot(record: ConversationRecord) -> ConversationRecord:
    """A copy that shinychat's later changes do not reach. It never changes a stored turn."""
    nodes = {
        key: node.model_copy(
            update={"children": list(node.children), "ui": node.ui and list(node.ui)}
        )
        for key, node in record.nodes.items()
    }
    return record.model_copy(update={"nodes": nodes, "values": deepcopy(record.values)})


def _work(record: ConversationRecord) -> object:
    """What must never be lost: the exchanges and the subagents."""
    nodes = {key: (node.parent, node.turns, node.ui) for key, node in record.nodes.items()}
    return nodes, record.values.get(VALUES_KEY)


def _rest(record: ConversationRecord) -> object:
    return record.title, record.title_source, record.current_leaf, record.values


def _titled(record: ConversationRecord, like: ConversationRecord) -> ConversationRecord:
    return record.model_copy(update={"title": like.title, "title_source": like.title_source})


def as_copy(record: ConversationRecord, copy_id: str, title: str) -> ConversationRecord:
    values = dict(record.values)
    if VALUES_KEY in values:
        archive = Archive(values[VALUES_KEY])
        archive.move(record.id, copy_id)
        values[VALUES_KEY] = archive.value
    return record.model_copy(update={"id": copy_id, "title": title, "values": values})
