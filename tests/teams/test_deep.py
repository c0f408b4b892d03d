"""The real deepagents package, against the local server."""

import asyncio
import subprocess
import sys

import pytest

from subagents import LeadAgent, Limits
from subagents.teams import Team

from ..support.model_server import Call, Prompt, echo
from ..support.protocols import PROTOCOLS
from ..support.teams import graph, members, role
from ..support.waiting import eventually

SUPERVISOR = Prompt("by the task tool")


def task(agent, description="Do it."):
    return Call("task", {"subagent_type": agent, "description": description})


@pytest.mark.parametrize("mode", ["deep", "deep_invoke"])
def test_its_subagents_are_records_and_its_interrupts_are_approvals(model, run, mode):
    paid = []

    def pay(to: str, amount: int = 1) -> str:
        """Pays."""
        paid.append((to, amount))
        return f"paid {to}"

    def approver(request):
        request.approve() if request.arguments["to"] == "x" else request.reject("Not y.")

    team = Team(
        "t", "T.", agents=members(model, "ab"), mode=mode, tools=[pay], needs_approval=["pay"]
    )
    model.script[SUPERVISOR] = [
        [
            task("a"),
            task("b"),
            task("nobody"),
            Call("write_file", {"file_path": "/n", "content": "c"}),
        ],
        [Call("pay", {"to": "x", "amount": "5"}), Call("pay", {"to": "y"})],
        echo,
    ]
    record = run(team, approver=approver, limits=Limits(max_concurrency=1))
    for text in ("from-a", "from-b", "no agent named 'nobody'", "paid x", "Not y."):
        assert text in record.outcome.answer
    _, supervisor, *below = run.lead.get_delegations()
    assert paid == [("x", 5)]
    assert sorted((r.agent, r.parent_id) for r in below) == [
        (n, supervisor.delegation_id) for n in "ab"
    ]
    calls = supervisor.transcript[1:-1]
    assert [call.name for call in calls] == [*["delegate"] * 3, "write_file", "pay", "pay"]
    assert [call.approval.status for call in calls[-2:]] == ["approved", "rejected"]
    assert {call.delegation_id for call in calls[:2]} == {r.delegation_id for r in below}
    assert all(call.result or call.error for call in calls)
    assert (supervisor.usage.requests, supervisor.usage.total_tokens, len(graph(record))) == (
        3,
        60,
        3,
    )


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_it_works_through_each_api_and_within_the_limits(model, protocol):
    team = Team("t", "T.", agents=members(model, "a"), mode="deep")
    model.script |= {SUPERVISOR: [task("general-purpose", "Part.")], "Part.": "Done."}
    lead = LeadAgent(model.client(protocol), subagents=[team], limits=Limits(max_requests=5))
    assert lead.delegate_sync("t", "Go.").outcome.status == "limit_reached"
    assert (len(model.requests), lead.get_delegations()[2].agent) == (5, "general-purpose")


async def test_steering_stays_in_its_context_and_a_malformed_call_is_only_an_error(model, client):
    team = Team("t", "T.", agents=members(model, "a"), mode="deep", needs_approval=["delegate"])
    model.script |= {
        "Go.": [[gate := model.gate(), "Draft."]],
        "Again.": [Call("task", "[1]"), "Final."],
    }
    lead = LeadAgent(client, subagents=[team])
    running = asyncio.create_task(lead.delegate("t", "Go."))
    await eventually(gate.reached.is_set)
    lead.steer(lead.get_delegations()[0].delegation_id, "Again.")
    gate.open()
    assert (await running).outcome.answer == "Final."


async def test_stop_ends_the_graph(model, client):
    team = Team("t", "T.", agents=members(model, "a"), mode="deep")
    model.script |= {SUPERVISOR: [task("a"), echo], role("a"): [[gate := model.gate()]]}
    lead = LeadAgent(client, subagents=[team])
    running = asyncio.create_task(lead.delegate("t", "Go."))
    await eventually(gate.reached.is_set)
    lead.stop()
    await running
    await eventually(gate.abandoned.is_set)
    assert [r.outcome.status for r in lead.get_delegations()] == ["cancelled"] * 3
    assert len(model.requests) == 2


WITHOUT = """
import sys
sys.modules.update(dict.fromkeys(["deepagents", "langchain", "langchain_core", "langgraph"]))
from subagents.specialists import clock, research_team
from subagents.teams import Team
Team("t", "T.", agents=[clock], mode="deep")
"""


def test_all_else_imports_without_it_and_the_mode_names_its_install_command():
    done = subprocess.run([sys.executable, "-c", WITHOUT], capture_output=True, text=True)
    assert done.stderr.strip().endswith(
        'ImportError: This mode needs an extra: pip install "deepagents>=0.7,<0.8"'
    )
