import asyncio
import threading
from datetime import date

import pytest

from subagents import CodeAgent, LeadAgent, Subagent, current_agent, run_agent, run_agents
from subagents.specialists import calculator

from ..support.model_server import delegate, echo


def count_words(text):
    """Counts words."""
    return len(text.split())


async def scale(size: float, times: int = 2) -> dict:
    """Multiplies."""
    return {"size": size * times}


class Greeter:
    """Greets."""

    name = "greeter"

    def __init__(self):
        self.greeted = 0

    def run(self, task: str) -> str:
        self.greeted += 1
        return f"Hello, {task} ({self.greeted})"


def test_a_function_on_a_lead_leaves_the_same_record_with_no_model(model, client):
    model.script["Go"] = [
        [delegate("count_words", "a b c"), delegate("scale", '{"size": 4}')],
        echo,
    ]
    lead = LeadAgent(client, subagents=[CodeAgent(count_words), CodeAgent(scale)])
    reply = lead.chat("Go", echo="none").content
    assert ("Answer:\n3" in reply, '"size":8.0' in reply.replace(" ", "")) == (True, True)
    record = lead.get_delegations()[0]
    assert (record.model, record.usage.requests, record.usage.tool_calls) == (None, 0, 1)
    task, call = record.transcript
    assert (task.text, call.name, call.result) == ("a b c", "count_words", "3")
    assert len(model.requests) == 2
    assert '"times"' in model.requests[0]["tools"][0]["function"]["description"]


@pytest.mark.parametrize("isolated", [False, True])
def test_a_class_gets_a_new_instance_for_each_task(isolated):
    agent = CodeAgent(Greeter, isolated=isolated)
    records = run_agents([(agent, "a"), (agent, {"task": "b"}), (agent, '{"x": 1}')], timeout=60)
    assert [r.outcome.answer for r in records] == [
        "Hello, a (1)",
        "Hello, b (1)",
        'Hello, {"x": 1} (1)',
    ]
    assert (agent.name, agent.description) == ("greeter", "Greets.")


def test_a_batch_runs_together_and_keeps_its_order_and_its_one_deadline():
    barrier = threading.Barrier(3, timeout=30)

    def meet(task):
        """Waits for the others."""
        barrier.wait()
        return current_agent().name + task

    async def hang():
        """Never ends."""
        await asyncio.Event().wait()

    meeting = [(CodeAgent(meet), task) for task in "123"]
    others = [(CodeAgent(scale), {"size": "big"}), (CodeAgent(scale), "4"), (calculator, "2^10")]
    outcomes = [record.outcome for record in run_agents([*meeting, *others], timeout=60)]
    assert [o.answer for o in outcomes] == ["meet1", "meet2", "meet3", None, None, "2^10 = 1024"]
    assert ("size: Input should be" in outcomes[3].error, "JSON object" in outcomes[4].error) == (
        True,
        True,
    )
    late = run_agents([(CodeAgent(hang), "Go.")] * 200, timeout=0.05)
    assert {(r.outcome.status, r.outcome.error) for r in late} == {
        ("timed_out", "Stopped at the limit timeout=0.05 seconds.")
    }
    assert run_agents([]) == []


def test_an_approval_rule_above_it_holds(client):
    ran = []
    agent = CodeAgent(lambda task: ran.append(task), "pay", "Pays.")
    lead = LeadAgent(
        client, subagents=[agent], needs_approval=["pay"], approver=lambda r: r.reject()
    )
    record = lead.delegate_sync("pay", "5")
    assert (ran, record.outcome.status, record.transcript[1].approval.status) == (
        [],
        "failed",
        "rejected",
    )


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: CodeAgent("count"), "is a function"),
        (lambda: CodeAgent(lambda task: task), "description or a docstring"),
        (lambda: CodeAgent(lambda *args: 1, "a", "A."), "must all have names"),
        (lambda: run_agent(count_words, "a"), "needs CodeAgent"),
        (lambda: run_agent(Subagent("a", "A."), "Go."), "needs a model"),
        (lambda: run_agent(CodeAgent(count_words), "a", timeout=0), "timeout"),
    ],
)
def test_a_mistake_is_named_at_once(mistake, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mistake()


@pytest.mark.parametrize("isolated", [False, True])
def test_hints_may_be_strings_and_a_generator_gives_the_same_either_way(isolated):
    def days(start: "date", count: "int"):
        """Lists days."""
        yield from (str(start.day + n) for n in range(count))

    agent = CodeAgent(days, isolated=isolated)
    assert (
        run_agent(agent, {"start": "2027-01-05", "count": 2}, timeout=60).outcome.answer == "5\n6"
    )
