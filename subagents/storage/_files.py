"""A conversation's files, by hash. They move in short transactions, so that no save waits long."""

import hashlib
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Literal

import sqlalchemy as sa
from shinychat.types import ConversationPartition

from . import _conversations as sql
from ._conversations import Key
from ._database import Database, StoreError
from ._schema import conversations, file_parts, files

PART_BYTES = 1024**2
PAUSE_SECONDS = 0.002  # SQLite has no queue for its lock.

Put = Literal["stored", "full", "gone", "changed"]


class Files:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def put(
        self,
        partition: ConversationPartition,
        conv_id: str,
        sha256: str,
        path: Path,
        most: tuple[int, int],
    ) -> Put:
        """`most` is how many files the conversation may have, and how many bytes."""
        work = partial(put_file, self._database, Key(partition, conv_id), sha256, path, most)
        return await self._database.off_loop(work, is_long=True)

    async def get(
        self, partition: ConversationPartition, conv_id: str, sha256: str, target: Path
    ) -> bool:
        work = partial(get_file, self._database, Key(partition, conv_id), sha256, target)
        return await self._database.off_loop(work, is_long=True)


def put_file(
    database: Database, key: Key, sha256: str, path: Path, most: tuple[int, int] | None = None
) -> Put:
    """Its row in `files` comes last, and says that it is whole."""
    size = path.stat().st_size

    def obstacle(db: sa.Connection) -> Put | None:
        if sql.head(db, key) is None:
            return "gone"
        sizes = sizes_of(db, key)
        if sha256 in sizes:
            return "stored"
        is_full = most and (len(sizes) >= most[0] or sum(sizes.values()) + size > most[1])
        return "full" if is_full else None

    def add(db: sa.Connection, table: sa.Table, where: sql.Where, **row: object) -> Put | None:
        found, stored = obstacle(db), sql.head(db, key)
        if stored and not found:
            db.execute(table.delete().where(_of(table, stored.pk, sha256), where))
            db.execute(table.insert().values(conversation=stored.pk, sha256=sha256, **row))
        return found

    digest, found = hashlib.sha256(), None
    for number, data in enumerate(_parts_of(path)):
        digest.update(data)
        same = file_parts.c.number == number
        work = partial(add, table=file_parts, where=same, number=number, data=data)
        found = database.transact(work, lock=key.lock)
        if found:
            break
        time.sleep(PAUSE_SECONDS)
    if not found and digest.hexdigest() != sha256:
        found = "changed"
    finish = partial(add, table=files, where=sa.true(), size=size)
    found = found or database.transact(finish, lock=key.lock) or "stored"
    if found in ("full", "changed"):
        database.transact(partial(_drop_unfinished, key=key, sha256=sha256), lock=key.lock)
    return found


def get_file(database: Database, key: Key, sha256: str, target: Path) -> bool:
    """False if it is not there."""
    size = database.transact(lambda db: sizes_of(db, key)).get(sha256)
    if size is None:
        return False
    digest = hashlib.sha256()
    of_file = sa.and_(key.where, file_parts.c.sha256 == sha256)
    parts = sa.select(file_parts.c.data).join(conversations).where(of_file)
    with target.open("wb") as file:
        for number in range(-(-size // PART_BYTES)):
            query = parts.where(file_parts.c.number == number)
            data = database.transact(partial(sa.Connection.scalar, statement=query)) or b""
            digest.update(data)
            file.write(data)
    if digest.hexdigest() != sha256:
        raise StoreError("The file is damaged in the store.")
    return True


def sizes_of(db: sa.Connection, key: Key) -> dict[str, int]:
    query = sa.select(files.c.sha256, files.c.size).join(conversations).where(key.where)
    return {row.sha256: row.size for row in db.execute(query)}


def _drop_unfinished(db: sa.Connection, key: Key, sha256: str) -> None:
    stored = sql.head(db, key)
    if stored and sha256 not in sizes_of(db, key):
        db.execute(file_parts.delete().where(_of(file_parts, stored.pk, sha256)))


def _of(table: sa.Table, pk: int, sha256: str) -> sql.Where:
    return sa.and_(table.c.conversation == pk, table.c.sha256 == sha256)


def _parts_of(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, PART_BYTES), b"")
