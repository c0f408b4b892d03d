from types import SimpleNamespace

from subagents import LeadAgent, Subagent, run_agent
from subagents.runtime._delegation import Agent, Traits
from subagents.testing import ScriptedChat, delegate


async def shout(delegation):
    return delegation.task.upper()


def test_an_agent_needs_only_a_name_a_description_and_a_way_to_run():
    class Shouter(Agent):
        name, description = "shouter", "Shouts."

        async def _run(self, delegation):
            return await shout(delegation)

    class PlainShouter(Shouter):
        def _traits(self):
            return Traits(uses_model=False)

    lead = LeadAgent(ScriptedChat({}), subagents=[Shouter()])
    record = lead.delegate_sync("shouter", "hi")
    assert (record.outcome.answer, record.model) == ("HI", "Scripted/script")
    record = run_agent(PlainShouter(), "hi")
    assert (record.outcome.answer, record.model) == ("HI", None)


def test_one_written_for_the_first_release_still_works():
    bare = SimpleNamespace(name="bare", description="Shouts.", limits=None, _run=shout)
    coded = SimpleNamespace(**vars(bare), _uses_model=False, subagents=[Subagent("a", "A.")])
    taker = SimpleNamespace(**vars(bare), handoff=True)

    lead = LeadAgent(ScriptedChat({"Go": [delegate("bare", "hi"), "Done."]}), subagents=[bare])
    lead.chat("Go", echo="none")
    assert [record.outcome.answer for record in lead.get_delegations()] == ["HI"]
    assert run_agent(coded, "hi").model is None
    tools = LeadAgent(ScriptedChat({}), subagents=[taker]).get_tools()
    assert [tool.name for tool in tools] == ["hand_off"]
