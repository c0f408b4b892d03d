import asyncio
import copy
import json

import pytest
from chatlas import Turn
from pydantic import BaseModel

from subagents import LeadAgent, Limits, Subagent, current_agent, subagent_chat_history
from subagents.agents._lead import dispatcher_of

from ..support.model_server import Call, Status, delegate, echo, text_of
from ..support.protocols import PROTOCOLS
from ..support.records import OPEN


def hand_off(agent, task):
    return Call("hand_off", {"agent": agent, "task": task})


def hand_back(summary):
    return Call("hand_back", {"summary": summary})


def note(value: str) -> str:
    """Writes to the lead's data, from two levels down."""
    agent = current_agent()
    agent.parent.parent.data["note"] = f"{value} for {agent.parent.data['guest']}"
    return "noted"


@pytest.fixture
def team(client, model):
    model.script = {
        "Book": [hand_off("booker", "Book a table."), echo],
        "Book a table.": "For how many?",
        "Four": "At what time?",
        "Eight": [["Booked.", hand_back("A table at 20:00.")]],
        "Thanks": "You are welcome.",
    }

    leads = []

    def make(limits=None, **options):
        worker = Subagent("worker", "Works.")
        chef = Subagent("chef", "Asks about food.", tools=[note], handoff=True)
        booker = Subagent("booker", "Books.", subagents=[chef, worker], handoff=True, **options)
        leads.append(LeadAgent(client, subagents=[booker, worker], limits=limits))
        return leads[-1]

    yield make
    for lead in leads:
        lead.stop()


def say(lead, *messages):
    return [lead.chat(message, echo="none").content for message in messages]


def sent(request):
    return json.dumps(request["messages"])


def statuses(lead):
    return {record.agent: record.outcome.status for record in lead.get_delegations()}


def test_an_agent_takes_the_users_messages_and_the_lead_gets_only_its_summary(team, model):
    lead = team()
    assert say(lead, "Book", "Four") == ["For how many?", "At what time?"]
    assert (lead.active_agent.name, statuses(lead)) == ("booker", {"booker": "waiting"})
    assert lead.active_agent.parent.name == "lead"
    (closing,) = say(lead, "Eight")
    assert closing.startswith("Booked.\n\n")
    assert "A table at 20:00." in closing
    assert say(lead, "Thanks") == ["You are welcome."]

    assert (lead.active_agent.name, lead.active_agent.parent) == ("lead", None)
    assert "A table at 20:00." in sent(model.requests[-1])
    roles = [message["role"] for message in model.requests[-1]["messages"]]
    assert roles == ["user", "assistant", "tool", "assistant", "user"]
    for hidden in ("For how many?", "Four", "Eight", "Booked."):
        assert hidden not in sent(model.requests[-1])
        assert hidden in [turn.text for turn in lead.get_turns()]
    (record,) = lead.get_delegations()
    assert (record.outcome.status, record.outcome.answer) == ("completed", "A table at 20:00.")
    texts = [entry.text for entry in record.transcript if entry.kind == "message"]
    assert texts == ["Book a table.", "For how many?", "Four", "At what time?", "Eight", "Booked."]
    assert record.transcript[-1].result == "Handed back."


def test_agents_stack_and_share_data_through_their_parents(team, model):
    model.script |= {
        "Four": [hand_off("chef", "Ask about food."), lambda results: f"So: {results[0]}"],
        "Ask about food.": "Any allergies?",
        "Nuts": [[Call("note", {"value": "no nuts"}), hand_back("No nuts.")]],
    }
    lead = team()
    say(lead, "Book")
    lead.active_agent.data["guest"] = "table 4"
    assert say(lead, "Four") == ["Any allergies?"]
    assert (lead.active_agent.name, lead.active_agent.parent.name) == ("chef", "booker")
    (reply,) = say(lead, "Nuts")
    assert "Answer:\nNo nuts." in reply
    assert "Nuts" not in sent(model.requests[-1])
    assert (lead.active_agent.name, lead.data) == ("booker", {"note": "no nuts for table 4"})
    booker, chef = lead.get_delegations()
    assert chef.parent_id == booker.delegation_id
    say(lead, "Eight")
    assert "No nuts" not in sent(model.requests[-1])


