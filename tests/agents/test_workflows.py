"""Code starts a child of its own agent, within that agent's limits."""

import asyncio

import pytest

from subagents import CodeAgent, LeadAgent, Limits, Subagent, current_agent
from subagents.agents import dispatcher_of

from ..support.model_server import Call, delegate, echo

writer = Subagent("writer", "Writes.")


async def workflow(topic: str) -> str:
    """Three at once."""
    tasks = (current_agent().delegate("writer", f"{topic} {number}") for number in range(3))
    return " ".join(record.outcome.answer for record in await asyncio.gather(*tasks))


def in_a_thread(topic: str) -> str:
    """One, from sync code."""
    return current_agent().delegate_sync(writer, topic).outcome.answer


async def test_a_workflows_steps_are_its_children_even_with_one_place(model, client):
    model.script = {"*": lambda task: task.upper()}
    agents = [CodeAgent(workflow, subagents=[writer]), CodeAgent(in_a_thread)]
    lead = LeadAgent(client, subagents=agents, limits=Limits(max_concurrency=1))
    flow, single = await lead.delegate("workflow", "a"), await lead.delegate("in_a_thread", "b")
    assert (flow.outcome.answer, single.outcome.answer) == ("A 0 A 1 A 2", "B")
    parents = [r.parent_id for r in lead.get_delegations() if r.agent == "writer"]
    assert parents == [flow.delegation_id] * 3 + [single.delegation_id]


async def test_a_subagents_tool_delegates_beside_its_model(model, client):
    calls = [Call("workflow", {"topic": "a"}), delegate("writer", "b")]
    model.script = {"Go": [calls, "Done."], "*": lambda task: task.upper()}
    boss = Subagent("boss", "Leads.", tools=[workflow], subagents=[writer])
    lead = LeadAgent(client, subagents=[boss], limits=Limits(max_concurrency=1))
    record = await lead.delegate("boss", "Go")
    assert (record.outcome.answer, record.transcript[1].result) == ("Done.", "A 0 A 1 A 2")


@pytest.mark.parametrize("is_sync", [False, True])
async def test_the_leads_own_delegate_in_a_tool_has_the_replys_budget(model, client, is_sync):
    model.script = {"Go": [Call("twice", {}), echo], "*": "Written."}
    lead = LeadAgent(client, subagents=[writer], limits=Limits(max_delegations=1))

    async def awaiting() -> None:
        """Delegates twice."""
        for task in "ab":
            await lead.delegate("writer", task)

    def blocking() -> None:
        """Delegates twice."""
        for task in "ab":
            lead.delegate_sync("writer", task)

    lead.register_tool(blocking if is_sync else awaiting, name="twice")
    assert "max_delegations=1" in await (await lead.chat_async("Go", echo="none")).get_content()
    (record,) = lead.get_delegations()
    assert record.anchor is not None
    assert record.anchor in dispatcher_of(lead).branch()
    lead.set_turns([])
    assert record.anchor not in dispatcher_of(lead).branch()


async def test_a_stop_and_an_approval_rule_reach_the_children(model, client):
    def pay() -> str:
        """Pays."""
        return "paid"

    async def flow(task: str) -> str:
        """Has one pay, and then waits for another."""
        await current_agent().delegate("clerk", "Pay.")
        return (await current_agent().delegate("clerk", "Wait.")).outcome.answer

    gate = model.gate()
    model.script = {"Pay.": [Call("pay", {}), echo], "Wait.": [[gate, "Late."]]}
    agent = CodeAgent(flow, subagents=[Subagent("clerk", "Pays.", tools=[pay])])
    lead = LeadAgent(client, subagents=[agent], needs_approval=["pay"])
    running = asyncio.create_task(lead.delegate("flow", "Go"))
    await asyncio.to_thread(gate.wait)
    lead.stop()
    await running
    _, paying, waiting = lead.get_delegations()
    assert paying.transcript[1].approval.status == "rejected"
    assert waiting.outcome.status == "cancelled"


async def test_a_mistake_is_named(client):
    lead = LeadAgent(client, subagents=[CodeAgent(workflow)])
    assert "no agent named 'writer'" in (await lead.delegate("workflow", "a")).outcome.error
    with pytest.raises(ValueError, match="isolated"):
        CodeAgent(workflow, subagents=[writer], isolated=True)


async def test_a_sync_tool_may_delegate_on_a_loop_of_its_own(model, client):
    def both() -> str:
        """Writes twice."""

        async def gathered():
            return await asyncio.gather(lead.delegate("writer", "a"), lead.delegate("writer", "b"))

        return " ".join(record.outcome.answer for record in asyncio.run(gathered()))

    model.script = {"Go": [Call("both", {}), echo], "*": lambda task: task.upper()}
    client.register_tool(both)
    lead = LeadAgent(client, subagents=[writer], limits=Limits(max_concurrency=1))
    for _ in range(2):
        assert "A B" in await (await lead.chat_async("Go", echo="none")).get_content()
