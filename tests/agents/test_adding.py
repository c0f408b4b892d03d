"""The user adds to the lead's reply while it is under way."""

import asyncio
import json

import pytest
from chatlas import Turn

from subagents import LeadAgent, Limits, Subagent, current_agent
from subagents.specialists import calculator, keyword_chat
from subagents.teams import Team

from ..support.model_server import Call, delegate, is_prefix
from ..support.protocols import PROTOCOLS

worker = Subagent("worker", "Works.")


async def held_at(gate, lead, message="Go"):
    reply = asyncio.create_task(lead.chat_async(message, echo="none"))
    await asyncio.to_thread(gate.wait)
    return reply


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_it_reaches_the_next_request_and_every_later_one(model, protocol):
    gate = model.gate()
    model.script = {"Go": [delegate("worker", "Work."), "Done."], "Work.": [[gate, "Worked."]]}
    model.script["*"] = "Done."
    lead = LeadAgent(model.client(protocol), subagents=[worker])
    reply = await held_at(gate, lead)
    lead.steer(None, "Withdrawn.")
    assert lead.clear_steering(None) == ["Withdrawn."]
    lead.steer(None, "In French.")
    gate.open()
    await reply
    assert lead.get_delegations()[0].outcome.status == "completed"
    assert "In French." in json.dumps(model.conversations[-1][-1])

    lead.set_turns([Turn.model_validate(t.model_dump(mode="json")) for t in lead.get_turns()])
    await lead.chat_async("More", echo="none")
    assert is_prefix(*model.conversations[-2:])
    assert "Withdrawn" not in json.dumps(model.requests)


async def test_one_that_comes_during_the_last_answer_gets_an_answer_too(model, client):
    gate = model.gate()
    model.script = {"Go": [["One.", gate]], "And two?": "Two."}
    lead = LeadAgent(client)
    reply = await held_at(gate, lead)
    lead.steer(None, "And two?")
    gate.open()
    assert (await (await reply).get_content()).split() == ["One.", "Two."]
    with pytest.raises(ValueError, match="No reply is under way"):
        lead.steer(None, "Late.")


@pytest.mark.parametrize("ending", ["stop", "limit"])
async def test_one_that_no_request_takes_is_shown_and_never_sent(model, client, ending):
    gate = model.gate()
    model.script = {"Go": [["One.", gate]], "*": "Fine."}
    lead = LeadAgent(client, limits=Limits(max_requests=1))
    reply = await held_at(gate, lead)
    lead.steer(None, "Too late.")
    lead.stop() if ending == "stop" else gate.open()
    assert "Too late." in await (await reply).get_content()
    assert "Too late." in lead.get_turns()[-1].model_dump_json()
    await lead.chat_async("Next", echo="none")
    assert "Too late." not in json.dumps(model.requests)


async def test_an_agent_that_has_the_conversation_gets_it(model, client):
    gate = model.gate()
    model.script = {
        "Go": [Call("hand_off", {"agent": "guide", "task": "Talk."})],
        "Talk.": [["Hello.", gate]],
        "Louder.": "HELLO.",
    }
    lead = LeadAgent(client, subagents=[Subagent("guide", "Talks.", handoff=True)])
    reply = await held_at(gate, lead)
    lead.steer(None, "Louder.")
    gate.open()
    assert "HELLO." in await (await reply).get_content()
    saved = "".join(turn.model_dump_json() for turn in lead.get_turns())
    assert saved.index("Hello.") < saved.index("Louder.") < saved.index("HELLO.")
    lead.active_agent.end("Talked.")
    model.script["*"] = "Fine."
    await lead.chat_async("Next", echo="none")
    assert "Louder." not in json.dumps(model.requests[-1])


@pytest.mark.parametrize("is_stopped", [False, True])
async def test_one_from_before_a_handoff_is_delivered_or_shown(model, client, is_stopped):
    before, during = model.gate(), model.gate()
    model.script = {
        "Go": [[before, Call("hand_off", {"agent": "guide", "task": "Talk."})]],
        "*": [[during, "Hello."]],
    }
    lead = LeadAgent(client, subagents=[Subagent("guide", "Talks.", handoff=True)])
    reply = await held_at(before, lead)
    lead.steer(None, "Early.")
    before.open()
    await asyncio.to_thread(during.wait)
    assert "Early." in json.dumps(model.requests[-1])
    lead.steer(None, "Late.")
    if is_stopped:
        lead.stop()
        assert "Late." in await (await reply).get_content()
    else:
        assert lead.clear_steering(None) == ["Late."]
        during.open()
        await reply
        lead.stop()


async def test_at_a_limit_the_model_is_still_told_to_finish(model, client):
    gate = model.gate()
    model.script = {"Go": [delegate("worker", "Work.")], "Work.": [[gate, "Worked."]], "*": "Done."}
    lead = LeadAgent(client, subagents=[worker], limits=Limits(max_requests=3))
    reply = await held_at(gate, lead)
    lead.steer(None, "In French.")
    gate.open()
    await reply
    assert "Call no more tools" in json.dumps(model.requests[-1])


async def test_the_keyword_router_answers_it_after_the_first_message():
    lead = LeadAgent(keyword_chat(), subagents=[calculator])
    steered = []

    def once(_):
        if not steered:
            steered.append(lead.steer(None, "What is 5 * 5?"))

    lead.on_tool_request(once)
    said = await (await lead.chat_async("What is 6 * 7?", echo="none")).get_content()
    assert said.index("42") < said.index("25")


async def test_a_team_that_has_the_conversation_gets_it(model, client):
    def call_the_crew() -> None:
        """Hands off."""
        current_agent().hand_off("crew", "Work.")

    gate = model.gate()
    model.script = {"Go": [Call("call_the_crew", {}), "Done."], "*": [[gate, "Worked."]]}
    client.register_tool(call_the_crew)
    crew = Team("crew", "Works.", agents=[worker])
    lead = LeadAgent(client, subagents=[crew])
    reply = await held_at(gate, lead)
    lead.steer(None, "In French.")
    gate.open()
    await reply
    assert "In French." in lead.get_delegations()[1].model_dump_json()