def test_code_can_hand_off_and_end_between_messages(team, model):
    lead = team()
    booker = lead.active_agent.hand_off("booker")
    assert (lead.active_agent, model.requests) == (booker, [])
    assert say(lead, "Four") == ["At what time?"]
    booker.end("Four people.")
    say(lead, "Thanks")
    summary, question = map(text_of, model.requests[-1]["messages"])
    assert ("Four people." in summary, question) == (True, "Thanks")


def test_a_tool_can_hand_off_to_any_subagent_and_end_its_own_agent(client, model):
    def start() -> str:
        """Starts the form."""
        current_agent().hand_off("form", "Fill in.").data["field"] = "age"
        return "started"

    def submit(value: str) -> str:
        """Ends the form."""
        agent = current_agent()
        agent.end(f"{agent.data['field']}={value}")
        return "sent"

    client.register_tool(start)
    model.script = {
        "Go": [Call("start", {}), echo],
        "Fill in.": "Age?",
        "30": [Call("submit", {"value": "30"})],
    }
    lead = LeadAgent(client, subagents=[Subagent("form", "Asks.", tools=[submit])])
    first, second = say(lead, "Go", "30")
    assert first == "Age?"
    assert "age=30" in second
    (record,) = lead.get_delegations()
    assert (record.transcript[-1].result, record.anchor in dispatcher_of(lead).branch()) == (
        "sent",
        True,
    )


def test_misuse_gives_a_clear_error(team):
    lead = team()
    root = lead.active_agent
    with pytest.raises(ValueError, match=r"no agent named 'nope'\. The agents are: booker, worker"):
        root.hand_off("nope")
    with pytest.raises(RuntimeError, match="This is the lead, so there is no handoff to end"):
        root.end()
    booker = root.hand_off("booker")
    with pytest.raises(ValueError, match="booker has it"):
        root.hand_off("worker")
    booker.end()
    with pytest.raises(RuntimeError, match="already ended"):
        booker.end()
    with pytest.raises(ValueError, match="cannot hand off"):
        booker.hand_off("chef")
    with pytest.raises(RuntimeError, match="only inside a tool"):
        current_agent()


def test_of_two_handoffs_in_one_turn_the_second_is_refused(team, model):
    model.script["Book"][0] = [hand_off("booker", "Book a table.")] * 2
    lead = team()
    assert "booker has it" in say(lead, "Book", "Eight")[1]
    assert len(lead.get_delegations()) == 1


def test_restored_turns_leave_the_lead_active_and_the_exchange_out_of_its_sight(team, model):
    lead = team()
    say(lead, "Book", "Four")
    lead.set_turns([Turn.model_validate(t.model_dump(mode="json")) for t in lead.get_turns()])
    assert (lead.active_agent.name, statuses(lead)) == ("lead", {"booker": "interrupted"})
    assert say(lead, "Thanks", "Thanks") == ["You are welcome."] * 2
    assert "Four" not in sent(model.requests[-1])
    roles = [message["role"] for message in model.requests[-1]["messages"]]
    assert roles == ["user", "assistant", "tool", "assistant", "user", "assistant", "user"]


async def test_stop_ends_the_stack_and_what_it_delegated(team, model):
    gate = model.gate()
    model.script |= {"Four": [["Checking.", delegate("worker", "Check.")]], "Check.": [[gate]]}
    lead = team()
    await lead.chat_async("Book", echo="none")
    stream = await lead.stream_async("Four")
    await asyncio.to_thread(gate.wait)
    await stream.aclose()
    assert statuses(lead) == {"booker": "cancelled", "worker": "cancelled"}
    await lead.chat_async("Thanks", echo="none")
    assert "Status: cancelled" in sent(model.requests[-1])
    assert "Checking" not in sent(model.requests[-1])


async def test_a_reply_stopped_before_it_starts_still_keeps_the_message_from_the_lead(team, model):
    lead = team()
    await lead.chat_async("Book", echo="none")
    await (await lead.stream_async("Four")).aclose()
    await lead.chat_async("Thanks", echo="none")
    assert "Four" not in sent(model.requests[-1])
    assert lead.get_delegations()[0].transcript[-1].text == "Four"


def test_when_the_agent_fails_the_lead_resumes_with_the_cause_alone(team, model):
    model.script["Four"] = [Status(401, "Bad key.")]
    lead = team()
    reply = say(lead, "Book", "Four")[1]
    assert "Status: failed" in reply
    assert "For how many" not in reply
    assert lead.active_agent.name == "lead"


