import asyncio
import gc
import weakref

import pytest
from chatlas import UserTurn
from shinychat.types import ConversationPartition

from subagents import DelegationDisclosure, DisclosureError
from subagents.agents._live_work import LiveWork
from subagents.conversations._registry import registry
from subagents.history._history import tab_of
from subagents.history._shinychat import named_store
from subagents.history._snapshot import first_record
from subagents.records._text import map_text

from ..support.records import OPEN, Visit, saved_with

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
    return registry.open(store, where, conversation_id, LiveWork())


def test_a_conversation_has_one_writer_for_as_long_as_anyone_has_it_open(store):
    first, second = opened(store), opened(store)
    others = [
        opened(store, conversation_id="c2"),
        opened(store, ConversationPartition("chat", "other")),
        opened(named_store("memory")),
    ]
    assert first._writer is second._writer
    assert all(other._writer is not first._writer for other in others)

    writer = weakref.ref(first._writer)
    del first
    assert writer() is not None
    del second
    assert writer() is None


async def test_a_write_lands_though_its_tab_has_gone_and_the_next_tab_reads_it():
    store = SlowStore()
    opened(store).write(first_record("c1", UserTurn("Title"))).cancel()
    await store.writing.wait()
    gc.collect()
    reading = opened(store).read()
    store.may_finish.set()
    assert (await reading).title == "Title"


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
