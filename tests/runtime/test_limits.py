import asyncio
import json
import threading

import pytest

from subagents import LeadAgent, Limits, Subagent

from ..support.model_server import Call, Status, delegate, echo
from ..support.waiting import eventually

AGAIN = Call("look_up", {})


def look_up() -> str:
    """Finds a value."""
    return "found"


def worker(**limits):
    return Subagent("worker", "Works.", tools=[look_up], limits=Limits(**limits))


def lead_of(client, *agents, **limits):
    return LeadAgent(client, subagents=agents or [worker()], limits=Limits(**limits))


def ask(lead):
    return lead.chat("Go", echo="none").content


def statuses(lead):
    return [record.outcome.status for record in lead.get_delegations()]


@pytest.mark.parametrize(
    ("limit", "requests"),
    [({"max_requests": 3}, 3), ({"max_tool_calls": 3}, 4), ({"max_tokens": 50}, 3)],
)
def test_a_child_that_loops_is_stopped_and_its_finding_reaches_the_lead(
    client, model, limit, requests
):
    model.script = {
        "Go": [delegate("worker", "Loop."), echo],
        "Loop.": [["Found it.", AGAIN], AGAIN],
    }
    reply = ask(lead_of(client, worker(**limit)))
    ((name, value),) = limit.items()
    assert reply == (
        f"Status: limit_reached\nError: Stopped at the limit {name}={value}.\n"
        "Incomplete answer:\nFound it."
    )
    assert len(model.asked("Loop.")) == requests


def test_cost_is_limited_where_the_model_has_a_price(client, model):
    model.script["Loop."] = [AGAIN]
    lead = lead_of(client, max_cost=0.0002)
    lead.model = "gpt-4.1"
    record = lead.delegate_sync("worker", "Loop.")
    assert (record.outcome.status, record.usage.requests) == ("limit_reached", 3)


def test_eight_children_at_once_cannot_overrun_and_the_lead_still_answers(client, model):
    slow = threading.Barrier(3)
    model.script = {
        "Go": [[delegate("worker", "Work.")] * 8, "Partly done."],
        "Work.": [[slow, "ok"]],
    }
    lead = lead_of(client, max_requests=5)
    assert ask(lead) == "Partly done."
    assert len(model.requests) == 5
    assert statuses(lead) == ["completed"] * 3 + ["limit_reached"] * 5
    assert "Answer now with what you have" in model.requests[-1]["messages"][-1]["content"]


def test_a_lead_that_will_not_stop_is_stopped_and_the_next_reply_has_a_fresh_budget(client, model):
    model.script = {"Go": [AGAIN], "Next": [AGAIN, "Fine."]}
    client.register_tool(look_up)
    lead = lead_of(client, max_requests=3)
    cause, ending = ask(lead).strip().split("\n\n")
    assert ("max_requests" in cause, ending) == (True, "*(This reply reached a limit.)*")
    assert len(model.requests) == 3
    assert lead.chat("Next", echo="none").content == "Fine."
    assert "Answer now" not in json.dumps(model.requests[-1])


def test_using_exactly_the_allowed_tool_calls_is_no_fault_and_more_are_not_run(client, model):
    model.script = {"Two.": [[AGAIN] * 2, "Done."], "Five.": [[AGAIN] * 5, "Done."]}
    lead = lead_of(client, max_tool_calls=2)
    found = [lead.delegate_sync("worker", task) for task in ("Two.", "Five.")]
    assert statuses(lead) == ["completed", "limit_reached"]
    assert [record.usage.tool_calls for record in found] == [2, 2]


def test_a_subagents_limits_only_tighten_and_only_those_named(client, model):
    model.script["Loop."] = [AGAIN]
    loose = lead_of(client, worker(max_requests=None, max_tokens=10**9), max_requests=2)
    assert loose.delegate_sync("worker", "Loop.").usage.requests == 2
    raised = lead_of(client, worker(timeout=60), max_requests=305)
    assert raised.delegate_sync("worker", "Loop.").usage.requests == 305


@pytest.mark.parametrize("circle", [["a"], ["a", "b"]])
@pytest.mark.parametrize(
    ("limits", "started"),
    [({}, 4), ({"max_depth": 6, "max_concurrency": 1}, 6), ({"max_delegations": 2}, 2)],
)
def test_agents_that_delegate_in_a_circle_get_a_readable_refusal(
    client, model, circle, limits, started
):
    agents = [Subagent(name, "Passes it on.") for name in circle]
    for agent, following in zip(agents, agents[1:] + agents[:1], strict=True):
        agent.subagents.append(following)
        model.script[f"For {agent.name}."] = [
            delegate(following.name, f"For {following.name}."),
            echo,
        ]
    lead = lead_of(client, agents[0], **limits)
    assert "Stopped at the limit max_de" in lead.delegate_sync("a", "For a.").outcome.answer
    assert statuses(lead) == ["completed"] * started


