"""The store: each operation is one transaction, run off the event loop."""

import asyncio
import builtins
import secrets
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Any, TypeVar

import sqlalchemy as sa
from shinychat.types import (
    ConversationMeta,
    ConversationPartition,
    ConversationRecord,
    ConversationStore,
)

from . import _parts
from ._engine import StoreError, open_engine, transaction, wipe_log
from ._schema import conversations, memories, parts, results

T = TypeVar("T")
Listed = list[tuple[ConversationPartition, ConversationMeta]]
Notes = list[dict[str, Any]]
Key = sa.ColumnElement[bool]


def open_store(url: str) -> "SqlStore":
    """Open a store for shinychat conversations, creating or migrating its tables.

    Call it once, when the app starts, and share the store between sessions.

    Raises:
        StoreError: The store cannot be used. The message says why.

    Example:
        >>> Chat("chat", client=lead, history=HistoryOptions(store=open_store("sqlite:///chats.db")))
    """
    return SqlStore(open_engine(url))


def open_existing_store(url: str) -> "SqlStore":
    return SqlStore(open_engine(url, create=False))


class SqlStore(ConversationStore):
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine
        # Threads of its own, so that no other blocking work can hold up a save.
        self._threads = ThreadPoolExecutor(max_workers=4, thread_name_prefix="storage")
        weakref.finalize(self, engine.dispose)

    def close(self) -> None:
        """Finish the writes under way, and close the connections."""
        self._threads.shutdown()
        self._engine.dispose()

    async def list(self, partition: ConversationPartition) -> builtins.list[ConversationMeta]:
        return [meta for _, meta in await self._list(_within(partition))]

    async def list_all(self, owners: Sequence[str] | None = None) -> Listed:
        """The conversations of every chat, and of these owners or of all."""
        return await self._list(sa.true() if owners is None else conversations.c.scope.in_(owners))

    async def get(
        self, partition: ConversationPartition, conv_id: str
    ) -> ConversationRecord | None:
        found = await self.get_with_revision(partition, conv_id)
        return found[0] if found else None

    async def put(self, partition: ConversationPartition, record: ConversationRecord) -> None:
        await self._write(partition, record, lambda _: True)

    async def delete(self, partition: ConversationPartition, conv_id: str) -> None:
        statement = conversations.delete().where(_key(partition, conv_id))
        await self._transact(lambda db: db.execute(statement).close(), write=True)
        await self._off_loop(lambda: wipe_log(self._engine))

    async def get_with_revision(
        self, partition: ConversationPartition, conv_id: str
    ) -> tuple[ConversationRecord, str] | None:
        return await self._transact(lambda db: _read(db, _key(partition, conv_id)))

    async def put_if_revision(
        self, partition: ConversationPartition, record: ConversationRecord, revision: str | None
    ) -> str | None:
        """Write only if the stored revision is `revision` (None: only if there is none).

        Returns the new revision, or None if nothing was written.
        """
        return await self._write(partition, record, lambda stored: stored == revision)

    async def put_result(
        self, partition: ConversationPartition, conv_id: str, sha256: str, text: str
    ) -> bool:
        """Keep a large result with a conversation. False if there is no such conversation."""

        def work(db: sa.Connection) -> bool:
            pk = db.scalar(sa.select(conversations.c.pk).where(_key(partition, conv_id)))
            if pk is not None and sha256 not in _digests(db, results, pk):
                row = {"conversation": pk, "sha256": sha256, "data": _parts.to_bytes(text)}
                db.execute(results.insert(), row)
            return pk is not None

        return await self._transact(work, write=True)

    async def get_result(
        self, partition: ConversationPartition, conv_id: str, sha256: str
    ) -> str | None:
        query = (
            sa.select(results.c.data)
            .join(conversations)
            .where(_key(partition, conv_id), results.c.sha256 == sha256)
        )

        def work(db: sa.Connection) -> str | None:
            data = db.scalar(query)
            return None if data is None else _parts.to_text(data)

        return await self._transact(work)

    async def put_copy(
        self, partition: ConversationPartition, copy: ConversationRecord, original_id: str
    ) -> str | None:
        """Store a new conversation together with the large results of its original."""
        target = sa.select(conversations.c.pk).where(_key(partition, copy.id)).correlate(None)
        rows = (
            sa.select(target.scalar_subquery(), results.c.sha256, results.c.data)
            .join_from(results, conversations)
            .where(_key(partition, original_id))
        )
        statement = results.insert().from_select(["conversation", "sha256", "data"], rows)
        return await self._write(partition, copy, lambda stored: stored is None, then=statement)

    async def get_notes(self, owner: str) -> dict[str, Notes]:
        """What each agent remembers about `owner`."""
        query = sa.select(memories.c.agent, memories.c.notes).where(memories.c.owner == owner)
        rows = await self._transact(lambda db: db.execute(query).all())
        return {row.agent: row.notes for row in rows}

    async def change_notes(self, owner: str, agent: str, change: Callable[[Notes], Notes]) -> None:
        """Replace an agent's notes with what `change` makes of them, in one transaction."""
        key = sa.and_(memories.c.owner == owner, memories.c.agent == agent)

        def work(db: sa.Connection) -> bool:
            before = db.scalar(sa.select(memories.c.notes).where(key)) or []
            db.execute(memories.delete().where(key))
            if after := change(before):
                db.execute(memories.insert().values(owner=owner, agent=agent, notes=after))
            return len(after) < len(before)

        if await self._transact(work, write=True):
            await self._off_loop(lambda: wipe_log(self._engine))

    async def _list(self, where: Key) -> Listed:
        c = conversations.c
        query = sa.select(conversations).where(where).order_by(c.created_at.desc(), c.pk.desc())
        return [
            (
                ConversationPartition(row.chat_id, row.scope),
                ConversationMeta(
                    id=row.conversation_id,
                    title=row.title,
                    created_at=_utc(row.created_at),
                    updated_at=_utc(row.updated_at),
                    size_bytes=row.size_bytes,
                ),
            )
            for row in await self._transact(lambda db: db.execute(query).all())
        ]

    async def _write(
        self,
        partition: ConversationPartition,
        record: ConversationRecord,
        accept: Callable[[str | None], bool],
        then: sa.Executable | None = None,
    ) -> str | None:
        # shinychat goes on changing its record while the thread reads this one.
        nodes = {key: node.model_copy() for key, node in record.nodes.items()}
        record = record.model_copy(update={"nodes": nodes, "values": dict(record.values)})

        def work() -> str | None:
            split = _parts.split(record)  # before the write lock is taken
            with transaction(self._engine, write=True) as db:
                revision = _upsert(db, partition, record, split, accept)
                if revision and then is not None:
                    db.execute(then)
                return revision

        return await self._off_loop(work)

    async def _transact(self, work: Callable[[sa.Connection], T], *, write: bool = False) -> T:
        def run() -> T:
            with transaction(self._engine, write=write) as db:
                return work(db)

        return await self._off_loop(run)

    async def _off_loop(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)


