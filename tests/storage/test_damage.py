"""What is damaged in the store is named, and the rest opens."""

import asyncio
import sqlite3
from contextlib import closing

import pytest
from chatlas import AssistantTurn, Turn, UserTurn
from shinychat.types import ConversationPartition

from subagents.history._snapshot import first_record
from subagents.storage import StoreError

from ..support.records import Visit, saved_with
from ..support.stores import query
from ..support.waiting import eventually

WHERE = ConversationPartition("chat", "me")


@pytest.fixture
def store_url(sqlite_url):
    return sqlite_url


@pytest.fixture
def values():
    return saved_with(1, 2, 3, value="x" * 2_000)


async def put(store, conversation_id, values=None):
    record = first_record(conversation_id, UserTurn(f"Title {conversation_id}"))
    for turn in (UserTurn("the-question"), AssistantTurn("the-answer")):
        record.append_linear([turn.model_dump(mode="json")])
    record.values = values or {}
    await store.put(WHERE, record)


def change_part(url, old, new):
    changed = f"CAST(replace(CAST(data AS TEXT), '{old}', '{new}') AS BLOB)"
    query(url, f"UPDATE subagents_parts SET data = {changed}")


@pytest.mark.parametrize("title", ["not json", "7", "null"])
async def test_one_damaged_title_leaves_the_list_whole(store, store_url, title):
    await put(store, "c1")
    await put(store, "c2")
    query(store_url, f"UPDATE subagents_conversations SET title = '{title}' WHERE pk = 1")
    titles = {meta.id: meta.title for meta in await store.list(WHERE)}
    assert ("damaged" in titles["c1"], titles["c2"]) == (True, "Title c2")
    assert (await store.get(WHERE, "c1")).title == "Title c1"


async def test_an_altered_record_is_set_aside(store, store_url, values):
    await put(store, "c1", values)
    change_part(store_url, "did task 2", "did task 9")
    visit = Visit((await store.get(WHERE, "c1")).values)
    assert (visit.tasks(), "1 damaged part" in visit.saved.status().problem) == ([1, 3], True)


@pytest.mark.parametrize("new", ["the-altered", 'the-altered"}{'])
async def test_an_altered_message_says_so(store, store_url, new):
    await put(store, "c1")
    change_part(store_url, "the-answer", new)
    question, answer = map(Turn.model_validate, (await store.get(WHERE, "c1")).path_turns())
    assert (question.text, answer.role) == ("the-question", "assistant")
    assert all(words in answer.text for words in ("damaged in the store", "the-altered"))


async def test_with_its_outline_damaged_a_conversation_is_left_as_it_is(store, store_url):
    await put(store, "c1")
    change_part(store_url, "Title", "Other")
    with pytest.raises(StoreError, match="damaged"):
        await store.get(WHERE, "c1")


async def test_deleting_while_another_process_reads_works_and_wipes_afterwards(store, tmp_path):
    await put(store, "c1")
    with closing(sqlite3.connect(tmp_path / "store.db", isolation_level=None)) as other:
        other.execute("BEGIN")
        other.execute("SELECT * FROM subagents_parts").fetchall()
        await asyncio.wait_for(store.delete(WHERE, "c1"), 8)  # The tab's own bound.
        assert await store.list(WHERE) == []
    files = list(tmp_path.glob("store.db*"))
    await eventually(lambda: not any(b"the-answer" in file.read_bytes() for file in files))
