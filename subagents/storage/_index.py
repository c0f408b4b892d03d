"""The search index. It is derived: its caller says what words each item has."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa
from shinychat.types import ConversationPartition

from . import _conversations as sql
from ._conversations import Key, c
from ._database import Database, Lock, Word
from ._schema import conversations, entries, indexed
from ._usage import append_usage

Entry = tuple[str, str, float, Sequence[str]]  # an item, its stamp, its time and its words


class Candidate(NamedTuple):
    key: Key
    item: str
    position: tuple[float, int]


class Index:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def stale(self, owner: str | None) -> list[Key]:
        """The conversations that have changed since they were indexed, the latest first."""
        query = sa.select(c.chat_id, c.scope, c.conversation_id).outerjoin(indexed)
        query = query.where(indexed.c.revision.is_distinct_from(c.revision), _of(owner))
        query = query.order_by(c.updated_at.desc())
        return await self._database.run(lambda db: list(map(_key, db.execute(query))))

    async def is_fresh(self, partition: ConversationPartition, conv_id: str) -> bool:
        query = sa.select(c.pk).join(indexed).where(Key(partition, conv_id).where)
        query = query.where(indexed.c.revision == c.revision)
        return await self._database.run(lambda db: db.scalar(query)) is not None

    async def stamps(self, partition: ConversationPartition, conv_id: str) -> dict[str, str]:
        query = sa.select(entries.c.item, entries.c.stamp).join(conversations)
        query = query.where(Key(partition, conv_id).where)
        return await self._database.run(lambda db: {r.item: r.stamp for r in db.execute(query)})

    async def write(
        self,
        partition: ConversationPartition,
        conv_id: str,
        *,
        new: Sequence[Entry],
        used: Sequence[Mapping[str, Any]],
        gone: Collection[str],
        revision: str | None,
    ) -> None:
        """With a `revision`, the conversation counts as indexed up to that one."""

        def work(db: sa.Connection) -> None:
            append_usage(db, partition.scope, used)
            stored = sql.head(db, Key(partition, conv_id))
            if stored is None:
                return
            self._replace(db, stored.pk, new, gone)
            if revision:
                db.execute(indexed.delete().where(indexed.c.conversation == stored.pk))
                db.execute(indexed.insert().values(conversation=stored.pk, revision=revision))

        await self._database.run(work, lock=lock_of(partition.scope))

    async def candidates(
        self,
        either: Sequence[Sequence[Word]],
        *,
        owner: str | None,
        period: tuple[float, float],
        before: tuple[float, int] | None,
        count: int,
    ) -> list[Candidate]:
        """The latest entries that have all the words of one of the lists, if there is any."""
        columns = (c.chat_id, c.scope, c.conversation_id, entries.c.item, entries.c.at)
        query = sa.select(*columns, entries.c.id).join_from(entries, conversations)
        if either:
            query = query.where(entries.c.id.in_(self._database.having_words(either)))
        query = query.where(_of(owner), entries.c.at >= period[0], entries.c.at < period[1])
        if before:
            query = query.where(sa.tuple_(entries.c.at, entries.c.id) < before)
        query = query.order_by(entries.c.at.desc(), entries.c.id.desc()).limit(count)
        rows = await self._database.run(lambda db: db.execute(query).all())
        return [Candidate(_key(row), row.item, (row.at, row.id)) for row in rows]

    async def clear(self) -> None:
        def work(db: sa.Connection) -> None:
            db.execute(indexed.delete())
            db.execute(entries.delete())

        await self._database.run(work, lock=("index",))

    def _replace(
        self, db: sa.Connection, pk: int, new: Sequence[Entry], gone: Collection[str]
    ) -> None:
        old = [{"old": item} for item in (*gone, *(entry[0] for entry in new))]
        if old:
            is_old = entries.c.item == sa.bindparam("old")
            db.execute(entries.delete().where(entries.c.conversation == pk, is_old), old)
        for item, stamp, at, words in new:
            row = {"conversation": pk, "item": item, "stamp": stamp, "at": at}
            entry = db.execute(entries.insert().returning(entries.c.id), row).scalar_one()
            self._database.add_words(db, entry, words)


def lock_of(owner: str) -> Lock:
    """The owner's, since a conversation and its copy have items in common."""
    return ("index", owner)


def _of(owner: str | None) -> sql.Where:
    return sa.true() if owner is None else c.scope == owner


def _key(row: Any) -> Key:
    return Key(ConversationPartition(row.chat_id, row.scope), row.conversation_id)
