"""An owner's thumb and note on a reply or a delegation. They go with their conversation."""

from collections.abc import Mapping

import sqlalchemy as sa
from shinychat.types import ConversationPartition

from . import _conversations as sql
from ._conversations import Key
from ._database import Database
from ._schema import conversations, feedback


class Feedback:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def set(
        self,
        partition: ConversationPartition,
        conv_id: str,
        item: str,
        fields: Mapping[str, str] | None,
    ) -> bool:
        """None takes it back. False if there is no such conversation."""
        key = Key(partition, conv_id)

        def work(db: sa.Connection) -> bool:
            stored = sql.head(db, key)
            if stored is None:
                return False
            its_own = (feedback.c.conversation == stored.pk, feedback.c.item == item)
            db.execute(feedback.delete().where(*its_own))
            if fields:
                db.execute(feedback.insert().values(conversation=stored.pk, item=item, **fields))
            return True

        return await self._database.run(work, lock=key.lock)

    async def of(
        self, partition: ConversationPartition, conv_id: str
    ) -> list[tuple[str, str, str]]:
        """Each item, with its thumb and its note."""
        query = sa.select(feedback.c.item, feedback.c.thumb, feedback.c.note).join(conversations)
        query = query.where(Key(partition, conv_id).where)
        return await self._database.run(
            lambda db: [(r.item, r.thumb, r.note) for r in db.execute(query)]
        )
