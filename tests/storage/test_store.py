import asyncio
import sqlite3
import stat
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from shinychat.types import ConversationPartition, ConversationRecord

from storage import StoreError, open_store
from storage._schema import metadata

MINE = ConversationPartition("chat", "me")


def conversation(name="c1", minute=0, **values):
    when = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=minute)
    record = ConversationRecord(
        id=name, title=name, created_at=when, updated_at=when, values=values
    )
    record.append_linear([{"role": "user", "contents": [{"text": f"in {name}"}]}])
    return record


def query(tmp_path, statement):
    with closing(sqlite3.connect(tmp_path / "store.db")) as db, db:
        return db.execute(statement).fetchall()


async def test_a_conversation_comes_back_equal_after_reopening(store, tmp_path):
    odd = "\x00\u2028\x85😀\\u0000\ud800'; DROP TABLE x; --"
    record = conversation(long=f"{odd}\n\n" * 500, short=odd, nested={"n": [10**30, None, 1.5]})
    record.title = odd
    await store.put(MINE, record)
    with closing(open_store(f"sqlite:///{tmp_path / 'store.db'}")) as again:
        assert await again.get(MINE, "c1") == record
        (meta,) = await again.list(MINE)
    assert meta == record.meta(size_bytes=meta.size_bytes)
    assert meta.size_bytes > 0


async def test_the_list_is_newest_first_and_partitions_are_apart(store):
    for name, minute in (("b", 2), ("a", 1), ("c", 3)):
        await store.put(MINE, conversation(name, minute))
    await store.put_result(MINE, "a", "hash", "text")
    for other in (ConversationPartition("chat", "you"), ConversationPartition("other", "me")):
        assert (await store.list(other), await store.get(other, "a")) == ([], None)
        assert await store.get_result(other, "a", "hash") is None
        await store.delete(other, "a")
    assert [meta.id for meta in await store.list(MINE)] == ["c", "b", "a"]


async def test_a_save_writes_only_new_lines_and_drops_unused_ones(store, tmp_path):
    lines = [f"{n}" * 5_000 for n in range(5)]
    await store.put(MINE, conversation(text="\n".join(lines[:4])))
    query(tmp_path, "CREATE TABLE written (size)")
    query(
        tmp_path,
        "CREATE TRIGGER t AFTER INSERT ON subagents_parts "
        "BEGIN INSERT INTO written VALUES (length(new.data)); END",
    )
    await store.put(MINE, conversation(text="\n".join(lines[1:])))
    assert 5_000 < query(tmp_path, "SELECT sum(size) FROM written")[0][0] < 7_000
    assert query(tmp_path, "SELECT count(*) FROM subagents_parts WHERE length(data) = 5000") == [
        (4,)
    ]


async def test_of_many_writes_on_one_revision_exactly_one_wins(store):
    revision = await store.put_if_revision(MINE, conversation(), None)
    assert await store.put_if_revision(MINE, conversation(), None) is None
    writes = [store.put_if_revision(MINE, conversation(n=n), revision) for n in range(12)]
    ((winner, new),) = [
        (n, found) for n, found in enumerate(await asyncio.gather(*writes)) if found
    ]
    stored, current = await store.get_with_revision(MINE, "c1")
    assert (stored.values, current) == ({"n": winner}, new)
    await store.delete(MINE, "c1")
    assert await store.put_if_revision(MINE, conversation(), new) is None


async def test_delete_leaves_no_trace_in_the_files(store, tmp_path):
    await store.put(MINE, conversation(text="the-marker"))
    assert await store.put_result(MINE, "c1", "hash", "the-marker" * 9_000)
    await store.delete(MINE, "c1")
    assert not await store.put_result(MINE, "c1", "hash", "the-marker")
    assert all(b"the-marker" not in path.read_bytes() for path in list(tmp_path.iterdir()))


async def test_a_waiting_write_does_not_block_the_loop_or_readers(store, tmp_path):
    with closing(sqlite3.connect(tmp_path / "store.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        write = asyncio.create_task(store.put(MINE, conversation()))
        assert (await store.list(MINE), write.done()) == ([], False)
    await write
    assert len(await store.list(MINE)) == 1


def test_the_migrations_build_the_schema_in_a_private_file(store, tmp_path):
    engine = sa.create_engine(f"sqlite:///{tmp_path / 'store.db'}", poolclass=sa.NullPool)
    with engine.connect() as db:
        context = MigrationContext.configure(db, opts={"version_table": "subagents_schema"})
        assert compare_metadata(context, metadata) == []
    assert stat.S_IMODE((tmp_path / "store.db").stat().st_mode) == 0o600


def test_a_newer_schema_is_refused_untouched(store, tmp_path):
    query(tmp_path, "UPDATE subagents_schema SET version_num = '9999'")
    with pytest.raises(StoreError, match="newer release"):
        open_store(f"sqlite:///{tmp_path / 'store.db'}")
    assert query(tmp_path, "SELECT * FROM subagents_schema") == [("9999",)]


def test_any_path_will_do(tmp_path):
    path = tmp_path / "new folder" / "50% é?#.db"
    open_store(f"sqlite:///{path}").close()
    assert path.stat().st_size > 0


def test_what_cannot_be_a_store_is_refused_with_the_cause(tmp_path):
    (tmp_path / "notes").write_text("These are not a database. " * 50)
    for url, cause in {
        f"sqlite:///{tmp_path}/notes": "not a database",
        f"sqlite:///{tmp_path}/notes/a.db": "Cannot create",
        f"sqlite:///{tmp_path}": "unable to open",
        "mysql://app:hunter2@127.0.0.1/a": "must be a SQLite file",
        "chats.db": "sqlite:///path",
    }.items():
        with pytest.raises(StoreError, match=cause) as refusal:
            open_store(url)
        assert "hunter2" not in str(refusal.value)
