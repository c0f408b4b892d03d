"""What an operator does to a whole store. All of it blocks."""

import tempfile
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple

import sqlalchemy as sa
from shinychat.types import ConversationRecord

from . import _conversations as sql, _parts
from ._conversations import Key, Listed
from ._database import Database
from ._files import get_file, put_file, sizes_of
from ._schema import conversations, credentials, jobs, memories, results, spending
from ._tables import Notes

Copied = Literal["new", "same", "differs", "replaced"]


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
    columns = (conversations.c.scope, memories.c.owner, spending.c.owner, credentials.c.owner)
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
    database: Database, owner: str, agent: str, notes: Notes, **options: bool
) -> Copied:
    return _write_row(database, memories, (owner, agent, notes), **options)


def all_credentials(database: Database) -> list[tuple[str, str, dict[str, str]]]:
    """Each as (owner, service, data)."""
    query = sa.select(credentials)
    return database.transact(lambda db: [(r.owner, r.service, r.data) for r in db.execute(query)])


def write_credentials(
    database: Database, owner: str, service: str, data: dict[str, str], **options: bool
) -> Copied:
    return _write_row(database, credentials, (owner, service, data), **options)


def delete_credentials(database: Database, owner: str, service: str) -> bool:
    key = (credentials.c.owner == owner, credentials.c.service == service)
    statement = credentials.delete().where(*key)
    return database.transact(lambda db: db.execute(statement).rowcount > 0, lock=("owner", owner))


def delete_conversation(database: Database, key: Key, *, before: datetime | None = None) -> bool:
    """False if it is gone already, or has changed since `before`."""
    statement = conversations.delete().where(key.where, _older(before))
    return database.transact(lambda db: db.execute(statement).rowcount > 0, lock=key.lock)


def forget_owner(database: Database, owner: str) -> None:
    """Delete what is kept about an owner outside their conversations."""

    def work(db: sa.Connection) -> None:
        for table in (memories, spending, credentials):
            db.execute(table.delete().where(table.c.owner == owner))

    database.transact(work, lock=("owner", owner))


def _write_row(
    database: Database,
    table: sa.Table,
    row: tuple[str, str, object],
    *,
    overwrite: bool,
    dry_run: bool = False,
) -> Copied:
    """For a table of an owner, a name and a value."""
    owner, name, value = table.c
    key = sa.and_(owner == row[0], name == row[1])

    def work(db: sa.Connection) -> Copied:
        copied = _compared(db.scalar(sa.select(value).where(key)), row[2], overwrite)
        if not dry_run and copied in ("new", "replaced"):
            db.execute(table.delete().where(key))
            db.execute(table.insert().values(row))
        return copied

    return database.transact(work, lock=("owner", row[0]))


def _older(before: datetime | None) -> sql.Where:
    return sa.true() if before is None else conversations.c.updated_at < sql.utc(before)


def _compared(stored: object, given: object, overwrite: bool) -> Copied:
    if stored is None:
        return "new"
    if stored == given:
        return "same"
    return "replaced" if overwrite else "differs"
