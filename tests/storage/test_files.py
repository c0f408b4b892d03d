"""A conversation's files, on each engine."""

import asyncio
import hashlib
import random

import pytest
from shinychat.types import ConversationPartition

from subagents._stores import tables_of
from subagents.conversations import _file_keeping
from subagents.conversations._file_keeping import InTables
from subagents.conversations._place import Place
from subagents.files import Artifact, LocalFiles
from subagents.storage import StoreError

from ..support.stores import MINE, conversation, query

DATA = random.Random(1).randbytes(2_500_000)
HASH = hashlib.sha256(DATA).hexdigest()
ROOMY = (10, 10**9)


@pytest.fixture
def store_url(either_url):
    return either_url


@pytest.fixture
def given(tmp_path):
    (tmp_path / "given").write_bytes(DATA)
    return tmp_path / "given"


async def test_a_file_is_stored_once_and_only_in_its_conversation(store, store_url, given):
    files, target = tables_of(store).files, given.with_name("target")
    assert await files.put(MINE, "c1", HASH, given, ROOMY) == "gone"
    for name in ("c1", "c2"):
        await store.put(MINE, conversation(name))
    puts = (files.put(MINE, "c1", HASH, given, ROOMY) for _ in range(3))
    assert await asyncio.gather(*puts) == ["stored"] * 3
    assert query(store_url, "SELECT sum(length(data)) FROM subagents_file_parts") == [(len(DATA),)]
    assert not await files.get(MINE, "c2", HASH, target)
    assert not await files.get(ConversationPartition("chat", "other"), "c1", HASH, target)
    sizes = {meta.id: meta.size_bytes for meta in await store.list(MINE)}
    assert sizes["c1"] - sizes["c2"] == len(DATA)

    await tables_of(store).put_copy(MINE, conversation("copy"), "c1")
    await store.delete(MINE, "c1")
    assert await files.get(MINE, "copy", HASH, target)
    assert target.read_bytes() == DATA


@pytest.mark.parametrize(
    ("digest", "most", "outcome"),
    [(HASH, (0, 10**9), "full"), (HASH, (10, len(DATA) - 1), "full"), ("0" * 64, ROOMY, "changed")],
)
async def test_a_refused_file_leaves_nothing(store, store_url, given, digest, most, outcome):
    await store.put(MINE, conversation())
    assert await tables_of(store).files.put(MINE, "c1", digest, given, most) == outcome
    assert query(store_url, "SELECT number FROM subagents_file_parts") == []


async def test_a_damaged_file_is_not_given_out(store, store_url, given):
    await store.put(MINE, conversation())
    await tables_of(store).files.put(MINE, "c1", HASH, given, ROOMY)
    query(store_url, "DELETE FROM subagents_file_parts WHERE number = 1")
    with pytest.raises(StoreError, match="damaged"):
        await tables_of(store).files.get(MINE, "c1", HASH, given)


async def test_a_file_waits_for_a_store_that_is_away(store, store_url, monkeypatch):
    monkeypatch.setattr(_file_keeping, "RETRY_SECONDS", (0, 0))
    await store.put(MINE, conversation())
    renames = ["subagents_files RENAME TO away", "away RENAME TO subagents_files"]

    async def at_each_try():
        query(store_url, f"ALTER TABLE {renames.pop(0)}")
        return "c1"

    local = LocalFiles()
    keeping = InTables(tables_of(store).files, Place(store, MINE), at_each_try)
    kept = await keeping.keep(local.add_artifact(Artifact("a.bin", DATA)), local, None, None)
    assert (kept.stored, renames) == (True, [])
