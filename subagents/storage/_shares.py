"""Read-only links to conversations. They go with their conversation."""

from typing import Any

import sqlalchemy as sa
from shinychat.types import ConversationPartition

from . import _conversations as sql
from ._conversations import Key, c
from ._database import Database
from ._schema import conversations, shares

Terms = dict[str, Any]


class Shares:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(
        self, partition: ConversationPartition, conv_id: str, id: str, terms: Terms
    ) -> bool:
        """False if there is no such conversation."""
        key = Key(partition, conv_id)

        def work(db: sa.Connection) -> bool:
            stored = sql.head(db, key)
            if stored:
                db.execute(shares.insert().values(id=id, conversation=stored.pk, terms=terms))
            return stored is not None

        return await self._database.run(work, lock=key.lock)

    async def get(self, id: str) -> tuple[ConversationPartition, str, Terms] | None:
        query = sa.select(c.chat_id, c.scope, c.conversation_id, shares.c.terms)
        query = query.join_from(shares, conversations).where(shares.c.id == id)
        row = await self._database.run(lambda db: db.execute(query).first())
        if row is None:
            return None
        return ConversationPartition(row.chat_id, row.scope), row.conversation_id, row.terms

    async def of(self, partition: ConversationPartition, conv_id: str) -> dict[str, Terms]:
        query = sa.select(shares.c.id, shares.c.terms).join(conversations)
        query = query.where(Key(partition, conv_id).where)
        return await self._database.run(lambda db: {r.id: r.terms for r in db.execute(query)})

    async def remove(self, partition: ConversationPartition, conv_id: str, id: str) -> None:
        key = Key(partition, conv_id)
        is_its_own = shares.c.conversation.in_(sa.select(c.pk).where(key.where))
        statement = shares.delete().where(shares.c.id == id, is_its_own)
        await self._database.run(lambda db: db.execute(statement).close(), lock=key.lock)
