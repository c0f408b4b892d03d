"""The statements on conversations and their large results. Each runs inside a transaction."""

import json
import secrets
from collections.abc import Generator
from contextlib import closing, suppress
from datetime import UTC, datetime
from itertools import islice
from typing import Any, NamedTuple

import sqlalchemy as sa
from shinychat.types import ConversationMeta, ConversationPartition, ConversationRecord

from . import _parts
from ._database import Lock, StoreError
from ._schema import conversations, file_parts, files, parts, results

Listed = list[tuple[ConversationPartition, ConversationMeta]]
Where = sa.ColumnElement[bool]

DAMAGED_TITLE = "(Its title is damaged in the store)"

c = conversations.c
# As text, so that one title that is not JSON does not spoil a list.
_TITLE = sa.cast(c.title, sa.Text).label("title")

# Every save runs these, and to build one costs more than to run it.
_HEAD = sa.select(c.pk, c.revision, c.root).where(
    *(column == sa.bindparam(column.name) for column in (c.chat_id, c.scope, c.conversation_id))
)
_UPDATE = conversations.update().where(c.pk == sa.bindparam("stored"))
_DROP_PART = parts.delete().where(
    parts.c.conversation == sa.bindparam("stored"), parts.c.sha256 == sa.bindparam("digest")
)


class Key(NamedTuple):
    partition: ConversationPartition
    id: str

    @property
    def where(self) -> Where:
        return sa.and_(within(self.partition), c.conversation_id == self.id)

    @property
    def lock(self) -> Lock:
        return ("conversation", self.partition.chat_id, self.partition.scope, self.id)


class Head(NamedTuple):
    pk: int
    revision: str
    root: str


def within(partition: ConversationPartition) -> Where:
    return sa.and_(c.chat_id == partition.chat_id, c.scope == partition.scope)


def listed(db: sa.Connection, where: Where) -> Listed:
    columns = [column for column in c if column is not c.title]
    query = sa.select(*columns, _TITLE).where(where)
    of_files = sa.select(sa.func.sum(files.c.size)).where(files.c.conversation == c.pk)
    query = query.add_columns(of_files.scalar_subquery().label("file_bytes"))
    query = query.order_by(c.created_at.desc(), c.pk.desc())
    return [
        (
            ConversationPartition(row.chat_id, row.scope),
            ConversationMeta(
                id=row.conversation_id,
                title=title_in(row.title),
                created_at=utc(row.created_at),
                updated_at=utc(row.updated_at),
                size_bytes=row.size_bytes + int(row.file_bytes or 0),
            ),
        )
        for row in db.execute(query)
    ]


def latest(db: sa.Connection, partition: ConversationPartition, words: str, count: int) -> Listed:
    """By last activity, of those whose title holds `words` in any case."""
    query = sa.select(c.pk, _TITLE).where(within(partition))
    query = query.order_by(c.updated_at.desc(), c.pk.desc()).limit(None if words else count)
    with db.execute(query) as rows:
        # Here and not in SQL, whose engines know the cases of different letters.
        found = (row.pk for row in rows if words.lower() in title_in(row.title).lower())
        keys = list(islice(found, count))
    return listed(db, c.pk.in_(keys))


def total_size(db: sa.Connection, partition: ConversationPartition) -> int:
    own = sa.select(sa.func.sum(c.size_bytes))
    of_files = sa.select(sa.func.sum(files.c.size)).join(conversations)
    return sum(int(db.scalar(query.where(within(partition))) or 0) for query in (own, of_files))


def head(db: sa.Connection, key: Key) -> Head | None:
    chat_id, scope = key.partition.chat_id, key.partition.scope
    row = db.execute(_HEAD, {"chat_id": chat_id, "scope": scope, "conversation_id": key.id}).first()
    return Head(*row) if row else None


def read(db: sa.Connection, stored: Head) -> ConversationRecord:
    try:
        with closing(blobs(db, parts, stored.pk)) as found:
            return _parts.join(stored.root, dict(found))
    except (KeyError, ValueError):
        raise StoreError("The conversation is damaged in the store, and was left as is.") from None


def write(
    db: sa.Connection,
    key: Key,
    stored: Head | None,
    record: ConversationRecord,
    split: _parts.Parts,
    earlier: _parts.Parts | None = None,
) -> Head:
    """`earlier` is the split of the `stored` revision, if the caller still has it."""
    # Random, not counted: a conversation deleted and made again must not repeat a revision.
    revision = secrets.token_hex(16)
    fields: dict[str, Any] = {
        "revision": revision,
        "title": record.title,
        "created_at": utc(record.created_at),
        "updated_at": utc(record.updated_at),
        "size_bytes": sum(split.sizes.values()),
        "root": split.root,
    }
    if stored:
        pk = stored.pk
        db.execute(_UPDATE, fields | {"stored": pk})
    else:
        chat_id, scope = key.partition.chat_id, key.partition.scope
        fields.update(chat_id=chat_id, scope=scope, conversation_id=key.id)
        pk = db.execute(conversations.insert().values(fields).returning(c.pk)).scalar_one()
    there = earlier.sizes.keys() if earlier else _digests(db, parts, pk)
    new = {h: source() for h, source in split.sources.items() if h not in there}
    _insert(db, parts, pk, new)
    unused = there - split.sizes.keys()
    if unused:
        db.execute(_DROP_PART, [{"stored": pk, "digest": digest} for digest in unused])
    return Head(pk, revision, split.root)


def blobs(db: sa.Connection, table: sa.Table, pk: int) -> Generator[tuple[str, bytes], None, None]:
    query = sa.select(table.c.sha256, table.c.data).where(table.c.conversation == pk)
    with db.execute(query) as rows:
        yield from ((row.sha256, row.data) for row in rows)


def add_results(db: sa.Connection, pk: int, given: dict[str, bytes]) -> None:
    new = given.keys() - _digests(db, results, pk)
    _insert(db, results, pk, {digest: given[digest] for digest in new})


def result(db: sa.Connection, key: Key, sha256: str) -> str | None:
    if not (sha256.isascii() and sha256.isalnum()):
        return None
    query = sa.select(results.c.data).join(conversations)
    data = db.scalar(query.where(key.where, results.c.sha256 == sha256))
    return None if data is None else _parts.to_text(data)


def copy_results(db: sa.Connection, original: Key, pk: int) -> None:
    """And its files."""
    for table in (results, files, file_parts):
        _, *others = table.c
        rows = sa.select(sa.literal(pk), *others).join_from(table, conversations)
        db.execute(table.insert().from_select(list(table.c), rows.where(original.where)))


def utc(moment: datetime) -> datetime:
    """SQLite keeps no zone, so times go in as UTC and come out as UTC."""
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def title_in(stored: str) -> str:
    with suppress(ValueError, TypeError):
        title = json.loads(stored)
        if isinstance(title, str):
            return title
    return DAMAGED_TITLE


def _digests(db: sa.Connection, table: sa.Table, pk: int) -> set[str]:
    return set(db.scalars(sa.select(table.c.sha256).where(table.c.conversation == pk)))


def _insert(db: sa.Connection, table: sa.Table, pk: int, data: dict[str, bytes]) -> None:
    rows = [{"conversation": pk, "sha256": h, "data": part} for h, part in data.items()]
    if rows:
        db.execute(table.insert(), rows)
