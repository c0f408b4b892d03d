"""One tab's view of a store. It writes only over what it has read, so no tab erases another."""

import asyncio
import builtins
import secrets
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, Protocol, TypeVar

from shinychat.types import (
    ConversationMeta,
    ConversationPartition,
    ConversationRecord,
    ConversationStore,
)

from ..records._archive import VALUES_KEY, Archive
from ._revisions import LargeResults, revisions_of
from ._snapshot import snapshot
from ._store_timeout import in_time

T = TypeVar("T")

MAX_WRITE_ATTEMPTS = 5


class Tab(Protocol):
    def open_id(self) -> str | None: ...

    def as_it_stands(self, record: ConversationRecord) -> ConversationRecord:
        """A copy of shinychat's record that also holds any reply under way."""

    def running(self) -> set[str]:
        """The delegations that it has under way."""

    def answering(self) -> bool: ...

    def saved(self, conv_id: str) -> None: ...

    async def copied(self, old_id: str, copy: ConversationRecord) -> None:
        """Another tab changed the conversation, so this tab's work went into a copy."""

    def deleted(self) -> None:
        """Something was not saved, because its conversation is gone."""

    def removed(self, conv_id: str, title: str) -> None:
        """This tab deleted a conversation, at the user's request or to make room."""

    def put_failed(self) -> None: ...

    def list_failed(self, error: Exception) -> None: ...


class _Seen(NamedTuple):
    """A conversation as this tab last read or wrote it."""

    record: ConversationRecord
    revision: str
    titled: ConversationRecord  # has the stored title, which another tab may have given


