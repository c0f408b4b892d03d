"""The guard between tabs, on every kind of store."""

import asyncio
import sqlite3
from contextlib import aclosing, closing

import pytest
from chatlas import AssistantTurn, UserTurn
from shinychat.types import ConversationPartition, FileConversationStore

from storage import StoreError, open_store
from subagents import CodeAgent, LeadAgent
from subagents._stores import tables_of
from subagents.agents._lead import dispatcher_of
from subagents.agents._live_work import LiveWork
from subagents.conversations._writer import snapshot
from subagents.history import _store_timeout
from subagents.history._shinychat import named_store
from subagents.history._snapshot import first_record, with_unsaved_turns
from subagents.history._tab_store import TabStore
from subagents.testing import ScriptedChat, delegate

from ..support.records import Visit, saved_with

WHERE = ConversationPartition("chat", "owner")


@pytest.fixture(params=["sqlite", "postgres", "file", "memory"])
def any_store(request, tmp_path):
    if request.param in ("file", "memory"):
        yield FileConversationStore(tmp_path) if request.param == "file" else named_store("memory")
    else:
        with closing(open_store(request.getfixturevalue(f"{request.param}_url"))) as store:
            yield store


@pytest.fixture
def values():
    return saved_with(1, value="\x00\u2028\x85😀\\u0000")


class Tab:
    def __init__(self, store, work=None):
        self.store = TabStore(store, work or LiveWork(), self)
        self.events = []
        self.record = first_record("c1", UserTurn("Title"))

    def open_id(self):
        return self.record.id

    def as_it_stands(self, record):
        return snapshot(record)

    def put_failed(self):
        self.events.append("failed")

    def list_failed(self, error):
        self.events.append("not listed")

    def saved(self, conv_id):
        pass

    async def copied(self, old_id, copy):
        self.events.append("copied")

    def deleted(self):
        self.events.append("deleted")

    def removed(self, conv_id, title):
        self.events.append(f"removed {title}")

    async def open(self):
        self.record = await self.store.get(WHERE, "c1")
        return self

    async def say(self, text):
        self.record.append_linear([UserTurn(text).model_dump(mode="json")])
        await self.save()
        return self

    async def save(self):
        await self.store.put(WHERE, self.record)
        await self.store.list(WHERE)


async def contents(store):
    reader = Tab(store).store
    records = [await reader.get(WHERE, meta.id) for meta in await reader.list(WHERE)]
    return {r.title: [t["contents"][0]["text"] for t in r.path_turns()] for r in records}


async def test_awkward_text_comes_back_unchanged(any_store, values):
    text = "\x00 \u2028 \u2029 \x85 😀 \\u0000 \ufdd02028"
    tab = Tab(any_store)
    tab.record.values = values
    await tab.say(text)
    assert await contents(any_store) == {"Title": [text]}
    assert (await Tab(any_store).open()).record.values == values


async def test_a_conflict_becomes_a_copy_whose_records_open(any_store, values):
    first = Tab(any_store)
    first.record.values = values
    await first.say("start")
    second = await Tab(any_store).open()
    await first.say("left")
    await second.say("right")
    assert second.events == ["copied"]
    assert await contents(any_store) == {
        "Title": ["start", "left"],
        "Title (copy)": ["start", "right"],
    }
    (copy,) = (meta for meta in await any_store.list(WHERE) if meta.id != "c1")
    stored = await any_store.get(WHERE, copy.id)
    assert Visit(stored.values, conversation=copy.id).tasks() == [1]


async def test_a_stale_tab_may_look_and_rename_but_never_overwrites(any_store):
    first = await Tab(any_store).say("start")
    stale = await Tab(any_store).open()
    await first.say("more")
    await stale.save()
    stale.record.title = "Renamed"
    await stale.save()
    assert await contents(any_store) == {"Renamed": ["start", "more"]}

    await first.say("again")
    await first.say("and again")
    assert await contents(any_store) == {"Renamed": ["start", "more", "again", "and again"]}
    first.record.title = "Final"
    await first.save()
    await stale.save()
    assert list(await contents(any_store)) == ["Final"]
    assert first.events == stale.events == []


