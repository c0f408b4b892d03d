"""Conversations to store, and a way to look at a store's tables."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from shinychat.types import ConversationPartition, ConversationRecord

from subagents._stores import tables_of

MINE = ConversationPartition("chat", "me")
ODD = "\x00\u2028\x85😀\\u0000\ud800\ufdd00000'; DROP TABLE x; --"


def conversation(name="c1", minute=0, **values):
    when = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=minute)
    record = ConversationRecord(
        id=name, title=name, created_at=when, updated_at=when, values=values
    )
    record.append_linear([{"role": "user", "contents": [{"text": f"in {name}"}]}])
    return record


@contextmanager
def connected(url):
    url = url.replace("postgresql:", "postgresql+psycopg:")
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as db:
        yield db


def query(url, statement):
    with connected(url) as db:
        result = db.exec_driver_sql(statement)
        return [tuple(row) for row in result] if result.returns_rows else None


@contextmanager
def statements_of(store):
    """Each statement that the store sends meanwhile, with its parameters."""
    sent = []

    def note(_db, _cursor, statement, parameters, *_):
        sent.append((statement, parameters))

    def note_commit(_db):
        sent.append(("COMMIT", None))

    listeners = {"before_cursor_execute": note, "commit": note_commit}
    for event, listener in listeners.items():
        sa.event.listen(tables_of(store).database.engine, event, listener)
    yield sent
    for event, listener in listeners.items():
        sa.event.remove(tables_of(store).database.engine, event, listener)


def bytes_in(parameters):
    """The size of the text and binary values that were sent with statements."""
    if isinstance(parameters, dict):
        parameters = list(parameters.values())
    if isinstance(parameters, list | tuple):
        return sum(map(bytes_in, parameters))
    value = getattr(parameters, "obj", parameters)  # Each driver wraps bytes.
    return len(value) if isinstance(value, str | bytes) else 0
