import asyncio
import datetime
import json
import math

import pandas as pd
import pytest
from chatlas import ContentToolResult
from chatlas.types import ContentImageInline
from htmltools import HTMLDependency, tags
from shinychat.types import ToolResultDisplay

from subagents import DelegationDisclosure, LeadAgent, Subagent, subagent_chat_history
from subagents.testing import ScriptedChat, call

from ..support.model_server import Call, delegate
from ..support.records import OPEN, Visit, saved_with


def size(values):
    return len(values["subagents"].encode())


def test_records_come_back_equal_and_nothing_runs_again():
    first = Visit()
    records = first.delegate(1, 2)
    values = {"mine": 1}
    assert first.saved.on_save(values) is values
    assert set(values) == {"mine", "subagents"}

    second = Visit(json.loads(json.dumps(values)))
    assert second.saved.restored() == records
    assert second.saved.conversation_id() == second.saved.status().conversation_id == "c1"
    assert (second.counts(), second.saved.status().problem) == ((2, 0, 0, 0), None)
    assert (second.runs, second.model.requests, second.lead.get_delegations()) == (0, [], [])


def test_with_nothing_saved_there_is_nothing_to_restore():
    for visit in (Visit(), Visit(conversation=None)):
        assert (visit.save(), visit.saved.restored()) == ({}, None)
        assert visit.counts() == (0, 0, 0, 0)


def test_three_visits_keep_all_records_in_order_and_none_twice():
    values = None
    for numbers in ([1, 2], [3], [4, 5]):
        visit = Visit(values)
        visit.delegate(*numbers)
        visit.save()
        values = visit.save()
    assert Visit(values).tasks() == [1, 2, 3, 4, 5]


def test_each_conversation_holds_only_its_own():
    visit = Visit()
    visit.delegate(1)
    first = visit.save()
    visit.lead.set_turns([])
    assert (visit.saved.conversation_id(), visit.saved.restored(), visit.save()) == (None, None, {})

    visit.lead.conversation_id = "c2"
    assert visit.saved.restored() is None
    visit.delegate(2)
    assert Visit(visit.save(), conversation="c2").tasks() == [2]

    visit.lead.conversation_id = "c1"
    visit.saved.on_restore(first)
    assert (visit.tasks(), visit.save()) == ([1], first)


def test_the_conversation_id_can_come_from_the_app():
    visit = Visit(saved_with(1), conversation=None, conversation_id=lambda: "c1")
    visit.delegate(2)
    visit.save()
    assert visit.tasks() == [1, 2]


def test_an_id_set_after_the_restore_loses_nothing():
    values = saved_with(1)
    visit = Visit(values, conversation=None)
    assert visit.save() == values
    visit.lead.conversation_id = "c1"
    assert (visit.save(), visit.tasks()) == (values, [1])


def test_as_the_cap_falls_transcripts_shorten_then_go_then_the_oldest_outcomes_go():
    source = Visit()
    source.delegate(*range(6), value="é" * 3_000)
    stages = []
    for cap in [*range(50_000, 5_000, -997), *range(5_000, 1_024, -101), 1_024]:
        saved = subagent_chat_history(lead=source.lead, requester=lambda: "a", max_bytes=cap)
        values = saved.on_save({})
        assert size(values) <= cap
        visit = Visit(values)
        kept, _, without, left_out = visit.counts()
        marks = [record.retention.transcript for record in visit.saved.restored()]
        assert visit.tasks() == list(range(left_out, 6))
        assert (kept + left_out, without) == (6, marks.count("omitted"))
        assert marks == sorted(marks, key=["omitted", "shortened", "included"].index)
        assert not left_out or without == kept
        stages.append("left out" if left_out else marks[0])
    assert list(dict.fromkeys(stages)) == ["included", "shortened", "omitted", "left out"]