async def test_a_late_save_does_not_bring_back_a_deleted_conversation(any_store):
    first = await Tab(any_store).say("start")
    second = await Tab(any_store).open()
    await first.store.delete(WHERE, "c1")
    for tab in (first, second, second):
        await tab.say("late")
    assert (await contents(any_store), first.events) == ({}, ["removed Title", "deleted"])


async def test_the_final_save_replaces_a_checkpoint(any_store):
    tab = Tab(any_store)
    await tab.store.list(WHERE)
    for partial in ("Hal", "Half"):
        await tab.store.conversation("c1").write(
            with_unsaved_turns(tab.record, [UserTurn("Q"), AssistantTurn(partial)])
        )
        assert await contents(any_store) == {"Title": ["Q", partial]}
    for turn in (UserTurn("Q"), AssistantTurn("Whole")):
        tab.record.append_linear([turn.model_dump(mode="json")])
    await tab.save()
    assert (await contents(any_store), tab.events) == ({"Title": ["Q", "Whole"]}, [])


def test_a_snapshot_in_mid_edit_keeps_the_branch_in_view():
    record = first_record("c1", UserTurn("Q"))
    for text in ("Q", "A"):
        record.append_linear([UserTurn(text).model_dump(mode="json")])
    record.set_current_leaf(None)
    assert len(with_unsaved_turns(record, []).path_turns()) == 2


async def test_a_copy_is_stored_with_its_large_results_or_not_at_all(store, tmp_path):
    first = await Tab(store).say("start")
    second = await Tab(store).open()
    await tables_of(store).put_result(WHERE, "c1", "hash", "large")
    await first.say("left")
    with closing(sqlite3.connect(tmp_path / "store.db", isolation_level=None)) as db:
        db.execute(
            "CREATE TRIGGER t BEFORE INSERT ON subagents_results "
            "BEGIN SELECT RAISE(FAIL, 'full'); END"
        )
        with pytest.raises(StoreError):
            await second.say("right")
        assert list(await contents(store)) == ["Title"]
        db.execute("DROP TRIGGER t")
    await second.save()
    found = [
        await tables_of(store).get_result(WHERE, meta.id, "hash")
        for meta in await store.list(WHERE)
    ]
    assert found == ["large", "large"]


async def test_another_tab_sees_work_as_alive_until_its_outcome_is_stored(any_store):
    started = asyncio.Event()

    async def wait(task: str) -> None:
        """Waits."""
        started.set()
        await asyncio.Event().wait()

    lead = LeadAgent(ScriptedChat({"Go": [delegate("wait", "x")]}), subagents=[CodeAgent(wait)])
    lead.conversation_id = "c1"
    first = Tab(any_store, dispatcher_of(lead).work)
    async with aclosing(await lead.stream_async("Go")):
        await started.wait()
        await first.say("start")
        second = (await Tab(any_store).open()).store.conversation("c1")
        assert lead.get_delegations()[0].delegation_id in second.leases
        assert second.is_answered_elsewhere
        await first.open()
        assert not first.store.conversation("c1").is_answered_elsewhere
        assert await second.look_again(second.revision_read) is None

    await first.say("end")
    record, _ = await second.look_again(second.revision_read)
    assert (len(record.path_turns()), second.leases) == (2, set())


async def test_a_stuck_store_holds_a_tab_up_only_briefly_and_the_save_still_lands(
    store, tmp_path, monkeypatch
):
    tab = await Tab(store).say("start")
    monkeypatch.setattr(_store_timeout, "WAIT_SECONDS", 0.05)
    with closing(sqlite3.connect(tmp_path / "store.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(Exception, match="not answering"):
            await tab.say("late")
        monkeypatch.undo()
        assert [meta.title for meta in await tab.store.list(WHERE)] == ["Title"]
    assert tab.events == ["failed", "not listed"]
    await tab.store.close()
    assert await contents(store) == {"Title": ["start", "late"]}