def test_each_message_has_a_fresh_budget_while_the_agents_own_covers_its_life(team):
    lead = team(Limits(max_requests=3, max_concurrency=1))
    assert say(lead, "Book", *["Four"] * 4)[1:] == ["At what time?"] * 4

    lead = team()
    dispatcher_of(lead).setup.agents[0].limits = Limits(max_requests=2)
    assert "max_requests=2" in say(lead, "Book", "Four", "Four")[2]
    assert statuses(lead) == {"booker": "limit_reached"}


def test_an_agent_without_the_conversation_delegates_instead(team, model):
    model.script["Plan."] = "Planned."
    assert team().delegate_sync("booker", "Plan.").outcome.answer == "Planned."
    (tool,) = model.requests[0]["tools"]
    assert tool["function"]["parameters"]["properties"]["agent"]["enum"] == ["chef", "worker"]


def test_copies_and_structured_requests_get_nothing_of_a_handoff(team, model):
    class Size(BaseModel):
        people: int

    model.script["Extract"] = '{"people": 4}'
    lead = team()
    say(lead, "Book", "Four")
    assert copy.deepcopy(lead).active_agent.name == "lead"
    assert lead.chat_structured("Extract", data_model=Size).people == 4
    assert "Four" not in sent(model.requests[-1])
    assert lead.get_turns()[-2].text == "Extract"


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_handoff_is_accepted_by_each_api(model, protocol):
    model.script = {
        "Go": [Call("hand_off", {"agent": "guide", "task": "Guide."}), echo],
        "Guide.": "Where to?",
        "North": [Call("hand_back", {"summary": "Sent north."})],
        "Next": "Fine.",
    }
    guide = Subagent("guide", "Guides.", handoff=True, remembers=True, subtasks=True)
    lead = LeadAgent(model.client(protocol), subagents=[guide])
    said = [lead.chat(message, echo="none").content for message in ("Go", "North", "Go")]
    lead.active_agent.end()
    assert ("Sent north." in said[1], lead.chat("Next", echo="none").content) == (True, "Fine.")


@pytest.mark.parametrize(("edited", "told"), [(False, "Four people."), (True, "interrupted")])
def test_a_summary_given_between_replies_survives_a_reload_on_its_own_branch(
    team, model, edited, told
):
    def visit():
        lead = team()
        lead.conversation_id = "c1"
        return lead, subagent_chat_history(lead=lead, requester=lambda: None, save_disclosure=OPEN)

    (first, saving), (second, restoring) = visit(), visit()
    say(first, "Book")
    before = list(first.get_turns())
    say(first, "Four")
    first.active_agent.end("Four people.")
    second.set_turns(before if edited else first.get_turns())
    restoring.on_restore(saving.on_save({}))
    say(second, "Thanks", "Thanks")
    assert sent(model.requests[-1]).count(told) == 1


@pytest.mark.parametrize("then", ["finish", "stop"])
async def test_code_can_switch_agents_in_mid_reply_with_a_handle_from_before(team, model, then):
    first, second = model.gate(), model.gate()
    model.script |= {"Book a table.": [[first]], "Take over.": [[second, "Here."]]}
    lead = team()
    root = lead.active_agent
    stream = await lead.stream_async("Book")
    await asyncio.to_thread(first.wait)
    lead.active_agent.end()
    root.hand_off("worker", "Take over.")
    await asyncio.to_thread(second.wait)
    if then == "finish":
        second.open()
        assert "".join([chunk async for chunk in stream]) == "Here."
        assert lead.active_agent.name == "worker"
        lead.stop()
    await stream.aclose()
    assert statuses(lead) == {"booker": "completed", "worker": "cancelled"}


def test_an_agent_can_pass_the_user_to_a_sibling(team, model):
    def transfer() -> str:
        """Passes the user on."""
        agent = current_agent()
        agent.end("Not mine.")
        agent.parent.hand_off("worker", "Take over.")
        return "passed"

    model.script |= {"Four": [Call("transfer", {})], "Take over.": "Here."}
    lead = team(tools=[transfer])
    assert say(lead, "Book", "Four")[1] == "Here."
    assert "Not mine." in say(lead, "Eight")[0]