def test_a_full_cap_makes_room_for_new_work():
    values = saved_with(*range(5), value="x" * 4_000, max_bytes=20_000)
    visit = Visit(values, max_bytes=size(values))
    (new,) = visit.delegate(9, value="y" * 4_000)
    assert size(visit.save()) <= size(values)
    assert (visit.saved.restored()[-1], visit.counts()[0]) == (new, 6)


def test_a_lowered_cap_changes_nothing_until_something_is_added():
    values = saved_with(1, 2, 3, value="x" * 4_000)
    visit = Visit(values, max_bytes=1_024)
    assert all(record.retention.transcript == "included" for record in visit.saved.restored())
    assert visit.save()["subagents"] is values["subagents"]


def test_the_disclosures_cap_bounds_reads_and_new_records_but_not_stored_ones():
    values = saved_with(1, 2, 3, value="x" * 4_000)
    policy = DelegationDisclosure(OPEN.authorize, max_bytes=6_000)
    visit = Visit(values, policy=policy)
    oldest, _, newest = visit.saved.restored()
    assert oldest.retention.transcript != "included" == newest.retention.transcript
    (alone,) = visit.saved.restored(delegation_id=oldest.delegation_id)
    assert alone.transcript[1].result == "x" * 4_000
    assert visit.saved.restored(delegation_id="unknown") == []
    assert visit.save() == values

    visit.delegate(4, value="x" * 40_000)
    marks = [record.retention.transcript for record in Visit(visit.save()).saved.restored()]
    assert marks == ["included", "included", "included", "shortened"]


def test_without_transcripts_each_record_says_whether_it_has_one():
    def drop_first(record, requester):
        return record.model_copy(update={"transcript": ()}) if record.task == "task 1" else record

    values = saved_with(1, 2, policy=DelegationDisclosure(OPEN.authorize, drop_first))
    visit = Visit(values)
    found = [(r.retention.transcript, r.transcript) for r in visit.saved.restored(transcript=False)]
    assert found == [("omitted", ()), ("not_requested", ())]
    assert visit.counts() == (2, 0, 1, 0)


async def test_a_running_delegation_is_counted_as_running_then_as_saved():
    started, finish = asyncio.Event(), asyncio.Event()

    async def wait() -> str:
        """Waits."""
        started.set()
        await finish.wait()
        return "ok"

    lead = LeadAgent(
        ScriptedChat({"task 1": [call("wait"), "Done."]}),
        subagents=[Subagent("worker", "Works.", tools=[wait])],
        delegation_disclosure=OPEN,
        delegation_scope={"owner": "a"},
    )
    lead.conversation_id = "c1"
    saved = subagent_chat_history(lead=lead, requester=lambda: "a")
    work = asyncio.create_task(lead.delegate("worker", "task 1"))
    await started.wait()
    midway = saved.on_save({})
    assert (saved.status().saved, saved.status().running) == (0, 1)

    other_tabs = Visit(midway)
    (stub,) = other_tabs.saved.restored()
    assert (stub.outcome.status, stub.usage.requests, stub.transcript) == ("interrupted", 1, ())
    assert (other_tabs.counts(), other_tabs.save()) == ((1, 0, 1, 0), midway)

    finish.set()
    record = await work
    saved.on_save({})
    assert (saved.status().saved, saved.status().running, saved.restored()) == (1, 0, [record])


def test_what_was_left_out_is_counted_once_over_later_visits():
    values = saved_with(*range(5), max_bytes=1_024)
    left_out = Visit(values).counts()[3]
    assert left_out > 0
    for number in (7, 8):
        visit = Visit(values)
        visit.delegate(number)
        visit.save()
        values = visit.save()
        assert visit.counts()[3] == left_out


