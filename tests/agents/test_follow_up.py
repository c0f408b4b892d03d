import asyncio
import json

import pytest
from chatlas.types import ContentImageInline

from subagents import (
    CodeAgent,
    DelegationDisclosure,
    LeadAgent,
    Limits,
    Subagent,
    subagent_chat_history,
)
from subagents.teams import Team

from ..support.model_server import Call, Status, Thought, delegate, echo
from ..support.protocols import PROTOCOLS
from ..support.records import OPEN
from ..support.waiting import eventually


@pytest.fixture
def runs():
    return []


@pytest.fixture
def worker(runs):
    async def look_up(key: str) -> str:
        """Looks something up."""
        runs.append(key)
        if key == "forever":
            await asyncio.Event().wait()
        return f"found-{key}"

    return Subagent("worker", "Works.", tools=[look_up])


def visit(client, agents, values=None, policy=OPEN, **options):
    lead = LeadAgent(client, subagents=agents, delegation_disclosure=policy, **options)
    lead.conversation_id = "c1"
    saved = subagent_chat_history(lead=lead, requester=lambda: "a")
    saved.on_restore(values or {})
    return lead, saved


@pytest.mark.parametrize("api", PROTOCOLS)
async def test_a_restored_record_is_continued_through_each_api(model, worker, runs, api):
    calls = [Call("look_up", {"key": key}) for key in "ab"]
    model.script = {
        "2023?": [[Thought("Hm."), "Looking.", *calls], "It was 7."],
        "And 2024?": [Call("look_up", {"key": "c"}), "It was 8."],
        "And 2025?": "It is 9.",
    }
    client = model.client(api)
    lead, saved = visit(client, [worker])
    image = ContentImageInline(image_content_type="image/png", data="AAAA")
    first = await lead.delegate("worker", "2023?", attachments=[image])
    lead, saved = visit(client, [worker], saved.on_save({}))
    second = await lead.follow_up(first.delegation_id, "And 2024?")
    third = await lead.follow_up(second.delegation_id, "And 2025?")

    assert [each.continues for each in (second, third)] == [
        first.delegation_id,
        second.delegation_id,
    ]
    assert (third.outcome.answer, third.usage.requests, len(third.transcript)) == ("It is 9.", 1, 2)
    sent = json.dumps(model.requests[-1])
    assert all(text in sent for text in ("2023?", "AAAA", "found-b", "It was 7.", "found-c"))
    saved.on_save({})
    assert (saved.restored(), runs) == ([first, second, third], ["a", "b", "c"])


async def test_a_call_that_was_cut_off_is_not_made_again(model, client, worker, runs):
    model.script = {"Go.": [Call("look_up", {"key": "forever"})], "Well?": "I cannot tell."}
    lead, _ = visit(client, [worker])
    running = asyncio.create_task(lead.delegate("worker", "Go."))
    await eventually(lambda: runs)
    (stub,) = lead.get_delegations()
    with pytest.raises(ValueError, match="still at work"):
        await lead.follow_up(stub.delegation_id, "Well?")
    lead.stop()
    await running
    await lead.follow_up(stub.delegation_id, "Well?")
    assert ("outcome is unknown" in json.dumps(model.requests[-1]), runs) == (True, ["forever"])


async def test_one_that_failed_can_be_tried_again(model, client, worker):
    model.script = {"Go.": [Status(400)], "Try again.": "Done."}
    lead, _ = visit(client, [worker])
    failed = await lead.delegate("worker", "Go.")
    assert (await lead.follow_up(failed.delegation_id, "Try again.")).outcome.answer == "Done."


async def test_a_nested_agent_keeps_the_rules_and_limits_from_above(model, client, worker, runs):
    model.script = {
        "Manage.": [delegate("worker", "Work."), "Managed."],
        "Work.": "Worked.",
        "More.": [Call("look_up", {"key": "a"}), echo],
        "Loop.": [Call("no_such_tool", {})] * 9,
    }
    options = {"needs_approval": ["look_up"], "limits": Limits(max_requests=3)}
    lead, _ = visit(client, [Subagent("boss", "Manages.", subagents=[worker], **options)])
    await lead.delegate("boss", "Manage.")
    more = await lead.follow_up(lead.get_delegations()[1].delegation_id, "More.")
    assert ("not approved" in more.outcome.answer, runs) == (True, [])
    assert (await lead.follow_up(more.delegation_id, "Loop.")).usage.requests == 3


async def test_agents_with_no_model_of_their_own_can_be_asked_too(model, client, worker):
    model.script = {"*": "Said."}
    shout = CodeAgent(lambda text: text.upper(), "shout", "Shouts.")
    lead, _ = visit(client, [shout, Team("team", "A team.", agents=[worker])])
    first = await lead.delegate("shout", "a")
    assert (await lead.follow_up(first.delegation_id, "b")).outcome.answer == "B"
    first = await lead.delegate("team", "the-first")
    await lead.follow_up(first.delegation_id, "the-second")
    assert all(text in json.dumps(model.requests[-1]) for text in ("the-first", "the-second"))


async def test_what_cannot_go_on_is_refused_with_the_reason(model, client, worker):
    model.script = {"Go.": "Done."}
    lead, saved = visit(client, [worker])
    record = await lead.delegate("worker", "Go.")
    whole = saved.on_save({})
    bare = DelegationDisclosure(
        OPEN.authorize, lambda r, _: r.model_copy(update={"transcript": ()})
    )
    cut = subagent_chat_history(lead=lead, requester=lambda: "a", save_disclosure=bare).on_save({})
    for agents, values, policy, message, reason in [
        ([worker], cut, OPEN, "More.", "not kept whole"),
        ([worker], whole, DelegationDisclosure(), "More.", "no record"),
        ([], whole, OPEN, "More.", "no agent 'worker'"),
        ([worker], whole, OPEN, " ", "must be text"),
    ]:
        with pytest.raises(ValueError, match=reason):
            await visit(client, agents, values, policy)[0].follow_up(record.delegation_id, message)
