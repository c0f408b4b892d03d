"""What the running app does to a store. Each operation is one transaction, off the event loop."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import sqlalchemy as sa
from shinychat.types import ConversationMeta, ConversationPartition, ConversationRecord

from . import _conversations as sql, _parts
from ._access import AccessLog
from ._conversations import Key
from ._database import Database
from ._feedback import Feedback
from ._files import Files
from ._index import Index
from ._jobs import Jobs
from ._leases import Leases
from ._schema import conversations, memories, spending, unseen
from ._shares import Shares
from ._sign_ins import read_sign_in, write_sign_in
from ._sqlite import Sqlite
from ._usage import Usage

Notes = list[dict[str, Any]]


class Spent(NamedTuple):
    replies: int = 0
    tokens: int = 0
    cost: float = 0


class Watcher(Protocol):
    """What keeps the index and the usage up to date."""

    def wrote(self, partition: ConversationPartition, conv_id: str) -> None: ...

    async def deleting(self, partition: ConversationPartition, conv_id: str) -> None: ...


class _Revision(str):
    """It carries what its write worked out, for the next one. That lasts as long as its holder."""

    parts: _parts.Parts


class Tables:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._leases = Leases(database)
        self.files = Files(database)
        self.jobs = Jobs(database, self._leases)
        self.index = Index(database)
        self.usage = Usage(database)
        self.access = AccessLog(database)
        self.shares = Shares(database)
        self.feedback = Feedback(database)
        self.watcher: Watcher | None = None

    @property
    def password(self) -> str | None:
        """So that a chat can mask it."""
        return self.database.password

    @property
    def file(self) -> Path | None:
        return self.database.path if isinstance(self.database, Sqlite) else None

    def close(self) -> None:
        self.watcher = None
        self.jobs.engine.close()
        self._leases.close()
        self.database.close()

    async def list_conversations(self, partition: ConversationPartition) -> list[ConversationMeta]:
        found = await self.database.run(lambda db: sql.listed(db, sql.within(partition)))
        return [meta for _, meta in found]

    async def latest(
        self, partition: ConversationPartition, words: str, count: int
    ) -> list[ConversationMeta]:
        found = await self.database.run(lambda db: sql.latest(db, partition, words, count))
        return [meta for _, meta in found]

    async def total_size(self, partition: ConversationPartition) -> int:
        return await self.database.run(lambda db: sql.total_size(db, partition))

    async def put(self, partition: ConversationPartition, record: ConversationRecord) -> None:
        # shinychat goes on changing its record while the thread reads this one.
        nodes = {name: node.model_copy() for name, node in record.nodes.items()}
        record = record.model_copy(update={"nodes": nodes, "values": dict(record.values)})
        await self._write(partition, record, lambda _: True)

    async def delete(self, partition: ConversationPartition, conv_id: str) -> None:
        if self.watcher:
            await self.watcher.deleting(partition, conv_id)
        key = Key(partition, conv_id)
        statement = conversations.delete().where(key.where)
        await self.database.run(lambda db: db.execute(statement).close(), lock=key.lock)
        await self.database.off_loop(self.database.wipe)

    async def get_with_revision(
        self, partition: ConversationPartition, conv_id: str
    ) -> tuple[ConversationRecord, str] | None:
        def work(db: sa.Connection) -> tuple[ConversationRecord, str] | None:
            stored = sql.head(db, Key(partition, conv_id))
            return (sql.read(db, stored), stored.revision) if stored else None

        return await self.database.run(work)

    async def get_revision(self, partition: ConversationPartition, conv_id: str) -> str | None:
        stored = await self.database.run(lambda db: sql.head(db, Key(partition, conv_id)))
        return stored.revision if stored else None

    async def put_if_revision(
        self, partition: ConversationPartition, record: ConversationRecord, revision: str | None
    ) -> str | None:
        """Write only if the stored revision is `revision` (None: only if there is none).

        Returns the new revision, or None if nothing was written. `record` must never change after.
        """
        earlier = revision.parts if isinstance(revision, _Revision) else None
        return await self._write(partition, record, lambda had: had == revision, earlier=earlier)

    async def put_copy(
        self, partition: ConversationPartition, copy: ConversationRecord, original_id: str
    ) -> str | None:
        """Store a new conversation together with the large results and files of its original."""
        original = Key(partition, original_id)
        return await self._write(partition, copy, lambda stored: stored is None, original)

    async def put_result(
        self, partition: ConversationPartition, conv_id: str, sha256: str, text: str
    ) -> bool:
        """Keep a large result with a conversation. False if there is no such conversation."""
        key = Key(partition, conv_id)

        def work(db: sa.Connection) -> bool:
            stored = sql.head(db, key)
            if stored:
                sql.add_results(db, stored.pk, {sha256: _parts.to_bytes(text)})
            return stored is not None

        return await self.database.run(work, lock=key.lock)

    async def get_result(
        self, partition: ConversationPartition, conv_id: str, sha256: str
    ) -> str | None:
        return await self.database.run(lambda db: sql.result(db, Key(partition, conv_id), sha256))

    async def hold_leases(self, holder: str, names: Collection[str]) -> None:
        """Say that this work lives as long as the process, in place of what `holder` last said."""
        if self._leases.want(holder, names):
            await self.database.off_loop(self._leases.write_new)

    async def get_leases(self) -> set[str]:
        """The work that is alive in any process."""
        return await self.database.run(self._leases.alive)

    async def set_unseen(
        self, partition: ConversationPartition, conv_id: str, is_unseen: bool
    ) -> None:
        key = Key(partition, conv_id)

        def work(db: sa.Connection) -> None:
            stored = sql.head(db, key)
            if stored:
                db.execute(unseen.delete().where(unseen.c.conversation == stored.pk))
            if stored and is_unseen:
                db.execute(unseen.insert().values(conversation=stored.pk))

        if is_unseen or conv_id in await self.get_unseen(partition):
            await self.database.run(work, lock=key.lock)

    async def get_unseen(self, partition: ConversationPartition) -> set[str]:
        ids = sa.select(conversations.c.conversation_id).join(unseen).where(sql.within(partition))
        return await self.database.run(lambda db: set(db.scalars(ids)))

    async def get_notes(self, owner: str) -> dict[str, Notes]:
        """What each agent remembers about `owner`."""
        query = sa.select(memories.c.agent, memories.c.notes).where(memories.c.owner == owner)
        rows = await self.database.run(lambda db: db.execute(query).all())
        return {row.agent: row.notes for row in rows}

    async def change_notes(self, owner: str, agent: str, change: Callable[[Notes], Notes]) -> None:
        """Replace an agent's notes with what `change` makes of them, in one transaction."""
        key = sa.and_(memories.c.owner == owner, memories.c.agent == agent)

        def work(db: sa.Connection) -> bool:
            before = db.scalar(sa.select(memories.c.notes).where(key)) or []
            db.execute(memories.delete().where(key))
            after = change(before)
            if after:
                db.execute(memories.insert().values(owner=owner, agent=agent, notes=after))
            return len(after) < len(before)

        if await self.database.run(work, lock=("owner", owner)):
            await self.database.off_loop(self.database.wipe)

    async def get_credentials(self, owner: str, service: str) -> dict[str, Any] | None:
        return await self.database.off_loop(lambda: read_sign_in(self.database, owner, service))

    async def set_credentials(self, owner: str, service: str, data: dict[str, Any] | None) -> None:
        await self.database.off_loop(lambda: write_sign_in(self.database, owner, service, data))

    async def spend(self, owner: str, day: str, change: Callable[[Spent], Spent]) -> Spent:
        """Change what `owner` has used on `day`. Only the latest day is kept."""
        key = spending.c.owner == owner

        def work(db: sa.Connection) -> Spent:
            row = db.execute(sa.select(spending).where(key)).first()
            # One host's clock may be a little behind another's.
            latest = max(day, row.day) if row else day
            before = Spent(row.replies, row.tokens, row.cost) if row and row.day >= day else Spent()
            after = change(before)
            if after != before:
                db.execute(spending.delete().where(key))
                db.execute(spending.insert().values(owner=owner, day=latest, **after._asdict()))
            return after

        return await self.database.run(work, lock=("owner", owner))

    async def _write(
        self,
        partition: ConversationPartition,
        record: ConversationRecord,
        accept: Callable[[str | None], bool],
        results_of: Key | None = None,
        earlier: _parts.Parts | None = None,
    ) -> str | None:
        key = Key(partition, record.id)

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
            return self.database.transact(lambda db: write(db, split), lock=key.lock)

        written = await self.database.off_loop(work)
        if written and self.watcher:
            self.watcher.wrote(partition, record.id)
        return written