def _within(partition: ConversationPartition) -> Key:
    c = conversations.c
    return sa.and_(c.chat_id == partition.chat_id, c.scope == partition.scope)


def _key(partition: ConversationPartition, conv_id: str) -> Key:
    return sa.and_(_within(partition), conversations.c.conversation_id == conv_id)


def _utc(moment: datetime) -> datetime:
    """SQLite keeps no zone, so times go in as UTC and come out as UTC."""
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _digests(db: sa.Connection, table: sa.Table, pk: int) -> set[str]:
    return set(db.scalars(sa.select(table.c.sha256).where(table.c.conversation == pk)))


def _read(db: sa.Connection, key: Key) -> tuple[ConversationRecord, str] | None:
    c = conversations.c
    row = db.execute(sa.select(c.pk, c.root, c.revision).where(key)).first()
    if row is None:
        return None
    found = db.execute(
        sa.select(parts.c.sha256, parts.c.data).where(parts.c.conversation == row.pk)
    )
    data = {part.sha256: part.data for part in found}
    try:
        return _parts.join(_parts.Parts(row.root, data)), row.revision
    except (KeyError, ValueError):
        raise StoreError("The conversation is damaged in the store, and was left as is.") from None


def _upsert(
    db: sa.Connection,
    partition: ConversationPartition,
    record: ConversationRecord,
    split: _parts.Parts,
    accept: Callable[[str | None], bool],
) -> str | None:
    c = conversations.c
    row = db.execute(sa.select(c.pk, c.revision).where(_key(partition, record.id))).first()
    if not accept(row.revision if row else None):
        return None

    # Random, not counted: a conversation deleted and made again must not repeat a revision.
    revision = secrets.token_hex(16)
    fields: dict[str, Any] = {
        "revision": revision,
        "title": record.title,
        "created_at": _utc(record.created_at),
        "updated_at": _utc(record.updated_at),
        "size_bytes": sum(map(len, split.data.values())),
        "root": split.root,
    }
    if row:
        pk = row.pk
        db.execute(conversations.update().where(c.pk == pk).values(fields))
    else:
        fields.update(chat_id=partition.chat_id, scope=partition.scope, conversation_id=record.id)
        pk = db.scalar(conversations.insert().values(fields).returning(c.pk))

    stored = _digests(db, parts, pk)
    if new := split.data.keys() - stored:
        rows = [{"conversation": pk, "sha256": key, "data": split.data[key]} for key in new]
        db.execute(parts.insert(), rows)
    if old := stored - split.data.keys():
        gone = parts.delete().where(parts.c.conversation == pk, parts.c.sha256 == sa.bindparam("h"))
        db.execute(gone, [{"h": key} for key in old])
    return revision
