"""Background jobs: what each has done so far, and what people have sent it.

A job runs in stretches, and rests in between. Each stretch is claimed once, and only the latest
may write, so a process that was frozen and replaced can change nothing.
"""

import time
from collections.abc import Collection
from functools import partial
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa
from shinychat.types import ConversationPartition

from . import _conversations as sql
from ._conversations import Key
from ._database import Database, StoreError
from ._engine import Engine
from ._leases import Leases
from ._schema import conversations, jobs

State = Literal["working", "asking", "parked", "unhosted"]
Message = dict[str, Any]  # It has an "id".

MAX_INBOX = 100
# The process that starts or wakes a job has its owner's tab, so it gets to run it first.
FIRST_CLAIM_SECONDS = 5
MAX_REST_SECONDS = 14 * 24 * 3_600

_DUE = ("working", "asking")
_EXPIRED: Message = {"id": "expired", "kind": "expire"}

j, c = jobs.c, conversations.c


class JobRow(NamedTuple):
    id: str
    partition: ConversationPartition
    conversation_id: str
    state: State
    stretch: int
    version: int
    inbox: list[Message]
    progress: bytes


class Jobs:
    def __init__(self, database: Database, leases: Leases) -> None:
        self._database = database
        self._ours: dict[str, float] = {}  # when this process last started or woke each
        self.engine = Engine(database, leases, self._due)

    async def add(
        self, partition: ConversationPartition, conv_id: str, id: str, progress: bytes, most: int
    ) -> bool:
        """False if its owner has the `most` already."""
        owners = sa.select(sa.func.count()).select_from(jobs.join(conversations))

        def work(db: sa.Connection) -> bool:
            stored = sql.head(db, Key(partition, conv_id))
            if stored is None:
                raise StoreError("The conversation is not in the store.")
            if (db.scalar(owners.where(c.scope == partition.scope)) or 0) >= most:
                return False
            row = {"id": id, "conversation": stored.pk, "state": "working", "progress": progress}
            counts = {"stretch": 1, "claimed": 0, "version": 0, "changed_at": self._database.clock}
            db.execute(jobs.insert().values(**row, **counts, inbox=[]))
            return True

        self._ours[id] = time.monotonic()
        was_added = await self._database.run(work, lock=("owner", partition.scope))
        self.engine.wake()
        return was_added

    async def claim(self, id: str, stretch: int) -> JobRow | None:
        """None if that stretch is over. If it had been claimed, it is, and the next is due."""
        is_due = sa.and_(j.id == id, j.stretch == stretch, j.state.in_(_DUE))

        def work(db: sa.Connection) -> JobRow | None:
            claim = jobs.update().where(is_due, j.claimed < stretch).values(claimed=stretch)
            if db.execute(claim).rowcount:
                return _row(db, id)
            db.execute(jobs.update().where(is_due).values(stretch=stretch + 1))
            return None

        self._ours[id] = time.monotonic()
        row = await self._database.run(work, lock=("job", id))
        if row is None:
            self.engine.wake()
        return row

    async def write(
        self, id: str, stretch: int, progress: bytes, state: State, handled: Collection[str]
    ) -> list[Message] | None:
        """Returns what is left in its inbox, or None if the job is no longer this stretch's.

        It does not come to rest while there is something left.
        """

        def work(db: sa.Connection) -> list[Message] | None:
            inbox = _inbox(db, id, stretch)
            if inbox is not None:
                inbox = [message for message in inbox if message["id"] not in handled]
                now = "asking" if state == "parked" and inbox else state
                self._change(db, id, progress=progress, inbox=inbox, state=now)
            return inbox

        return await self._database.run(work, lock=("job", id))

    async def inbox(self, id: str, stretch: int) -> list[Message] | None:
        return await self._database.run(lambda db: _inbox(db, id, stretch))

    async def send(self, id: str, message: Message) -> bool:
        """One that rests starts again. False if it has ended."""
        self._ours[id] = time.monotonic()
        was_sent = await self._database.run(
            lambda db: self._send(db, id, message), lock=("job", id)
        )
        self.engine.wake()
        return was_sent

    async def start_unhosted(self, partition: ConversationPartition) -> None:
        ids = sa.select(j.id).join(conversations).where(sql.within(partition))
        unhosted = ids.where(j.state == "unhosted")
        for id in await self._database.run(lambda db: db.scalars(unhosted).all()):
            await self.send(id, {"id": "host", "kind": "wake"})

    async def remove(self, id: str) -> None:
        statement = jobs.delete().where(j.id == id)
        await self._database.run(lambda db: db.execute(statement).close(), lock=("job", id))

    async def get(self, id: str) -> JobRow | None:
        return await self._database.run(lambda db: _row(db, id))

    async def versions(self, partition: ConversationPartition, conv_id: str) -> dict[str, int]:
        """Of one conversation's jobs, by id."""
        query = sa.select(j.id, j.version).join(conversations).where(Key(partition, conv_id).where)
        return await self._database.run(lambda db: {r.id: r.version for r in db.execute(query)})

    async def states(self, partition: ConversationPartition) -> list[tuple[str, State]]:
        """Of one owner's jobs, each with its conversation's id."""
        query = sa.select(c.conversation_id, j.state).join_from(jobs, conversations)
        rows = await self._database.run(
            lambda db: db.execute(query.where(sql.within(partition))).all()
        )
        return [(row.conversation_id, row.state) for row in rows]

    def _due(self) -> set[tuple[str, int]]:
        """Those that have rested for too long are started too, to be ended."""
        rested = self._database.clock - j.changed_at
        too_long = sa.select(j.id).where(j.state != "working", rested > MAX_REST_SECONDS)
        for id in self._database.transact(lambda db: db.scalars(too_long).all()):
            self._database.transact(partial(self._send, id=id, message=_EXPIRED), lock=("job", id))
        for id, since in list(self._ours.items()):
            if time.monotonic() - since > 2 * FIRST_CLAIM_SECONDS:
                del self._ours[id]
        may_take = sa.or_(j.id.in_(list(self._ours)), rested > FIRST_CLAIM_SECONDS)
        due = sa.select(j.id, j.stretch).where(j.state.in_(_DUE), may_take)
        return self._database.transact(lambda db: {(r.id, r.stretch) for r in db.execute(due)})

    def _send(self, db: sa.Connection, id: str, message: Message) -> bool:
        row = db.execute(sa.select(j.inbox, j.state, j.stretch).where(j.id == id)).first()
        if row is None:
            return False
        ends_it = message["kind"] in ("stop", "expire") and message.get("to", id) == id
        if ends_it:
            message = message | {"id": message["kind"]}  # So there is at most one of each.
        elif len(row.inbox) >= MAX_INBOX:
            raise StoreError(f"{MAX_INBOX} messages are already waiting for that job.")
        others = [each for each in row.inbox if each["id"] != message["id"]]
        # The first of two decisions on one call stands.
        inbox = row.inbox if len(others) < len(row.inbox) else [*others, message]
        started = {} if row.state in _DUE else {"state": "working", "stretch": row.stretch + 1}
        self._change(db, id, inbox=inbox, **started)
        return True

    def _change(self, db: sa.Connection, id: str, **values: object) -> None:
        stamp = {"version": j.version + 1, "changed_at": self._database.clock}
        db.execute(jobs.update().where(j.id == id).values(**values, **stamp))


def _inbox(db: sa.Connection, id: str, stretch: int) -> list[Message] | None:
    query = sa.select(j.inbox).where(j.id == id, j.stretch == stretch, j.state.in_(_DUE))
    found: list[Message] | None = db.scalar(query)
    return found


def _row(db: sa.Connection, id: str) -> JobRow | None:
    query = sa.select(jobs, c.chat_id, c.scope, c.conversation_id).join(conversations)
    row = db.execute(query.where(j.id == id)).first()
    if row is None:
        return None
    partition = ConversationPartition(row.chat_id, row.scope)
    return JobRow(
        id,
        partition,
        row.conversation_id,
        row.state,
        row.stretch,
        row.version,
        row.inbox,
        row.progress,
    )