@pytest.mark.parametrize(("outer", "inner", "most"), [(1, None, 1), (3, None, 3), (9, 1, 2)])
async def test_concurrency_holds_through_nesting_with_no_deadlock(
    client, model, outer, inner, most
):
    active, peak, full = 0, 0, asyncio.Event()

    async def occupy() -> str:
        """Stays until as many are here as the limits allow."""
        nonlocal active, peak
        active += 1
        peak = max(peak, active)
        if active == most:
            full.set()
        await full.wait()
        await asyncio.to_thread(int)
        active -= 1
        return "ok"

    hand = Subagent("hand", "Works.", tools=[occupy])
    boss = Subagent("boss", "Leads.", subagents=[hand], limits=Limits(max_concurrency=inner))
    model.script = {
        "Go": [[delegate("boss", "Lead.")] * 2, "Done."],
        "Lead.": [[delegate("hand", "Work.")] * 4, "Led."],
        "Work.": [Call("occupy", {}), "Worked."],
    }
    lead = lead_of(client, boss, max_concurrency=outer)
    await lead.chat_async("Go", echo="none")
    assert (statuses(lead), peak) == (["completed"] * 10, most)


async def test_stop_cancels_a_queued_child_before_it_starts(client, model):
    gate = model.gate()
    model.script = {"Go": [[delegate("worker", "First."), delegate("worker", "Second.")]]}
    model.script |= {"First.": [[gate]], "Next": "Fine."}
    lead = lead_of(client, max_concurrency=1)
    stream = await lead.stream_async("Go")
    await eventually(gate.reached.is_set)
    assert statuses(lead) == ["running", "queued"]
    await stream.aclose()
    assert (await lead.chat_async("Next", echo="none")).content == "Fine."
    assert (statuses(lead), model.asked("Second.")) == (["cancelled"] * 2, [])


@pytest.mark.parametrize("whose", ["lead", "subagent"])
def test_a_timeout_ends_the_subtree_and_the_lead_still_answers(client, model, whose):
    model.script = {
        "Go": [delegate("boss", "Lead."), echo],
        "Lead.": [["A start.", delegate("worker", "Hang.")]],
        "Hang.": [[model.gate()]],
    }
    timeout = {whose: {"timeout": 3}}
    own = Limits(**timeout.get("subagent", {}))
    boss = Subagent("boss", "Leads.", subagents=[worker()], limits=own)
    lead = lead_of(client, boss, **timeout.get("lead", {}))
    assert "timeout=3 seconds.\nIncomplete answer:\nA start." in ask(lead)
    assert statuses(lead) == ["timed_out"] * 2


def test_a_timeout_also_ends_the_leads_own_request_and_a_call_from_code(client, model):
    model.script = {"*": [[model.gate()]], "Next": "Fine."}
    lead = lead_of(client, timeout=0.2)
    assert ask(lead).strip() == "*(This reply ran out of time.)*"
    assert lead.delegate_sync("worker", "Hang.").outcome.status == "timed_out"
    lead.limits = Limits()
    assert lead.chat("Next", echo="none").content == "Fine."


def test_usage_adds_up_when_a_child_fails(client, model):
    model.script = {
        "Go": [[delegate("worker", "Good."), delegate("worker", "Bad.")], AGAIN, AGAIN, AGAIN, "."],
        "Good.": [AGAIN, "Done."],
        "Bad.": [AGAIN, AGAIN, Status(500)],
    }
    lead = lead_of(client)
    ask(lead)
    own = sum(sum(turn.tokens) for turn in lead.get_turns() if turn.role == "assistant")
    children = [
        (r.outcome.status, r.usage.total_tokens, r.usage.cost) for r in lead.get_delegations()
    ]
    assert (own, children) == (100, [("completed", 40, None), ("failed", 40, None)])


def test_the_defaults_are_finite_and_let_64_subagents_work_at_once(client, model):
    assert None not in Limits().model_dump().values()
    together = threading.Barrier(64)
    model.script = {
        "Go": [[delegate("worker", "Work.")] * 64, "."],
        "Work.": [[together, AGAIN], "."],
    }
    lead = LeadAgent(client, subagents=[worker()])
    ask(lead)
    assert statuses(lead) == ["completed"] * 64


@pytest.mark.parametrize(
    "wrong", [{"max_requests": 0}, {"timeout": -1}, {"max_cost": "1"}, {"max_request": 5}]
)
def test_a_wrong_limit_is_named_at_once(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        Limits(**wrong)


async def test_an_agent_keeps_its_slot_while_its_own_tools_run(client, model):
    finish = asyncio.Event()

    async def toil() -> str:
        """Works until told."""
        await finish.wait()
        return "ok"

    model.script = {"Lead.": [[delegate("worker", "Work."), Call("toil", {})], "."], "Work.": "."}
    boss = Subagent("boss", "Leads.", tools=[toil], subagents=[worker()])
    lead = lead_of(client, boss, max_concurrency=1)
    work = asyncio.create_task(lead.delegate("boss", "Lead."))
    await eventually(lambda: statuses(lead) == ["running", "queued"])
    finish.set()
    await work
    assert statuses(lead) == ["completed"] * 2
