"""The guard between tabs, on every kind of store."""

import asyncio
import sqlite3
from contextlib import aclosing, closing

import pytest
from chatlas import AssistantTurn, UserTurn
from shinychat.types import ConversationPartition, FileConversationStore

from subagents import CodeAgent, LeadAgent
from subagents._stores import tables_of
from subagents.agents._lead import dispatcher_of
from subagents.agents._live_work import LiveWork
from subagents.conversations._place import Place
from subagents.conversations._registry import registry
from subagents.history._shinychat import named_store
from subagents.history._snapshot import first_record, with_unsaved_turns
from subagents.storage import StoreError, open_store
from subagents.testing import ScriptedChat, delegate

from ..support.apps import records_in
from ..support.records import Visit, record, saved_with
from ..support.waiting import eventually

WHERE = ConversationPartition("chat", "owner")
SCOPE = {"chat_conversation_id": "c1"}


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
    """What a page does with a conversation of its own, as when replies do not keep running."""

    def __init__(self, store, work=None):
        self.conversation = registry.open(
            Place(store, WHERE), "c1", work or LiveWork(), with_unsaved_turns
        )
        self.conversation.attach(self)
        self.saver = self.conversation.saver
        self.events = []
        self.record = first_record("c1", UserTurn("Title"))

    def attempted(self):
        if self.saver.error and "failed" not in self.events:
            self.events.append("failed")

    def jobs_changed(self, problem):
        pass

    def rewritten(self):
        pass

    async def copied(self, old_id, copy):
        self.events.append("copied")

    def deleted(self):
        if "deleted" not in self.events:
            self.events.append("deleted")

    async def open(self):
        await self.conversation.load()
        self.record = self.conversation.record
        return self

    async def say(self, text):
        self.record.append_linear([UserTurn(text).model_dump(mode="json")])
        await self.save()
        return self

    async def add(self, number):
        self.conversation.records.archive.add(SCOPE, [record(number)], max_bytes=10**6)
        await self.save()

    async def save(self, *turns):
        self.conversation.save(self.record, turns, by=self)
        await self.saver.tried()


async def stored(store):
    """Through a conversation, which undoes what the file store needed escaped."""
    place = Place(store, WHERE)
    found = [registry.open(place, meta.id, LiveWork()) for meta in await store.list(WHERE)]
    for conversation in found:
        await conversation.load()
    return [conversation.record for conversation in found]


async def contents(store):
    return {
        r.title: [t["contents"][0]["text"] for t in r.path_turns()] for r in await stored(store)
    }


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
    found = await any_store.get(WHERE, copy.id)
    assert Visit(found.values, conversation=copy.id).tasks() == [1]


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
    await first.conversation.delete(by=first)
    for tab in (first, second, second):
        await tab.say("late")
    assert (await contents(any_store), first.events, second.events) == ({}, [], ["deleted"])


async def test_the_final_save_replaces_a_checkpoint(any_store):
    tab = Tab(any_store)
    for partial in ("Hal", "Half"):
        await tab.save(UserTurn("Q"), AssistantTurn(partial))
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
        await second.say("right")
        assert isinstance(second.saver.error, StoreError)
        assert list(await contents(store)) == ["Title"]
        db.execute("DROP TRIGGER t")
    await eventually(lambda: not second.saver.has_unsaved)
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
        second = (await Tab(any_store).open()).conversation
        assert lead.get_delegations()[0].delegation_id in second.leases
        assert second.is_answered_elsewhere
        first.conversation.leases, changed = await second.look_again(second.saver.revision)
        assert (first.conversation.is_answered_elsewhere, changed) == (False, None)

    await first.say("end")
    leases, (found, _) = await second.look_again(second.saver.revision)
    assert (len(found.path_turns()), leases) == (2, set())


async def test_a_stuck_write_holds_up_no_reader_and_still_lands(store, tmp_path):
    tab = await Tab(store).say("start")
    with closing(sqlite3.connect(tmp_path / "store.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        saying = asyncio.create_task(tab.say("late"))
        await eventually(lambda: tab.saver.is_writing)
        assert await contents(store) == {"Title": ["start"]}
    await saying
    assert await contents(store) == {"Title": ["start", "late"]}


@pytest.mark.parametrize("earlier", [[], ["start"]])
async def test_a_write_whose_answer_was_lost_makes_no_copy(store, monkeypatch, earlier):
    tab, tables = Tab(store), tables_of(store)
    for text in earlier:
        await tab.say(text)
    usual = tables.put_if_revision

    async def lose_the_answer(*arguments):
        monkeypatch.undo()
        await usual(*arguments)
        raise StoreError("The store cannot be reached.")

    monkeypatch.setattr(tables, "put_if_revision", lose_the_answer)
    await tab.say("in doubt")
    await tab.say("more")
    await eventually(lambda: not tab.saver.has_unsaved)
    assert await contents(store) == {"Title": [*earlier, "in doubt", "more"]}


async def test_records_that_others_add_are_merged_and_make_no_copy(any_store):
    talker = await Tab(any_store).say("start")
    adder = await Tab(any_store).open()
    await adder.add(1)
    await talker.add(2)
    await talker.say("more")
    await adder.add(3)  # It is behind by now.
    await talker.say("again")
    (found,) = await stored(any_store)
    assert [each.task for each in records_in(found)] == ["task 1", "task 2", "task 3"]
    assert await contents(any_store) == {"Title": ["start", "more", "again"]}
