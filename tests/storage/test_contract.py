"""What every store does. Each test runs on SQLite and on PostgreSQL."""

import asyncio
import hashlib
import json
import multiprocessing
import threading
from contextlib import closing

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from shinychat.types import ConversationPartition

from subagents._stores import tables_of
from subagents.runtime._threads import wait_for
from subagents.storage import StoreError, _parts, open_store
from subagents.storage._conversations import Key
from subagents.storage._schema import metadata

from ..support.stores import MINE, ODD, bytes_in, connected, conversation, query, statements_of
from ..support.waiting import eventually


async def test_a_conversation_comes_back_equal_after_reopening(store, store_url):
    record = conversation(long=f"{ODD}\n\n" * 500, short=ODD, nested={"n": [10**30, None, 1.5]})
    record.title = ODD
    await store.put(MINE, record)
    await tables_of(store).put_result(MINE, "c1", "hash", ODD)
    with closing(open_store(store_url)) as again:
        assert await again.get(MINE, "c1") == record
        assert await tables_of(again).get_result(MINE, "c1", "hash") == ODD
        (meta,) = await again.list(MINE)
    assert meta == record.meta(size_bytes=meta.size_bytes)
    assert meta.size_bytes > 0


async def test_any_text_can_be_a_name_and_names_only_itself(store):
    names = [ODD, "a\x00", "a\ufdd00000", "a", "A", "a ", "%"]
    for name in names:
        await store.put(ConversationPartition(name, name), conversation(name))
        await tables_of(store).change_notes(
            name, name, lambda notes, name=name: [*notes, {"text": name}]
        )
    for name in names:
        assert [meta.id for meta in await store.list(ConversationPartition(name, name))] == [name]
        assert await tables_of(store).get_notes(name) == {name: [{"text": name}]}
        assert await tables_of(store).get_result(MINE, name, name) is None


async def test_the_list_is_newest_first_and_partitions_are_apart(store):
    for name, minute in (("b", 2), ("a", 1), ("c", 3)):
        await store.put(MINE, conversation(name, minute))
    await tables_of(store).put_result(MINE, "a", "hash", "text")
    for other in (ConversationPartition("chat", "you"), ConversationPartition("other", "me")):
        assert (await store.list(other), await store.get(other, "a")) == ([], None)
        assert await tables_of(store).get_result(other, "a", "hash") is None
        assert await tables_of(store).get_revision(other, "a") is None
        await tables_of(store).put_copy(other, conversation("copy"), "a")
        assert await tables_of(store).get_result(other, "copy", "hash") is None
        await store.delete(other, "a")
    assert [meta.id for meta in await store.list(MINE)] == ["c", "b", "a"]


async def test_a_save_is_one_transaction_of_what_changed_and_a_list_reads_no_body(store, store_url):
    lines = [f"{n}" * 5_000 for n in range(5)]
    await store.put(MINE, conversation(text="\n".join(lines[:4])))
    with statements_of(store) as sent:
        await store.put(MINE, conversation(text="\n".join(lines[1:])))
    (rows,) = [rows for statement, rows in sent if "INSERT INTO subagents_parts" in statement]
    assert (len(rows), [statement for statement, _ in sent].count("COMMIT")) == (2, 1)
    assert query(store_url, "SELECT count(*) FROM subagents_parts WHERE length(data) = 5000") == [
        (4,)
    ]
    with statements_of(store) as sent:
        assert len(await store.list(MINE)) == 1
    assert not any("subagents_parts" in statement for statement, _ in sent)


@pytest.mark.parametrize("size", [17, 256, 1_000])
async def test_one_more_line_and_message_cost_little_however_many_there_are(store, size):
    record = conversation(text="\n".join(f"{n:300}" for n in range(size)))
    for number in range(size):
        record.append_linear([{"role": "user", "contents": [{"text": f"message {number}"}]}])
    await store.put(MINE, record)
    record.values["text"] += "\nnew"
    record.append_linear([{"role": "user", "contents": [{"text": "new"}]}])
    with statements_of(store) as sent:
        await store.put(MINE, record)
    (rows,) = [rows for statement, rows in sent if "INSERT INTO subagents_parts" in statement]
    assert 0 < bytes_in(rows) < 12_000
    assert await store.get(MINE, "c1") == record


async def test_a_write_on_a_revision_notices_any_changed_line(store, store_url):
    a, b, c = (letter * 5_000 for letter in "abc")
    revision = None
    for lines in ([a, b], [a, b, c], [a, b[:-1] + "é", c], [b, c], [c, b, ""], ["short"], [a, b]):
        record = conversation(text="\n".join(lines))
        revision = await tables_of(store).put_if_revision(MINE, record, revision)
        assert await store.get(MINE, "c1") == record
        kept = query(store_url, "SELECT count(*) FROM subagents_parts")
        assert kept == [(len(_parts.split(record).sizes),)]


async def test_of_many_writes_on_one_revision_exactly_one_wins(store, store_url):
    with closing(open_store(store_url)) as other:
        revision = None
        for _ in ("to create", "to change"):
            writes = [
                tables_of(either).put_if_revision(MINE, conversation(n=n), revision)
                for n, either in enumerate([store, other] * 6)
            ]
            results = await asyncio.gather(*writes)
            ((winner, revision),) = [(n, found) for n, found in enumerate(results) if found]
            stored, current = await tables_of(store).get_with_revision(MINE, "c1")
            assert (stored.values, current) == ({"n": winner}, revision)
    await store.delete(MINE, "c1")
    assert await tables_of(store).put_if_revision(MINE, conversation(), revision) is None


