"""What an operator does to a whole store. All of it blocks."""

import tempfile
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa
from shinychat.types import ConversationRecord

from . import _conversations as sql, _parts
from ._conversations import Key, Listed
from ._database import Database
from ._files import get_file, put_file, sizes_of
from ._index import lock_of
from ._schema import (
    access,
    conversations,
    credentials,
    feedback,
    jobs,
    memories,
    results,
    shares,
    spending,
    usage,
    usage_days,
)
from ._sign_ins import read_sign_in, write_sign_in
from ._tables import Notes
from ._usage import append_usage, sums_of

Copied = Literal["new", "same", "differs", "replaced"]

DELETED_OWNER = "(deleted)"
_FACTS_OF_USAGE = ("conversation_id", "day", "agent", "model")


class Whole(NamedTuple):
    """A conversation with its large results."""

    record: ConversationRecord
    results: dict[str, bytes]


def list_all(
    database: Database, owners: Sequence[str] | None = None, *, before: datetime | None = None
) -> Listed:
    """The conversations of every chat: of these owners or all, and last changed `before`."""
    whose = sa.true() if owners is None else conversations.c.scope.in_(owners)
    return database.transact(lambda db: sql.listed(db, sa.and_(whose, _older(before))))


def all_owners(database: Database) -> set[str]:
    tables = (memories, spending, credentials, usage, access)
    columns = [conversations.c.scope, *(table.c.owner for table in tables)]
    return database.transact(lambda db: set(db.scalars(sa.union(*map(sa.select, columns)))))


def with_jobs(database: Database) -> list[str]:
    """The ids of the conversations that have unfinished background jobs."""
    query = sa.select(conversations.c.conversation_id).join_from(jobs, conversations).distinct()
    return database.transact(lambda db: sorted(db.scalars(query)))


def read_whole(database: Database, key: Key) -> Whole | None:
    def work(db: sa.Connection) -> Whole | None:
        stored = sql.head(db, key)
        return stored and Whole(sql.read(db, stored), dict(sql.blobs(db, results, stored.pk)))

    return database.transact(work)


def write_whole(
    database: Database, key: Key, whole: Whole, *, overwrite: bool, dry_run: bool
) -> Copied:
    split = _parts.split(whole.record)

    def work(db: sa.Connection) -> Copied:
        stored = sql.head(db, key)
        copied = _compared(stored.root if stored else None, split.root, overwrite)
        if not dry_run and copied in ("new", "replaced"):
            stored = sql.write(db, key, stored, whole.record, split)
        if not dry_run and stored and copied != "differs":
            sql.add_results(db, stored.pk, whole.results)
        return copied

    return database.transact(work, lock=key.lock)


def copy_files(source: Database, key: Key, target: Database, new_key: Key) -> None:
    there = target.transact(lambda db: sizes_of(db, new_key))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "file")
        for sha256 in source.transact(lambda db: sizes_of(db, key)).keys() - there.keys():
            if get_file(source, key, sha256, path):
                put_file(target, new_key, sha256, path)


def all_notes(
    database: Database, owners: Sequence[str] | None = None
) -> list[tuple[str, str, Notes]]:
    """Each as (owner, agent, notes)."""
    query = sa.select(memories).where(sa.true() if owners is None else memories.c.owner.in_(owners))
    return database.transact(lambda db: [(r.owner, r.agent, r.notes) for r in db.execute(query)])


def write_notes(
    database: Database, owner: str, agent: str, notes: Notes, *, overwrite: bool, dry_run: bool
) -> Copied:
    key = sa.and_(memories.c.owner == owner, memories.c.agent == agent)

    def work(db: sa.Connection) -> Copied:
        copied = _compared(db.scalar(sa.select(memories.c.notes).where(key)), notes, overwrite)
        if not dry_run and copied in ("new", "replaced"):
            db.execute(memories.delete().where(key))
            db.execute(memories.insert().values((owner, agent, notes)))
        return copied

    return database.transact(work, lock=("owner", owner))


def copy_sign_in(
    source: Database, whose: str, service: str, target: Database, owner: str, **options: bool
) -> Copied:
    """Each store encrypts with its own key."""
    sign_in = read_sign_in(source, whose, service)
    copied = _compared(read_sign_in(target, owner, service), sign_in, options["overwrite"])
    if not options["dry_run"] and copied in ("new", "replaced"):
        write_sign_in(target, owner, service, sign_in)
    return copied


def copy_beside(source: Database, key: Key, target: Database, new_key: Key) -> None:
    """A conversation's feedback and shared links. What the target has is left alone."""

    def rows_of(db: sa.Connection, table: sa.Table, of: Key) -> list[dict[str, Any]]:
        query = sa.select(table).join(conversations).where(of.where)
        return list(map(dict, db.execute(query).mappings()))

    def copy(table: sa.Table, name: str) -> None:
        rows = source.transact(lambda db: rows_of(db, table, key))

        def work(db: sa.Connection) -> None:
            stored = sql.head(db, new_key)
            there = {row[name] for row in rows_of(db, table, new_key)}
            for row in rows:
                if stored and row[name] not in there:
                    db.execute(table.insert(), row | {"conversation": stored.pk})

        if rows:
            target.transact(work, lock=new_key.lock)

    copy(feedback, "item")
    copy(shares, "id")


def copy_logs(source: Database, whose: str, target: Database, owner: str) -> None:
    """One owner's usage and access log, as far as the target lacks them."""
    facts = [sa.func.min(usage.c[name]).label(name) for name in _FACTS_OF_USAGE]
    totals = (
        sa.select(usage.c.item, *facts, *sums_of(usage))
        .where(usage.c.owner == whose)
        .group_by("item")
    )
    looks = sa.select(access).where(access.c.owner == whose)
    used, looked = source.transact(
        lambda db: [list(map(dict, db.execute(query).mappings())) for query in (totals, looks)]
    )

    def work(db: sa.Connection) -> None:
        # The target may have a deleted owner's under their name.
        elsewhere = set(db.scalars(sa.select(usage.c.item))) if whose == DELETED_OWNER else ()
        append_usage(db, owner, [total for total in used if total["item"] not in elsewhere])
        for look in looked:
            if db.scalar(sa.select(access.c.id).where(access.c.id == look["id"])) is None:
                db.execute(access.insert(), look | {"owner": owner})

    target.transact(work, lock=lock_of(owner))


def delete_conversation(database: Database, key: Key, *, before: datetime | None = None) -> bool:
    """False if it is gone already, or has changed since `before`."""
    statement = conversations.delete().where(key.where, _older(before))
    return database.transact(lambda db: db.execute(statement).rowcount > 0, lock=key.lock)


def forget_owner(database: Database, owner: str) -> None:
    """Delete what is kept about an owner outside their conversations. Logs lose only the name."""

    def work(db: sa.Connection) -> None:
        for table in (memories, spending, credentials):
            db.execute(table.delete().where(table.c.owner == owner))
        for table in (usage, usage_days, access):
            db.execute(table.update().where(table.c.owner == owner).values(owner=DELETED_OWNER))

    database.transact(work, lock=("owner", owner))


def _older(before: datetime | None) -> sql.Where:
    return sa.true() if before is None else conversations.c.updated_at < sql.utc(before)


def _compared(stored: object, given: object, overwrite: bool) -> Copied:
    if stored is None:
        return "new"
    if stored == given:
        return "same"
    return "replaced" if overwrite else "differs"
