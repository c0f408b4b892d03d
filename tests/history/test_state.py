"""`state`: values that belong to the conversation."""

import asyncio
import copy
import json
from datetime import date

import pytest

from subagents import (
    CodeAgent,
    DelegationDisclosure,
    LeadAgent,
    current_agent,
    mask_secrets,
    subagent_chat_history,
)

from ..support.model_server import Call, delegate, echo


def count(task: str) -> str:
    """Counts its runs."""
    state = current_agent().state
    state["runs"] = state.get("runs", 0) + 1
    return str(state["runs"])


@pytest.fixture
def opened(model, client):
    model.script = {
        "Child": [delegate("count", "Go"), "Done."],
        "Tool": [Call("count", {"task": "Go"}), echo],
        "*": "Fine.",
    }

    def open_chat(values=None, user="a", owner="a", redact=None):
        policy = DelegationDisclosure(lambda who, _: who != "nobody", redact)
        lead = LeadAgent(
            client,
            subagents=[CodeAgent(count)],
            delegation_disclosure=policy,
            delegation_scope={"owner": owner},
        )
        lead.register_tool(count)
        saved = subagent_chat_history(lead=lead, requester=lambda: user)
        lead.conversation_id = "c1"
        if values is not None:
            saved.on_restore(json.loads(json.dumps(values)))
        return lead, saved

    return open_chat


async def say(lead, *messages):
    for message in messages:
        await lead.chat_async(message, echo="none")


async def test_it_follows_edits_and_branches_also_when_reopened(opened):
    lead, saved = opened()
    lead.state["early"] = True
    await say(lead, "Child")
    fork = list(lead.get_turns())
    await say(lead, "Tool", "Plain")
    lead.state["late"] = [1]
    del lead.state["early"]
    first = list(lead.get_turns())
    lead.set_turns(fork)
    assert lead.state == {"early": True, "runs": 1}
    await say(lead, "Tool", "Child")
    second = list(lead.get_turns())

    for each in (lead, opened(saved.on_save({}))[0]):
        each.set_turns(first)
        assert each.state == {"late": [1], "runs": 2}
        each.set_turns(second)
        assert each.state == {"early": True, "runs": 3}
        each.set_turns([])
        assert each.state == {}
        each.conversation_id = "c2"
        assert each.state == {}


async def test_what_is_set_before_there_is_an_id_goes_to_a_new_chat_only(opened):
    lead, saved = opened()
    lead.conversation_id = None
    held = lead.state
    held["plan"] = "free"
    lead.conversation_id = "c1"
    values = saved.on_save({})
    lead.set_turns([])
    held["stray"] = 1
    lead.conversation_id = "c1"
    saved.on_restore(values)
    assert held == {"plan": "free"}


async def test_it_is_saved_and_read_only_as_the_policy_allows(opened):
    key = "sk-ant-api03-" + "a1B2" * 20
    lead, saved = opened(redact=mask_secrets)
    lead.state.update(note=f"Use {key}", db={"password": "hunter2-long"}, n=1)
    values = saved.on_save({})
    assert key in lead.state["note"]
    assert key not in json.dumps(values)
    assert "hunter2" not in json.dumps(values)
    assert opened(values)[0].state["n"] == 1
    assert opened(values, owner="b")[0].state == {}

    lead, saved = opened(values, user="nobody")
    assert lead.state == {}
    lead.state["more"] = 2
    assert saved.on_save({}) == values


async def test_what_a_redactor_takes_out_and_damage_are_reported(opened):
    def hide(record, _):
        outcome = record.outcome.model_copy(update={"answer": "hidden"})
        return record.model_copy(update={"outcome": outcome})

    lead, saved = opened(redact=hide)
    lead.state["diagnosis"] = "marker"
    assert "marker" not in json.dumps(saved.on_save({}))
    assert "state was not saved" in saved.status().problem

    lead, saved = opened({"subagents_state": '{"format": 2}'})
    lead.state["new"] = 1
    assert saved.on_save({})["subagents_state"] == '{"format": 2}'
    assert "newer release" in saved.status().problem


@pytest.mark.parametrize(
    "value", [object(), {1: 2}, float("nan"), date(2026, 1, 1), (1,), {"a"}, b"", 2**70, "\ud800"]
)
def test_a_value_that_would_not_read_back_is_refused_when_set(client, value):
    state = LeadAgent(client).state
    with pytest.raises(TypeError, match=r"state\['key'\] must be a JSON value"):
        state["key"] = [value]
    assert state == {}


def test_its_limits_and_a_change_in_place_are_refused(client):
    state = LeadAgent(client).state
    with pytest.raises(ValueError, match="4,000,000 bytes"):
        state["large"] = "x" * 4_000_000
    with pytest.raises(ValueError, match="64 deep"):
        state["deep"] = json.loads("[" * 65 + "]" * 65)
    with pytest.raises(TypeError, match="would not be saved"):
        state.setdefault("seen", []).append(1)
    state["seen"] += [{"a": 1}]
    with pytest.raises(TypeError, match="would not be saved"):
        state["seen"][0]["a"] = 2
    own = copy.deepcopy(state["seen"])
    own[0]["a"] = 3
    assert state == {"seen": [{"a": 1}]}


async def test_work_that_began_before_the_conversation_had_an_id_still_writes_to_it(client):
    may_go_on = asyncio.Event()

    async def late(task: str) -> str:
        """Writes when it may."""
        await may_go_on.wait()
        return count(task)

    lead = LeadAgent(client, subagents=[CodeAgent(late)])
    work = asyncio.create_task(lead.delegate("late", "Go"))
    while not lead.get_delegations():  # noqa: ASYNC110
        await asyncio.sleep(0)
    lead.conversation_id = "c1"
    lead.state["other"] = 1
    may_go_on.set()
    await work
    assert lead.state == {"other": 1, "runs": 1}