def test_a_damaged_line_is_carried_and_the_rest_open():
    text = saved_with(1, 2, 3)["subagents"].replace('"task":"task 2"', '"task":MARKER', 1)
    visit = Visit({"subagents": text})
    assert (visit.tasks(), visit.save()["subagents"]) == ([1, 3], text)
    assert "1 damaged part" in visit.saved.status().problem
    for number in (4, 5):
        visit.delegate(number)
        visit = Visit(visit.save())
    assert visit.tasks() == [1, 3, 4, 5]
    assert json.loads(visit.save()["subagents"])["delegations"][0] == text.split("\n")[2][1:]


def test_text_that_is_not_json_is_carried_and_new_work_is_saved_beside_it():
    visit = Visit({"subagents": "not {json"})
    assert (visit.saved.restored(), visit.save()) == (None, {"subagents": "not {json"})
    visit.delegate(1)
    again = Visit(visit.save())
    assert (again.tasks(), "not {json" in again.save()["subagents"]) == ([1], True)
    assert "damaged" in again.saved.status().problem


def test_a_newer_format_is_written_back_as_it_was():
    values = {"subagents": saved_with(1)["subagents"].replace('"version":1', '"version":2')}
    visit = Visit(values)
    visit.delegate(2)
    assert (visit.save(), visit.saved.restored()) == (values, None)
    assert "newer release (format 2)" in visit.saved.status().problem
    assert "New subagents were not saved" in visit.saved.status().problem


@pytest.mark.parametrize("other", [{"scope": {"owner": "b"}}, {"conversation": "c2"}])
def test_another_scopes_records_are_kept_and_not_shown(other):
    values = saved_with(1)
    visit = Visit(values, **other)
    assert (visit.saved.restored(), visit.save()) == (None, values)
    assert "another scope or conversation" in visit.saved.status().problem
    visit.delegate(2)
    both = visit.save()
    assert (Visit(both, **other).tasks(), Visit(both).tasks()) == ([2], [1])


def test_when_what_is_carried_fills_the_cap_it_is_kept_and_nothing_is_added():
    values = {"subagents": "x" * 2_000}
    visit = Visit(values, max_bytes=1_024)
    visit.delegate(1)
    assert visit.save() == values
    assert "fills max_bytes" in visit.saved.status().problem


def test_the_callbacks_never_raise_and_keep_the_last_good_text():
    values = saved_with(1)
    ids = ["c1"]
    visit = Visit(values, conversation_id=lambda: ids[0])
    visit.delegate(2)
    ids.clear()
    assert visit.save() == values
    ids.append("c1")
    assert "IndexError" in visit.saved.status().problem
    visit.save()
    assert (visit.tasks(), visit.saved.status().problem) == ([1, 2], None)
    for odd in (None, {"subagents": 7}, {"subagents": object()}):
        visit.saved.on_restore(odd)
        assert visit.saved.restored() is None


def holds_itself():
    value = ["loop"]
    value.append(value)
    return value


class Unprintable:
    def __str__(self):
        raise ValueError


TAG = tags.b("bold", HTMLDependency("dep", "1", source={"subdir": "."}, script={"src": "a.js"}))


@pytest.mark.parametrize(
    ("make", "shown"),
    [
        (lambda: math.nan, "nan"),
        (lambda: b"\xff\x00", r"\xff\x00"),
        (lambda: datetime.datetime(2026, 1, 2), "2026-01-02"),
        (lambda: {7}, "{7}"),
        (lambda: 10**30, "1" + "0" * 30),
        (lambda: pd.DataFrame({"n": [1]}), '[{"n":1}]'),
        (lambda: TAG, "<b>bold</b>"),
        (holds_itself, "['loop', [...]]"),
        (Unprintable, "<Unprintable>"),
        (lambda: "a\ud800b", "a\ufffdb"),
        (lambda: "\x00\u2028\x85😀\\u0000", "\x00\u2028\x85😀\\u0000"),
    ],
)
def test_whatever_a_tool_returns_is_saved_readably(make, shown):
    (record,) = Visit(saved_with(1, value=make())).saved.restored()
    assert record.outcome.status == "completed"
    assert shown in record.transcript[1].result


