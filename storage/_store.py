"""The store: each operation is one transaction, run off the event loop."""

import builtins
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import sqlalchemy as sa
from shinychat.types import (
    ConversationMeta,
    ConversationPartition,
    ConversationRecord,
    ConversationStore,
)

from . import _conversations as sql
from . import _parts
from ._conversations import Key
from ._database import Database
from ._leases import Leases
from ._open import open_database
from ._schema import conversations, credentials, memories, spending

Notes = list[dict[str, Any]]


class Spent(NamedTuple):
    replies: int = 0
    tokens: int = 0
    cost: float = 0


class _Revision(str):
    """It carries what its write worked out, for the next one. That lasts as long as its holder."""

    parts: _parts.Parts


def open_store(url: str) -> "SqlStore":
    """Open a store for shinychat conversations, creating or migrating its tables.

    Call it once, when the app starts, and share the store between sessions.

    Args:
        url: `sqlite:///path/to/file.db` or `postgresql://user:password@host/database`.

    Raises:
        StoreError: The store cannot be used. The message says why.

    Example:
        >>> Chat("chat", client=lead, history=HistoryOptions(store=open_store("sqlite:///chats.db")))
    """
    return SqlStore(open_database(url))


class SqlStore(ConversationStore):
    def __init__(self, database: Database) -> None:
        self._database = database
        self._leases = Leases(database)
        self._password = database.password  # so that a chat can mask it

    def close(self) -> None:
        """Finish the writes under way, and close the connections."""
        self._leases.close()
        self._database.close()

    async def list(self, partition: ConversationPartition) -> builtins.list[ConversationMeta]:
        found = await self._database.run(lambda db: sql.listed(db, sql.within(partition)))
        return [meta for _, meta in found]

    async def get(
        self, partition: ConversationPartition, conv_id: str
    ) -> ConversationRecord | None:
        found = await self._get_with_revision(partition, conv_id)
        return found[0] if found else None

    async def put(self, partition: ConversationPartition, record: ConversationRecord) -> None:
        await self._write(partition, record, lambda _: True)

    async def delete(self, partition: ConversationPartition, conv_id: str) -> None:
        key = Key(partition, conv_id)
        statement = conversations.delete().where(key.where)
        await self._database.run(lambda db: db.execute(statement).close(), lock=key.lock)
        await self._database.off_loop(self._database.wipe)

    async def _get_with_revision(
        self, partition: ConversationPartition, conv_id: str
    ) -> tuple[ConversationRecord, str] | None:
        def work(db: sa.Connection) -> tuple[ConversationRecord, str] | None:
            stored = sql.head(db, Key(partition, conv_id))
            return (sql.read(db, stored), stored.revision) if stored else None

        return await self._database.run(work)

    async def _get_revision(self, partition: ConversationPartition, conv_id: str) -> str | None:
        stored = await self._database.run(lambda db: sql.head(db, Key(partition, conv_id)))
        return stored.revision if stored else None

    async def _put_if_revision(
        self, partition: ConversationPartition, record: ConversationRecord, revision: str | None
    ) -> str | None:
        """Write only if the stored revision is `revision` (None: only if there is none).

        Returns the new revision, or None if nothing was written.
        """
        earlier = revision.parts if isinstance(revision, _Revision) else None
        return await self._write(partition, record, lambda had: had == revision, earlier=earlier)

    async def _put_copy(
        self, partition: ConversationPartition, copy: ConversationRecord, original_id: str
    ) -> str | None:
        """Store a new conversation together with the large results of its original."""
        original = Key(partition, original_id)
        return await self._write(partition, copy, lambda stored: stored is None, original)

    async def _put_result(
        self, partition: ConversationPartition, conv_id: str, sha256: str, text: str
    ) -> bool:
        """Keep a large result with a conversation. False if there is no such conversation."""
        key = Key(partition, conv_id)

        def work(db: sa.Connection) -> bool:
            if stored := sql.head(db, key):
                sql.add_results(db, stored.pk, {sha256: _parts.to_bytes(text)})
            return stored is not None

        return await self._database.run(work, lock=key.lock)

    async def _get_result(
        self, partition: ConversationPartition, conv_id: str, sha256: str
    ) -> str | None:
        return await self._database.run(lambda db: sql.result(db, Key(partition, conv_id), sha256))

    async def _hold_leases(self, holder: str, names: Collection[str]) -> None:
        """Say that this work lives as long as the process, in place of what `holder` last said."""
        if self._leases.want(holder, names):
            await self._database.off_loop(self._leases.write_new)

    async def _get_leases(self) -> set[str]:
        """The work that is alive in any process."""
        return await self._database.run(self._leases.alive)

    async def _get_notes(self, owner: str) -> dict[str, Notes]:
        """What each agent remembers about `owner`."""
        query = sa.select(memories.c.agent, memories.c.notes).where(memories.c.owner == owner)
        rows = await self._database.run(lambda db: db.execute(query).all())
        return {row.agent: row.notes for row in rows}

    async def _change_notes(self, owner: str, agent: str, change: Callable[[Notes], Notes]) -> None:
        """Replace an agent's notes with what `change` makes of them, in one transaction."""
        key = sa.and_(memories.c.owner == owner, memories.c.agent == agent)

        def work(db: sa.Connection) -> bool:
            before = db.scalar(sa.select(memories.c.notes).where(key)) or []
            db.execute(memories.delete().where(key))
            if after := change(before):
                db.execute(memories.insert().values(owner=owner, agent=agent, notes=after))
            return len(after) < len(before)

        if await self._database.run(work, lock=("owner", owner)):
            await self._database.off_loop(self._database.wipe)

    async def _get_credentials(self, owner: str, service: str) -> dict[str, Any] | None:
        c = credentials.c
        query = sa.select(c.data).where(c.owner == owner, c.service == service)
        found: dict[str, Any] | None = await self._database.run(lambda db: db.scalar(query))
        return found

    async def _spend(self, owner: str, day: str, change: Callable[[Spent], Spent]) -> Spent:
        """Change what `owner` has used on `day`. Only the latest day is kept."""
        key = spending.c.owner == owner

        def work(db: sa.Connection) -> Spent:
            row = db.execute(sa.select(spending).where(key)).first()
            # One host's clock may be a little behind another's.
            latest = max(day, row.day) if row else day
            before = Spent(row.replies, row.tokens, row.cost) if row and row.day >= day else Spent()
            if (after := change(before)) != before:
                db.execute(spending.delete().where(key))
                db.execute(spending.insert().values(owner=owner, day=latest, **after._asdict()))
            return after

        return await self._database.run(work, lock=("owner", owner))

    async def _write(
        self,
        partition: ConversationPartition,
        record: ConversationRecord,
        accept: Callable[[str | None], bool],
        results_of: Key | None = None,
        earlier: _parts.Parts | None = None,
    ) -> str | None:
        key = Key(partition, record.id)
        # shinychat goes on changing its record while the thread reads this one.
        nodes = {name: node.model_copy() for name, node in record.nodes.items()}
        record = record.model_copy(update={"nodes": nodes, "values": dict(record.values)})

        def write(db: sa.Connection, split: _parts.Parts) -> str | None:
            stored = sql.head(db, key)
            if not accept(stored.revision if stored else None):
                return None
            written = sql.write(db, key, stored, record, split, earlier)
            if results_of:
                sql.copy_results(db, results_of, written.pk)
            revision = _Revision(written.revision)
            revision.parts = split._replace(sources={})
            return revision

        def work() -> str | None:
            split = _parts.split(record, earlier)  # before the lock is taken
            return self._database.transact(lambda db: write(db, split), lock=key.lock)

        return await self._database.off_loop(work)
