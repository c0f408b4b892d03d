"""With no store for jobs, background work runs in the lead's own process."""

import json

import pytest

from subagents import LeadAgent, Limits, Subagent, load_subagents
from subagents.agents import _dispatcher

from ..support.model_server import Call, delegate, echo
from ..support.waiting import eventually


def step() -> str:
    """Takes a step."""
    return "taken"


DIGGER = Subagent("digger", "Digs.", tools=[step], background=True)


async def say(lead, text):
    return await (await lead.chat_async(text, echo="none")).get_content()


def reports_in(model, question):
    return json.dumps(model.asked(question)[-1]).count("the-gold")


async def test_the_outcome_reaches_the_model_once_on_the_branch_that_asked(model, client):
    gate = model.gate()
    model.script = {
        "Go": [delegate("digger", "Dig."), echo],
        "Dig.": [[gate, "the-gold"]],
        "*": "Ok.",
    }
    lead = LeadAgent(client, subagents=[DIGGER])
    await say(lead, "First")
    before = list(lead.get_turns())
    assert "Status: started" in await say(lead, "Go")
    await say(lead, "Early")
    asked = list(lead.get_turns())
    gate.open()
    await lead.finish()
    (record,) = lead.get_delegations()
    assert (record.background, record.parent_id, record.outcome.answer) == (True, None, "the-gold")

    for question in ("Now", "Again"):
        await say(lead, question)
    first, second = (model.asked(question)[0]["messages"] for question in ("Now", "Again"))
    assert second[: len(first)] == first
    for turns, question in ((before, "Elsewhere"), (asked, "Edited")):
        lead.set_turns(turns)
        await say(lead, question)
    questions = ("Early", "Now", "Again", "Elsewhere", "Edited")
    assert [reports_in(model, question) for question in questions] == [0, 1, 1, 0, 1]


async def test_one_that_ends_during_a_reply_is_reported_with_its_next_request(model, client):
    async def wait() -> str:
        """Waits for the digger."""
        await lead.finish()
        return "waited"

    model.script = {"Go": [delegate("digger", "Dig."), Call("wait", {}), echo], "Dig.": "the-gold"}
    lead = LeadAgent(client, subagents=[DIGGER])
    lead.register_tool(wait)
    await say(lead, "Go")
    assert reports_in(model, "Go") == 1


async def test_it_has_a_budget_of_its_own_and_outlives_the_next_message(model, client):
    gate = model.gate()
    model.script = {
        "Go": [delegate("digger", "Dig."), "Begun."],
        "Dig.": [[gate, Call("step", {})], *[Call("step", {})] * 9],
        "*": "Ok.",
    }
    lead = LeadAgent(client, subagents=[DIGGER], limits=Limits(max_requests=4))
    await say(lead, "Go")
    await say(lead, "Other")
    gate.open()
    await lead.finish()
    (record,) = lead.get_delegations()
    assert (record.outcome.status, record.usage.requests) == ("limit_reached", 4)


async def test_code_and_other_agents_wait_for_it_as_usual(model, client):
    model.script = {"Manage.": [delegate("digger", "Dig."), echo], "Dig.": "the-gold"}
    lead = LeadAgent(client, subagents=[Subagent("boss", "Manages.", subagents=[DIGGER]), DIGGER])
    assert "the-gold" in (await lead.delegate("boss", "Manage.")).outcome.answer
    assert (await lead.delegate("digger", "Dig.")).background is None


async def test_there_is_a_limit_to_how_many_and_stop_ends_them(model, client, monkeypatch):
    monkeypatch.setattr(_dispatcher, "MAX_IN_BACKGROUND", 2)
    model.script = {"Go": [[delegate("digger", "Dig.")] * 3, echo], "Dig.": [[model.gate()]]}
    lead = LeadAgent(client, subagents=[DIGGER])
    said = await say(lead, "Go")
    assert (said.count("Status: started"), said.count("in the background already")) == (2, 1)
    await eventually(lambda: len(model.asked("Dig.")) == 2)
    lead.stop()
    assert [record.outcome.status for record in lead.get_delegations()] == ["cancelled"] * 2


def test_a_file_can_ask_for_it_but_not_with_a_handoff(tmp_path):
    (tmp_path / "a.md").write_text("---\ndescription: Digs.\nbackground: true\n---\nDig.")
    assert load_subagents(tmp_path).subagents[0].background is True
    with pytest.raises(ValueError, match="cannot work in the background"):
        Subagent("a", "A.", background=True, handoff=True)
