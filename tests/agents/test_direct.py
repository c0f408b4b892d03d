"""A message that starts with @name."""

import pytest

from subagents import Artifact, CodeAgent, LeadAgent, Subagent, current_agent
from subagents.agents import dispatcher_of

from ..support.model_server import PROTOCOLS, Call


def lead_of(client, *agents, **options):
    lead = LeadAgent(client, subagents=agents, **options)
    dispatcher_of(lead).allows_direct = lambda: True
    return lead


def echoing(name):
    return CodeAgent(lambda task: f"{name} got {task}", name, "Echoes.")


@pytest.mark.parametrize(
    ("message", "answers"),
    [
        ("@ann Hello\nthere", ["ann got Hello\nthere"]),
        (" @ANN: Hello", ["ann got Hello"]),
        ("@ann lee, Hello", ["ann lee got Hello"]),
        ("@ann", []),
    ],
)
async def test_it_goes_to_that_agent_with_no_request(client, model, message, answers):
    lead = lead_of(client, echoing("ann"), echoing("ann lee"))
    await lead.chat_async(message, echo="none")
    assert [(r.outcome.answer, r.direct) for r in lead.get_delegations()] == [
        (answer, True) for answer in answers
    ]
    assert (model.requests, "got" in lead.get_last_turn().text) == ([], False)


@pytest.mark.parametrize("message", ["@anna Hello", "@ann.lee@example.com", "Ask @ann"])
async def test_any_other_message_is_the_leads(client, model, message):
    model.script["*"] = "Mine."
    lead = lead_of(client, echoing("ann"))
    await lead.chat_async(message, echo="none")
    assert (lead.get_delegations(), lead.get_last_turn().text) == ([], "Mine.")


async def test_without_a_page_that_offers_it_it_is_plain_text(client, model):
    model.script["*"] = "Mine."
    lead = LeadAgent(client, subagents=[echoing("ann")])
    await lead.chat_async("@ann Hello", echo="none")
    assert lead.get_delegations() == []


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_it_takes_its_files_and_the_lead_knows_of_it_later(model, protocol):
    def size(name: str) -> int:
        """Measures a file."""
        return (current_agent().workspace / name).stat().st_size

    # In one API the attachment is a message of its own, after the task.
    model.script = {"*": [Call("size", {"name": "a.bin"}), "It has 3."], "And?": "Fine."}
    lead = lead_of(model.client(protocol), Subagent("ann", "Measures.", tools=[size]))
    await lead.chat_async("@ann Measure.", Artifact("a.bin", b"\0\1\2"), echo="none")
    (record,) = lead.get_delegations()
    assert (record.transcript[0].files[0].name, record.transcript[1].result) == ("a.bin", "3")
    await lead.chat_async("And?", echo="none")
    assert "It has 3." in str(model.asked("And?"))


async def test_rules_on_delegating_hold_and_an_agent_may_take_over(client, model):
    guarded = lead_of(client, echoing("ann"), needs_approval=["delegate"])
    await guarded.chat_async("@ann Hello", echo="none")
    assert "not approved" in guarded.get_last_turn().text

    model.script["Hello"] = "Where to?"
    lead = lead_of(client, Subagent("guide", "Guides.", handoff=True))
    await lead.chat_async("@guide Hello", echo="none")
    assert lead.active_agent.name == "guide"
    lead.stop()