def test_images_and_cards_are_saved():
    image = ContentImageInline(image_content_type="image/png", data="AAAA")
    display = ToolResultDisplay(title="Plot", html=TAG, open=True)
    value = ContentToolResult(value=image, extra={"display": display, "other": object()})
    step = Visit(saved_with(1, value=value)).saved.restored()[0].transcript[1]
    assert (step.files[0].media_type, step.files[0].data) == ("image/png", "AAAA")
    assert (step.card.title, step.card.html, step.card.open) == ("Plot", "<b>bold</b>", True)


def history_of(client, *tools):
    worker = Subagent("worker", "Works.", tools=tools)
    scope = {"owner": "the-owner"}
    lead = LeadAgent(client, subagents=[worker], delegation_disclosure=OPEN, delegation_scope=scope)
    lead.conversation_id = "the-conversation"
    return lead, subagent_chat_history(lead=lead, requester=lambda: "a")


def test_twice_the_chunks_take_no_more_than_twice_the_room(client, model):
    sizes = []
    for chunks in (2_000, 4_000):
        model.script["Write."] = [[f"w{n % 10} " for n in range(chunks)]]
        lead, saved = history_of(client)
        lead.delegate_sync("worker", "Write.")
        sizes.append(size(saved.on_save({})))
    assert 1.8 * sizes[0] < sizes[1] <= 2 * sizes[0]


def test_the_leads_model_never_gets_a_transcript_before_or_after_a_restore(client, model):
    def look_up() -> str:
        """Looks something up."""
        return "the-step"

    model.script = {
        "Go": [delegate("worker", "Find it."), "Found."],
        "Find it.": [["the-musing", Call("look_up", {})], "the-answer"],
        "And?": "That is all.",
    }
    lead, saved = history_of(client, look_up)
    lead.chat("Go", echo="none")
    values = saved.on_save({})
    assert "the-step" in values["subagents"]

    later, restored = history_of(client, look_up)
    later.set_turns([type(t).model_validate(t.model_dump(mode="json")) for t in lead.get_turns()])
    restored.on_restore(values)
    later.chat("And?", echo="none")
    assert "the-answer" in json.dumps(model.asked("And?"))
    sent = json.dumps(model.asked("Go") + model.asked("And?"))
    delegation_id = restored.restored()[0].delegation_id
    for private in ("the-step", "the-musing", "the-owner", "the-conversation", delegation_id):
        assert private not in sent


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"lead": ScriptedChat({})}, "lead must be a LeadAgent"),
        ({"chat": "chat"}, "chat must be a shinychat Chat"),
        ({"requester": "a"}, "requester must be a function of no arguments"),
        ({"requester": lambda session: "a"}, "requester must be a function of no arguments"),
        ({"conversation_id": "c1"}, "conversation_id must be a function"),
        ({"max_bytes": 1_023}, "at least 1024"),
        ({"max_bytes": math.inf}, "whole number"),
        ({"max_bytes": True}, "whole number"),
        ({"save_disclosure": print}, "must be a DelegationDisclosure"),
    ],
)
def test_wrong_arguments_fail_at_once(wrong, message):
    with pytest.raises((TypeError, ValueError), match=message):
        subagent_chat_history(**{"lead": Visit().lead, "requester": lambda: "a", **wrong})


def test_a_read_under_another_id_discards_nothing():
    values = saved_with(1)
    visit = Visit(values)
    visit.lead.conversation_id = "c2"
    assert (visit.saved.restored(), visit.counts()) == (None, (0, 0, 0, 0))
    visit.lead.conversation_id = "c1"
    assert visit.save() == values


def test_a_capped_read_without_transcripts_does_not_call_them_dropped():
    capped = DelegationDisclosure(OPEN.authorize, max_bytes=1500)
    found = Visit(saved_with(*range(6)), policy=capped).saved.restored(transcript=False)
    assert {record.retention.transcript for record in found} == {"not_requested"}