class TabStore(ConversationStore):
    def __init__(self, store: ConversationStore, tab: Tab) -> None:
        self._store = store
        self._revisions = revisions_of(store)
        self._tab = tab
        self._seen: dict[str, _Seen] = {}
        self._copies: dict[str, ConversationRecord] = {}  # by the original's id
        self._deleted: set[str] = set()
        self._listed: builtins.list[ConversationMeta] = []
        self._turn = asyncio.Lock()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._partition: ConversationPartition | None = None
        self.leases: set[str] = set()  # every tab's, as last read
        self._holder = secrets.token_hex(8)
        self._held: set[str] = set()

    async def list(self, partition: ConversationPartition) -> builtins.list[ConversationMeta]:
        # shinychat lists when a session starts, and after each operation.
        self._partition = partition

        async def work() -> builtins.list[ConversationMeta]:
            open_id = self._tab.open_id()
            self._seen = {key: seen for key, seen in self._seen.items() if key == open_id}
            listed = await self._store.list(partition)
            self._listed = listed
            return listed

        try:
            return await in_time(self._store, self._in_order(work))
        except Exception as error:
            # shinychat would end the session. With no sizes, nothing is evicted on old news.
            self._tab.list_failed(error)
            return [meta.model_copy(update={"size_bytes": 0}) for meta in self._listed]

    async def get(
        self, partition: ConversationPartition, conv_id: str
    ) -> ConversationRecord | None:
        async def work() -> ConversationRecord | None:
            found = await self._revisions._get_with_revision(partition, conv_id)
            if found is None:
                return None
            self.leases = await self._revisions._get_leases()
            self._copies.pop(conv_id, None)
            record = snapshot(found[0])
            self._seen[conv_id] = _Seen(record, found[1], record)
            return found[0]

        return await in_time(self._store, self._in_order(work))

    async def put(self, partition: ConversationPartition, record: ConversationRecord) -> None:
        self._partition = partition
        try:
            await in_time(self._store, self.write(self._tab.as_it_stands(record)))
        except Exception:
            self._tab.put_failed()
            raise  # This also stops a switch, which would drop what is not yet saved.

    async def delete(self, partition: ConversationPartition, conv_id: str) -> None:
        async def work() -> None:
            await self._revisions.delete(partition, conv_id)
            self._deleted.add(conv_id)
            self._tab.removed(conv_id, next((m.title for m in self._listed if m.id == conv_id), ""))

        await in_time(self._store, self._in_order(work))

    def write(self, record: ConversationRecord) -> "asyncio.Future[None]":
        """Queue a record that nothing else will change."""
        alive = self._tab.running()
        if self._tab.answering():
            alive.add(f"{record.id} {self._holder}")

        async def work() -> None:
            try:
                # A lease begins before its stub is stored, and ends after its outcome is.
                await self._revisions._hold_leases(self._holder, self._held | alive)
                await self._write(record)
            finally:
                await self._hold_only(alive)
            if record.id not in self._deleted:
                self._tab.saved(record.id)

        return self._in_order(work)

    async def release(self) -> None:
        await self._in_order(lambda: self._hold_only(set()))

    def revision_read(self, conv_id: str) -> str | None:
        return self._seen[conv_id].revision if conv_id in self._seen else None

    def answered_elsewhere(self, conv_id: str) -> bool:
        replies = (lease.partition(" ") for lease in self.leases)
        return any(key == conv_id and holder != self._holder for key, _, holder in replies)

    async def look_again(
        self, conv_id: str, revision: str | None
    ) -> tuple[ConversationRecord, str] | None:
        """Refresh `leases`, and return the conversation if it has changed since `revision`."""
        leases, changed = await self._revisions._get_leases(), None
        if await self._revisions._get_revision(self._started(), conv_id) != revision:
            changed = await self._revisions._get_with_revision(self._started(), conv_id)
            leases |= await self._revisions._get_leases()  # Work may have begun in between.
        self.leases = leases
        return changed

    async def _put_result(self, conversation_id: str, sha256: str, text: str) -> bool:
        async def work() -> bool:
            if not isinstance(self._store, LargeResults) or self._partition is None:
                return False
            copy = self._copies.get(conversation_id)
            target = copy.id if copy else conversation_id
            return await self._store._put_result(self._partition, target, sha256, text)

        return await self._in_order(work)

    async def _get_result(self, conversation_id: str, sha256: str) -> str | None:
        if not isinstance(self._store, LargeResults) or self._partition is None:
            return None
        return await self._store._get_result(self._partition, conversation_id, sha256)

    def owner(self) -> str:
        return self._started().scope

    async def _hold_only(self, names: set[str]) -> None:
        self._held = names
        await self._revisions._hold_leases(self._holder, names)

    def _started(self) -> ConversationPartition:
        if self._partition is None:
            raise RuntimeError("The conversation history has not started.")
        return self._partition

    def _in_order(self, work: Callable[[], Awaitable[T]]) -> "asyncio.Future[T]":
        """Run operations in the order asked, each to its end even if its caller is cancelled."""

        async def run() -> T:
            async with self._turn:
                return await work()

        task = asyncio.create_task(run())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return asyncio.shield(task)

    async def _write(self, record: ConversationRecord) -> None:
        partition = self._started()
        if copy := self._copies.get(record.id):
            record = as_copy(record, copy.id, copy.title)  # It was queued before the copy.
        if record.id in self._deleted:
            return self._tab.deleted()
        seen = self._seen.get(record.id)
        if seen and _work(record) == _work(seen.record) and _rest(record) == _rest(seen.record):
            return None

        renamed = seen is None or record.title != seen.record.title
        revision, titled = (seen.revision, seen.titled) if seen else (None, record)
        body = record
        for _ in range(MAX_WRITE_ATTEMPTS):
            to_store = _titled(body, like=record if renamed else titled)
            if written := await self._revisions._put_if_revision(partition, to_store, revision):
                # A stale tab that only renamed is still stale.
                current = seen.revision if seen and body is not record else written
                self._seen[record.id] = _Seen(record, current, to_store)
                return None
            found = await self._revisions._get_with_revision(partition, record.id)
            if found is None:
                self._deleted.add(record.id)
                return self._tab.deleted()
            stored, revision = found
            titled = stored
            if seen and _work(stored) == _work(seen.record):
                body = record  # The other tab only renamed it, or looked at another branch.
            elif seen is None or _work(record) != _work(seen.record):
                return await self._fork(partition, record)
            elif renamed:
                body = stored
            else:
                return None
        raise RuntimeError("Another tab keeps changing this conversation.")

    async def _fork(self, partition: ConversationPartition, record: ConversationRecord) -> None:
        copy = as_copy(record, f"c_{secrets.token_hex(12)}", f"{record.title} (copy)")
        if isinstance(self._store, LargeResults):
            revision = await self._store._put_copy(partition, copy, record.id)
        else:
            revision = await self._revisions._put_if_revision(partition, copy, None)
        assert revision is not None
        self._seen[copy.id] = _Seen(copy, revision, copy)
        self._copies[record.id] = copy
        await self._tab.copied(record.id, copy)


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