async def test_a_reader_never_sees_half_of_a_save(store):
    async def write():
        for n in range(60):
            await store.put(MINE, conversation(a=n, b=n))

    await store.put(MINE, conversation(a=0, b=0))
    writing = asyncio.create_task(write())
    while not writing.done():
        values = (await store.get(MINE, "c1")).values
        assert values["a"] == values["b"]
    await writing


async def test_notes_and_spending_from_two_stores_at_once_all_count(store, store_url):
    def one_more(spent):
        return spent._replace(replies=spent.replies + 1)

    with closing(open_store(store_url)) as other:
        both = [store, other] * 8
        await asyncio.gather(
            *(tables_of(s).change_notes("me", "a", lambda n: [*n, {}]) for s in both)
        )
        await asyncio.gather(*(tables_of(s).spend("me", "2026-01-02", one_more) for s in both))
    assert len((await tables_of(store).get_notes("me"))["a"]) == 16
    assert (
        await tables_of(store).spend("me", "2026-01-01", one_more)
    ).replies == 17  # a slow clock
    assert (await tables_of(store).spend("me", "2026-01-03", one_more)).replies == 1


async def test_delete_takes_the_large_results_and_a_copy_keeps_its_own(store, store_url):
    await store.put(MINE, conversation())
    assert await tables_of(store).put_result(MINE, "c1", "hash", "large")
    await tables_of(store).put_copy(MINE, conversation("c2"), "c1")
    await store.delete(MINE, "c1")
    assert not await tables_of(store).put_result(MINE, "c1", "hash", "large")
    assert await tables_of(store).get_result(MINE, "c2", "hash") == "large"
    await store.delete(MINE, "c2")
    for table in ("parts", "results"):
        assert query(store_url, f"SELECT count(*) FROM subagents_{table}") == [(0,)]


async def test_a_waiting_write_does_not_block_the_loop_or_readers(store):
    held, done = threading.Event(), threading.Event()
    lock = Key(MINE, "c1").lock
    holder = asyncio.create_task(
        tables_of(store).database.run(lambda _: held.set() or done.wait(), lock=lock)
    )
    await eventually(held.is_set)
    write = asyncio.create_task(store.put(MINE, conversation()))
    try:
        assert (await store.list(MINE), write.done()) == ([], False)
    finally:
        done.set()
    await asyncio.gather(holder, write)
    assert len(await store.list(MINE)) == 1


def test_the_migrations_build_the_schema(store, store_url):
    with connected(store_url) as db:
        options = {
            "version_table": "subagents_schema",
            # The engine's own text index, which no common description fits.
            "include_name": lambda name, *_: not str(name).startswith("subagents_words"),
        }
        context = MigrationContext.configure(db, opts=options)
        assert compare_metadata(context, metadata) == []


async def test_an_older_schema_is_migrated_with_its_data(store_url):
    config = Config()
    config.set_main_option("script_location", "subagents.storage:migrations")
    with connected(store_url) as config.attributes["connection"]:
        command.upgrade(config, "0002")
    query(store_url, "INSERT INTO subagents_memories VALUES ('me', 'a', '[{}]')")
    with closing(open_store(store_url)) as store:
        assert (await tables_of(store).get_notes("me"), await tables_of(store).get_leases()) == (
            {"a": [{}]},
            set(),
        )


def test_a_newer_schema_is_refused_untouched(store, store_url):
    query(store_url, "UPDATE subagents_schema SET version_num = '9999'")
    with pytest.raises(StoreError, match="newer release"):
        open_store(store_url)
    assert query(store_url, "SELECT * FROM subagents_schema") == [("9999",)]


def start_and_save(url, name, barrier):
    barrier.wait(60)
    with closing(open_store(url)) as store:
        wait_for(store.put(MINE, conversation(name)))


def test_several_processes_start_and_migrate_at_once(store_url):
    context = multiprocessing.get_context("forkserver")
    barrier = context.Barrier(6)
    processes = [
        context.Process(target=start_and_save, args=[store_url, name, barrier]) for name in "abcdef"
    ]
    for process in processes:
        process.start()
    for process in processes:
        process.join(90)
    assert [process.exitcode for process in processes] == [0] * 6
    assert query(store_url, "SELECT count(*) FROM subagents_conversations") == [(6,)]


def test_a_root_whose_nodes_are_a_plain_mapping_reads():
    split = _parts.split(record := conversation())
    parts = {digest: source() for digest, source in split.sources.items()}
    root = json.loads(parts[split.root])
    plain = json.dumps(root | {"nodes": dict(root["nodes"])}).encode()
    digest = hashlib.sha256(plain).hexdigest()
    assert _parts.join(digest, parts | {digest: plain}) == record


async def test_a_later_save_encodes_only_the_nodes_that_changed(store, monkeypatch):
    record, tables, encoded, dumps = conversation(), tables_of(store), [], json.dumps
    for number in range(40):
        record.append_linear([{"role": "user", "contents": [{"text": f"message {number}"}]}])
    revision = await tables.put_if_revision(MINE, record, None)
    record.nodes[record.current_leaf].ui = [{"role": "user", "content": "shown"}]
    record.append_linear([{"role": "user", "contents": [{"text": "the last"}]}])

    def noting(value, **options):
        encoded.append(dumps(value, **options))
        return encoded[-1]

    monkeypatch.setattr(json, "dumps", noting)
    assert await tables.put_if_revision(MINE, record, revision)
    assert sum("message " in text for text in encoded) == 1
    assert await store.get(MINE, record.id) == record
