"""Stopping and steering one delegation."""

import asyncio

import pytest

from subagents import LeadAgent, Subagent, current_agent

from ..support.model_server import Call, delegate, echo, text_of
from ..support.waiting import eventually


def look_up() -> str:
    """Finds a value."""
    return "found"


@pytest.fixture
def lead(client):
    worker = Subagent("worker", "Works.", tools=[look_up])
    return LeadAgent(client, subagents=[worker, Subagent("boss", "Leads.", subagents=[worker])])


async def held(lead, gate):
    """Starts "Work.", and returns when its model has reached the gate."""
    work = asyncio.create_task(lead.delegate("worker", "Work."))
    await asyncio.to_thread(gate.wait)
    return work, lead.get_delegations()[0].delegation_id


def steering(record):
    return [(e.text, e.steering) for e in record.transcript if getattr(e, "steering", None)]


async def test_stopping_one_delegation_ends_its_subtree_and_nothing_else(lead, model):
    deep, beside = model.gate(), model.gate()
    model.script = {
        "Go": [[delegate("boss", "Lead."), delegate("worker", "Beside.")], echo],
        "Lead.": [["Half done. ", delegate("worker", "Deep.")]],
        "Deep.": [[deep]],
        "Beside.": [[beside, "fine"]],
    }
    reply = asyncio.create_task(lead.chat_async("Go", echo="none"))
    await eventually(lambda: deep.reached.is_set() and beside.reached.is_set())
    await asyncio.to_thread(lead.stop, lead.get_delegations()[0].delegation_id)
    statuses = {record.task: record.outcome.status for record in lead.get_delegations()}
    assert statuses == {"Lead.": "cancelled", "Deep.": "cancelled", "Beside.": "running"}
    beside.open()
    assert (await reply).content == (
        "Status: cancelled\nError: Stopped on request.\nIncomplete answer:\nHalf done. "
        " | Status: completed\nAnswer:\nfine"
    )


async def test_stop_with_no_id_ends_everything(lead, model):
    gate = model.gate()
    model.script["Work."] = [[gate]]
    work, _ = await held(lead, gate)
    lead.stop()
    assert (await work).outcome.status == "cancelled"


async def test_a_message_goes_with_the_next_request_and_is_in_the_transcript(lead, model):
    gate = model.gate()
    model.script["Work."] = [[gate, Call("look_up", {})], "Done."]
    work, delegation_id = await held(lead, gate)
    lead.steer(delegation_id, "Never mind.")
    assert lead.clear_steering(delegation_id) == ["Never mind."]
    lead.steer(delegation_id, "Be brief.")
    lead.steer(delegation_id, "In French.")
    gate.open()
    record = await work
    *_, result, message = model.requests[1]["messages"]
    assert (result["role"], text_of(message)) == ("tool", "Be brief.\n\nIn French.")
    assert [entry.kind for entry in record.transcript] == ["message", "tool_call", *["message"] * 3]
    assert steering(record) == [("Be brief.", "delivered"), ("In French.", "delivered")]


async def test_a_message_sent_during_the_final_answer_earns_another_request(lead, model):
    gate = model.gate()
    model.script = {"Work.": [[gate, "Hello."]], "In French.": "Bonjour."}
    work, delegation_id = await held(lead, gate)
    lead.steer(delegation_id, "In French.")
    gate.open()
    record = await work
    assert [entry.text for entry in record.transcript][1:] == ["Hello.", "In French.", "Bonjour."]
    assert record.outcome.answer == "Bonjour."


async def test_the_queue_is_bounded_and_what_was_never_delivered_says_so(lead, model):
    gate = model.gate()
    model.script["Work."] = [[gate]]
    work, delegation_id = await held(lead, gate)
    for wrong in (" ", None, "x" * 10_001):
        with pytest.raises(ValueError, match="1 to 10,000 characters"):
            lead.steer(delegation_id, wrong)
    for _ in range(20):
        lead.steer(delegation_id, "Hurry.")
    with pytest.raises(ValueError, match="already waiting"):
        lead.steer(delegation_id, "Hurry.")
    lead.stop(delegation_id)
    assert steering(await work) == [("Hurry.", "undelivered")] * 20
    with pytest.raises(ValueError, match="already ended"):
        lead.steer(delegation_id, "Hurry.")
    with pytest.raises(ValueError, match="no delegation 'nope'"):
        lead.stop("nope")


def test_a_sync_tool_can_steer_from_its_thread(client, model):
    def nudge() -> str:
        """Steers its own agent."""
        lead.steer(current_agent().delegation_id, "Wrap up.")
        return "ok"

    model.script["Work."] = [Call("nudge", {}), "Done."]
    lead = LeadAgent(client, subagents=[Subagent("worker", "Works.", tools=[nudge])])
    assert steering(lead.delegate_sync("worker", "Work.")) == [("Wrap up.", "delivered")]
