import asyncio
import gc
import weakref

import pytest
from chatlas import UserTurn
from shinychat.types import ConversationPartition

from subagents import CodeAgent, DelegationDisclosure, DisclosureError, LeadAgent
from subagents.agents._lead import dispatcher_of
from subagents.agents._live_work import LiveWork
from subagents.conversations import _registry, _stored
from subagents.conversations._place import Place
from subagents.conversations._registry import registry
from subagents.history._history import tab_of
from subagents.history._shinychat import named_store
from subagents.history._snapshot import first_record, with_unsaved_turns
from subagents.records._text import map_text
from subagents.testing import ScriptedChat, delegate

from ..support.records import OPEN, Visit, saved_with
from ..support.waiting import eventually

WHERE = ConversationPartition("chat", "owner")


class SlowStore(type(named_store("memory"))):
    def __init__(self):
        super().__init__()
        self.writing, self.may_finish = asyncio.Event(), asyncio.Event()

    async def put(self, partition, record):
        self.writing.set()
        await self.may_finish.wait()
        await super().put(partition, record)


def opened(store, where=WHERE, conversation_id="c1"):
    return registry.open(Place(store, where), conversation_id, LiveWork())


async def test_a_conversation_has_one_writer_for_as_long_as_anyone_has_it_open(store):
    first, second = opened(store), opened(store)
    others = [
        opened(store, conversation_id="c2"),
        opened(store, ConversationPartition("chat", "other")),
        opened(named_store("memory")),
    ]
    assert first.saver.writer is second.saver.writer
    assert all(other.saver.writer is not first.saver.writer for other in others)

    writer = weakref.ref(first.saver.writer)
    del first
    assert writer() is not None
    del second
    gc.collect()
    assert writer() is None


async def test_a_write_lands_though_its_tab_has_gone_and_the_next_tab_reads_it():
    store = SlowStore()
    opened(store).save(first_record("c1", UserTurn("Title")), [], by=None)
    await store.writing.wait()
    gc.collect()
    later = opened(store)
    loading = asyncio.create_task(later.load())
    store.may_finish.set()
    assert (await loading, later.record.title) == (True, "Title")


class Tab:
    def attempted(self):
        pass


async def left_at_work(store, conversation_id, where=WHERE):
    """A reply whose subagent never ends, in a conversation whose tab has closed."""
    started = asyncio.Event()

    async def wait(task: str) -> None:
        """Waits."""
        started.set()
        await asyncio.Event().wait()

    lead = LeadAgent(ScriptedChat({"Go": [delegate("wait", "x")]}), subagents=[CodeAgent(wait)])
    lead.conversation_id = conversation_id
    dispatcher, tab = dispatcher_of(lead), Tab()
    place = Place(store, where)
    conversation = registry.share(place, conversation_id, dispatcher.work, with_unsaved_turns)
    conversation.attach(tab)
    reply = dispatcher.start_reply(UserTurn("Go"), None, {}, None)
    conversation.save(first_record(conversation_id, UserTurn("Go")), reply.asked, by=tab)
    await started.wait()
    conversation.detach(tab)
    return conversation


async def last_words(conversation):
    await eventually(lambda: not conversation.is_busy)
    found = await conversation.place.store.get(conversation.place.partition, conversation.id)
    return found.path_turns()[-1]["contents"][-1]["text"]


async def test_work_with_no_tab_has_a_limit_of_time(store, monkeypatch):
    monkeypatch.setattr(_stored, "MAX_SECONDS_WITHOUT_TAB", 0.01)
    conversation = await left_at_work(store, "c1")
    assert "No tab had this conversation open" in await last_words(conversation)
    (delegation,) = conversation.delegations()
    assert delegation.status == "interrupted"

    gone = weakref.ref(conversation)
    del conversation, delegation
    await eventually(lambda: gc.collect() >= 0 and gone() is None)


async def test_work_with_no_tab_has_a_limit_of_count_for_each_owner(store, monkeypatch):
    monkeypatch.setattr(_registry, "MAX_WITHOUT_TAB", 2)
    mine = [await left_at_work(store, f"c{number}") for number in range(3)]
    theirs = await left_at_work(store, "c9", ConversationPartition("chat", "other"))
    assert [each.work.is_idle for each in (*mine, theirs)] == [False, False, True, False]
    assert "can go on with no tab" in await last_words(mine[2])
    await registry.shut_down()
    assert "was interrupted" in await last_words(theirs)


async def test_each_way_of_reading_passes_the_policy():
    values = await asyncio.to_thread(saved_with, 1)

    def hide(record, requester):
        return map_text(record, lambda text: text.replace("task", "X"))

    visit = Visit(values, policy=DelegationDisclosure(OPEN.authorize, hide))
    reader = tab_of(visit.saved).reader()
    (key,) = reader.ids
    found = [
        await reader.read_one(key),
        *reader.pick(key).read().records,
        *reader.pick(key, transcript=False).read().records,
        *reader.read_saved(transcript=True, delegation_id=None).records,
        *(await reader.read_all(transcripts=True)).records,
    ]
    assert [record.task for record in found] == ["X 1"] * 5
    assert "task 1" not in repr(reader.pick(key))

    visit.lead.delegation_disclosure = DelegationDisclosure()
    assert not tab_of(visit.saved).still_allows(reader)
    refused = tab_of(visit.saved).reader()
    assert (list(refused.ids), await refused.read_one(key)) == ([], None)
    assert (await refused.read_all(transcripts=True)).records == []
    with pytest.raises(DisclosureError):
        refused.read_saved(transcript=False, delegation_id=None)
