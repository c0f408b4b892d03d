"""The one writer of a stored conversation. It writes only over what its caller has read."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from typing import Any, NamedTuple, Protocol

from shinychat.types import ConversationPartition, ConversationRecord, ConversationStore

from .._exceptions import SubagentsError
from .._threads import in_thread
from ..records import VALUES_KEY, Archive
from ._results import sha256_of
from ._revisions import revisions_of

MAX_WRITE_ATTEMPTS = 5
WAIT_FOR_WRITE_SECONDS = 1


class Merge(Protocol):
    """What to do with the saved records when someone else has written."""

    def absorb(self, before: object, after: object) -> object:
        """Ours, with what changed between these two. They are ours from now on."""

    def absorb_state(self, stored: Mapping[str, Any]) -> dict[str, Any]:
        """The values that hold our state, with what is newer in these."""

    def add_to(self, stored: object, before: object, after: object) -> object:
        """The stored ones, with what we changed between these two."""


class Seen(NamedTuple):
    """A conversation as one caller last read or wrote it."""

    record: ConversationRecord
    revision: str
    titled: ConversationRecord  # has the stored title, which another tab may have given


class Gone(SubagentsError):
    """The conversation has been deleted."""


class Diverged(SubagentsError):
    """Both the caller and someone else have added exchanges."""


class Writer:
    """In a process, writes take turns here. Between processes, the store's revisions decide."""

    def __init__(self, store: ConversationStore, partition: ConversationPartition, id: str) -> None:
        self._store = store  # held, since the registry knows a store by its id()
        self._partition = partition
        self._id = id
        self._revisions = revisions_of(store)
        self._turn = asyncio.Lock()

    async def read(self) -> tuple[ConversationRecord, str] | None:
        """The conversation and its revision, after the write under way unless that is stuck."""
        with suppress(TimeoutError):
            async with asyncio.timeout(WAIT_FOR_WRITE_SECONDS), self._turn:
                pass
        return await self._revisions.get_with_revision(self._partition, self._id)

    async def revision(self) -> str | None:
        return await self._revisions.get_revision(self._partition, self._id)

    async def write(
        self,
        record: ConversationRecord,
        seen: Seen | None,
        merge: Merge,
        in_doubt: Sequence[ConversationRecord],
    ) -> Seen:
        """Raises `Gone` or `Diverged`, and then nothing was written.

        `in_doubt` are the caller's writes that failed, and yet may have landed.
        """
        if seen and not in_doubt and _is_same(record, seen.record):
            return seen
        async with self._turn:
            for _ in range(MAX_WRITE_ATTEMPTS):
                is_renamed = seen is None or record.title != seen.record.title
                to_store = _titled(record, like=record if is_renamed or not seen else seen.titled)
                written = await self._put(to_store, seen.revision if seen else None)
                if written:
                    return Seen(record, written, to_store)
                found = await self._revisions.get_with_revision(self._partition, self._id)
                if found is None:
                    raise Gone
                stored, revision = found
                known = [*in_doubt, *([seen.record] if seen else [])]
                if any(_exchanges(stored) == _exchanges(each) for each in known):
                    # The other only renamed it, looked at another branch or added records.
                    base = seen.record if seen else record
                    records = merge.absorb(records_of(base) if seen else None, records_of(stored))
                    record = with_records(record, records)
                    record = with_values(record, merge.absorb_state(stored.values))
                    seen = Seen(with_records(base, records_of(stored)), revision, stored)
                elif seen is None or _exchanges(record) != _exchanges(seen.record):
                    raise Diverged
                elif await self._write_beside(record, seen, stored, revision, merge):
                    return Seen(record, seen.revision, seen.titled)  # It is still behind.
        raise RuntimeError("Another tab keeps changing this conversation.")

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

    async def set_unseen(self, is_unseen: bool) -> None:
        await self._revisions.set_unseen(self._partition, self._id, is_unseen)

    async def _put(self, record: ConversationRecord, revision: str | None) -> str | None:
        return await self._revisions.put_if_revision(self._partition, record, revision)

    async def _write_beside(
        self,
        record: ConversationRecord,
        seen: Seen,
        stored: ConversationRecord,
        revision: str,
        merge: Merge,
    ) -> bool:
        """For a caller that has fallen behind: only its title, records and state are written."""
        changed = stored
        if record.title != seen.record.title:
            changed = _titled(changed, like=record)
        if records_of(record) != records_of(seen.record):
            records = merge.add_to(*map(records_of, (stored, seen.record, record)))
            changed = with_records(changed, records)
        state = merge.absorb_state(stored.values)
        if not state.items() <= stored.values.items():
            changed = with_values(changed, state)
        return changed is stored or bool(await self._put(changed, revision))


def snapshot(
    record: ConversationRecord, earlier: ConversationRecord | None = None
) -> ConversationRecord:
    """A copy that shinychat's later changes do not reach. It never changes a stored turn.

    It shares with an `earlier` copy the nodes that are still the same, except for the leaf.
    """
    known = earlier.nodes if earlier else {}
    nodes = {}
    for key, node in record.nodes.items():
        if key in known and key != record.current_leaf and vars(known[key]) == vars(node):
            nodes[key] = known[key]
        else:
            lists = {"children": list(node.children), "ui": node.ui and list(node.ui)}
            nodes[key] = node.model_copy(update=lists)
    return record.model_copy(update={"nodes": nodes, "values": deepcopy(record.values)})


def _exchanges(record: ConversationRecord) -> object:
    return {key: (node.parent, node.turns, node.ui) for key, node in record.nodes.items()}


def records_of(record: ConversationRecord) -> object:
    return record.values.get(VALUES_KEY)


def _is_same(one: ConversationRecord, other: ConversationRecord) -> bool:
    fields = ("title", "title_source", "current_leaf", "values")
    is_rest_same = all(getattr(one, name) == getattr(other, name) for name in fields)
    return is_rest_same and _exchanges(one) == _exchanges(other)


def with_records(record: ConversationRecord, records: object) -> ConversationRecord:
    return record if records is None else with_values(record, {VALUES_KEY: records})


def with_values(record: ConversationRecord, values: Mapping[str, Any]) -> ConversationRecord:
    return record.model_copy(update={"values": {**record.values, **values}})


def _titled(record: ConversationRecord, like: ConversationRecord) -> ConversationRecord:
    return record.model_copy(update={"title": like.title, "title_source": like.title_source})


def as_copy(record: ConversationRecord, copy_id: str, title: str) -> ConversationRecord:
    values = dict(record.values)
    if VALUES_KEY in values:
        archive = Archive(values[VALUES_KEY])
        archive.move(record.id, copy_id)
        values[VALUES_KEY] = archive.value
    return record.model_copy(update={"id": copy_id, "title": title, "values": values})
