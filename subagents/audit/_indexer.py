"""Brings the search index and the usage up to date with what is stored. No save waits for it."""

import asyncio
import contextvars
import logging
import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice

from shinychat.types import ConversationPartition, ConversationRecord, ConversationStore

from .._exceptions import outline
from .._threads import in_thread, keep_task
from ..conversations import large_results, node_key, origin_of, records_in_jobs
from ..records import VALUES_KEY, Archive, DelegationRecord
from ._items import messages_in, tags_of, texts_of
from ._tables import IndexEntry, Key, Tables, tables_in
from ._usage import used_by, used_for_title
from ._words import tag, words_in

DELAY_SECONDS = 10  # so that the saves of one reply share a pass
ITEMS_IN_A_WRITE = 25  # SQLite's other writers wait for it.

log = logging.getLogger("subagents")


def indexer_of(store: ConversationStore) -> "Indexer":
    """From now on, it follows that store's writes."""
    tables = tables_in(store)
    if not isinstance(tables.watcher, Indexer):
        tables.watcher = Indexer(tables)
    assert isinstance(tables.watcher, Indexer)
    return tables.watcher


class Indexer:
    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._due: set[Key] = set()
        self._has_started = False
        self._warned_of: set[str] = set()
        self._passes: dict[str | None, asyncio.Task[bool]] = {}  # by owner

    def start(self) -> None:
        """In the background, take in what earlier processes and releases have left."""
        if not self._has_started:
            self._has_started = True
            keep_task(self._take_in_the_rest(), contextvars.Context())

    async def catch_up(self, owner: str | None, seconds: float | None) -> bool:
        """Whether all of that owner's, or everyone's, is indexed. Past `seconds` it goes on."""
        earlier = self._passes.get(owner)
        if earlier:
            await asyncio.wait([earlier], timeout=seconds)
            if not earlier.done():
                return False
        task = self._passes[owner] = asyncio.create_task(self._catch_up(owner))
        task.add_done_callback(partial(self._forget_pass, owner))
        await asyncio.wait([task], timeout=seconds)
        return task.done() and task.result()

    # What the store tells it.

    def wrote(self, partition: ConversationPartition, conversation_id: str) -> None:
        if not self._due:
            keep_task(self._index_later(), contextvars.Context())
        self._due.add((partition, conversation_id))

    async def deleting(self, partition: ConversationPartition, conversation_id: str) -> None:
        """What it has spent is counted before it goes."""
        key = partition, conversation_id
        await self._try(key, with_words=False)
        try:
            records = await records_in_jobs(self._tables.jobs, *key)
            used = [used_by(record, conversation_id) for record in records]
            if used:
                await self._tables.index.write(*key, new=[], used=used, gone=(), revision=None)
        except Exception as error:
            self._warn(f"Counting the jobs of {conversation_id}", error)

    async def _index_later(self) -> None:
        try:
            await asyncio.sleep(DELAY_SECONDS)
        finally:
            due, self._due = self._due, set()
        await self._at_leisure(due)

    async def _take_in_the_rest(self) -> None:
        try:
            await self._at_leisure(await self._tables.index.stale(None))
        except Exception as error:  # The next question tries again.
            self._warn("Looking for conversations to index", error)

    async def _at_leisure(self, keys: Iterable[Key]) -> None:
        for key in keys:
            began = time.monotonic()
            await self._try(key)
            await asyncio.sleep(time.monotonic() - began)

    async def _catch_up(self, owner: str | None) -> bool:
        outcomes = [await self._try(key) for key in await self._tables.index.stale(owner)]
        return all(outcomes)

    def _forget_pass(self, owner: str | None, task: "asyncio.Task[bool]") -> None:
        if self._passes.get(owner) is task:
            del self._passes[owner]

    async def _try(self, key: Key, *, with_words: bool = True) -> bool:
        try:
            if not await self._tables.index.is_fresh(*key):
                await self._index(key, with_words)
        except Exception as error:
            self._warn(f"Indexing conversation {key[1]}", error)
            return False
        return True

    def _warn(self, what: str, error: Exception) -> None:
        is_open = self._tables.watcher is self
        if is_open and what not in self._warned_of:
            self._warned_of.add(what)
            log.warning("%s failed with %s.", what, outline(error))

    async def _index(self, key: Key, with_words: bool) -> None:
        found = await self._tables.get_with_revision(*key)
        if found is None:
            return
        stored, revision = found
        before = await self._tables.index.stamps(*key)
        stamps, changed = await in_thread(lambda: _changes(stored, before))
        while True:
            items = await in_thread(lambda: list(islice(changed, ITEMS_IN_A_WRITE)))
            is_last = len(items) < ITEMS_IN_A_WRITE
            used = [
                used_by(item, stored.id, origin_of(stored, item.delegation_id)) for item in items
            ]
            await self._tables.index.write(
                *key,
                new=await self._entries(key, items, stamps) if with_words else [],
                used=[*used, used_for_title(stored)] if is_last else used,
                gone=before.keys() - stamps.keys() if is_last else (),
                revision=revision if is_last and with_words else None,
            )
            if is_last:
                return

    async def _entries(
        self, key: Key, items: list[DelegationRecord], stamps: dict[str, str]
    ) -> list[IndexEntry]:
        entries = []
        waiting: list[Callable[[], IndexEntry]] = []
        for item in items:
            hashes = {reference.sha256 for reference, _ in large_results(item)}
            results = [await self._tables.get_result(*key, each) or "" for each in hashes]
            waiting.append(partial(_entry, item, results, key[0].scope, stamps[item.delegation_id]))
            if results or item is items[-1]:  # So that few large results are held at once.
                entries += await in_thread(lambda: [make() for make in waiting])
                waiting.clear()
        return entries


def _changes(
    stored: ConversationRecord, before: dict[str, str]
) -> tuple[dict[str, str], Iterable[DelegationRecord]]:
    """Each item's stamp, and the items whose stamp is not as `before`, read as they are asked."""
    archive = Archive(stored.values.get(VALUES_KEY))
    records = [item for scope in archive.scopes_of(stored.id) for item in archive.items(scope)]
    stamps = {item.id: item.crc32 or "unchecked" for item in records}
    # A node that may yet change is named by its content.
    stamps |= {node_key(name): name for name in stored.nodes}

    def changed() -> Iterable[DelegationRecord]:
        names = [name for name in stored.nodes if before.get(node_key(name)) != name]
        yield from messages_in(stored, names)
        yield from (item.record for item in records if before.get(item.id) != stamps[item.id])

    return stamps, changed()


def _entry(item: DelegationRecord, results: list[str], owner: str, stamp: str) -> IndexEntry:
    words = words_in([*(text for _, text in texts_of(item)), *results])
    words |= {*tags_of(item), tag("owner", owner)}
    if not item.outcome.settled:  # It reads so once its process has gone.
        words.add(tag("status", "interrupted"))
    return item.delegation_id, stamp, item.started_at.timestamp(), list(words)
