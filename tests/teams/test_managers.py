import json

import pytest

from subagents import Limits
from subagents.teams import Team

from ..support.model_server import Prompt, Status, delegate
from ..support.teams import CHECKER, JUDGE, MANAGER, graph, in_turn, members, role, tasks_for


def step(id, *agents, **more):
    return {"id": id, "agents": agents, **more}


def verdict(decision, summary):
    return {"decision": decision, "summary": summary}


def test_a_plan_is_on_record_and_obeyed(model, run):
    team = Team("t", "T.", agents=members(model, "abcde"), after={"e": ["a"]}, manager="plan")
    steps = [
        step("last", "e", instructions="Sum up.", wait_for=["argue"]),
        step("first", "a", instructions="Dig."),
        step("unneeded", "b", skip=True, wait_for=["first"]),
        step("argue", "c", "d", wait_for=["unneeded"]),
    ]
    model.script |= {MANAGER: in_turn({"steps": steps}), JUDGE: in_turn(verdict("exit", "Agreed."))}
    record = run(team)
    assert " ".join(r.agent for r in run.lead.get_delegations()) == "t manager a debate c d judge e"
    assert (record.outcome.answer, graph(record)[2]) == ("from-e", ("b", "skipped", [1]))
    assert "1. **last** (e, after argue, first) Sum up." in record.transcript[1].text
    assert "from-a" in tasks_for(model, role("c"))[0]
    assert all(text in tasks_for(model, role("e"))[0] for text in ("Sum up.", "Agreed.", "from-a"))


@pytest.mark.parametrize(
    ("checks", "ending"), [([False, True], "from-a"), ([False] * 3, "Longer.)")]
)
def test_a_loop_ends_at_its_condition_or_its_bound(model, run, checks, ending):
    team = Team("t", "T.", agents=members(model, "a"), manager="plan")
    plan = {"steps": [step("s", "a")], "loop": {"until": "It is long.", "max_rounds": 3}}
    model.script[MANAGER] = in_turn(plan)
    model.script[CHECKER] = in_turn(*({"met": met, "feedback": "Longer."} for met in checks))
    assert run(team).outcome.answer.endswith(ending)
    tasks = tasks_for(model, role("a"))
    assert ["Longer." in task for task in tasks] == [False] + [True] * (len(checks) - 1)


@pytest.mark.parametrize(
    ("plan", "fault"),
    [
        ({"steps": [step("s", "nobody")]}, "must name some of: a"),
        ({"steps": [step("s", "a", wait_for=["x"])]}, "waits for x"),
        ({"steps": [step("s", "a", wait_for=["s"])]}, "each other"),
        ({"steps": [step("s", "a", depends_on=[])]}, "depends_on"),
        ({"steps": [step("s", "a")] * 2}, "id of its own"),
        ({"steps": [step("s", "a")], "loop": {"until": "", "max_rounds": 99}}, "from 1 to 5"),
    ],
)
def test_a_bad_plan_goes_back_to_the_manager_and_never_runs(model, run, plan, fault):
    team = Team("t", "T.", agents=members(model, "a"), manager="plan")
    model.script[MANAGER] = json.dumps(plan)
    outcome = run(team).outcome
    assert (outcome.status, fault in outcome.error, len(model.requests)) == ("failed", True, 3)
    assert fault in str(model.conversations[1][-1])


def test_the_teams_order_holds_when_a_plan_leaves_a_member_out(model, run):
    team = Team("t", "T.", agents=members(model, "abc"), after={"b": "a", "c": "b"}, manager="plan")
    model.script[MANAGER] = in_turn({"steps": [step("1", "c"), step("2", "a")]})
    assert (run(team).outcome.answer, "from-a" in tasks_for(model, role("c"))[0]) == (
        "from-c",
        True,
    )


def test_a_tools_manager_calls_members_and_returns_a_structured_result(model, run):
    team = Team("t", "T.", agents=members(model, "abc"), manager="tools", mode="sync")
    turns = [[delegate("a", "One."), delegate("b", "Two.")], "I am done."]
    result = 'So: {"answer": "Both.", "unresolved": ["The date."]}'
    model.script[Prompt("through your team")] = lambda task: (
        turns if task == "The task." else result
    )
    record = run(team, limits=Limits(max_concurrency=1))
    assert record.outcome.answer == "Both.\n\nUnresolved:\n- The date."
    assert graph(record) == [("manager", "completed", []), *((n, "completed", [0]) for n in "ab")]
    assert json.loads(run.lead.get_delegations()[1].outcome.answer)["answer"] == "Both."
    assert "from-b" in str(model.conversations[-1])  # The second try did not call them again.


@pytest.mark.parametrize(
    ("decisions", "rounds"), [(["continue", "exit"], 2), (["continue"] * 9, 3)]
)
def test_a_debate_goes_on_until_the_judge_or_its_bound_ends_it(model, run, decisions, rounds):
    team = Team("t", "T.", agents=members(model, "ab"), mode="debate")
    model.script[JUDGE] = in_turn(
        *(verdict(d, f"Summary {n}.") for n, d in enumerate(decisions, 1))
    )
    record = run(team)
    assert record.outcome.answer == f"Summary {rounds}."
    expected = [(agent, n) for n in range(1, rounds + 1) for agent in ("a", "b", "judge")]
    assert [(s.agent, s.round) for s in record.steps] == expected
    assert "from-a" in tasks_for(model, role("b"))[0]
    assert all(text in tasks_for(model, role("a"))[1] for text in ("from-b", "Summary 1."))


def test_a_debate_outlives_a_speaker_but_not_its_judge(model, run):
    team = Team("t", "T.", agents=members(model, "ab"), mode="debate")
    model.script |= {role("a"): [Status(401)], JUDGE: [Status(401, "No key.")]}
    outcome = run(team).outcome
    assert (outcome.error.startswith("judge ended as failed"), "from-b" in outcome.answer) == (
        True,
        True,
    )
