import asyncio
import threading

import pytest

from subagents import CodeAgent, LeadAgent, Limits, load_subagents, run_agent
from subagents.specialists import research_team
from subagents.teams import LiveTeam, Team

from ..support.model_server import Call, Prompt, Status, delegate, echo
from ..support.teams import CRITIC, graph, in_turn, members, role, tasks_for
from ..support.waiting import eventually

DIAMOND = {"b": ["a"], "c": ["a"], "d": ["b", "c"]}


def test_in_a_diamond_the_middle_members_are_in_flight_together(model, client):
    team = Team("t", "T.", agents=members(model, "dcba"), after=DIAMOND)
    both = threading.Barrier(2)
    model.script |= {role(name): [[both, f"from-{name}"]] for name in "bc"}
    model.script["Go"] = [delegate("t", "The task."), echo]
    lead = LeadAgent(client, subagents=[team])
    assert lead.chat("Go", echo="none").content.endswith("Answer:\nfrom-d")
    own, *parts = lead.get_delegations()
    assert [(r.agent, r.parent_id) for r in parts] == [(n, own.delegation_id) for n in "acbd"]
    assert tasks_for(model, role("d")) == [
        "The task.\n\n## Result from b\n\nfrom-b\n\n## Result from c\n\nfrom-c"
    ]
    done = "completed"
    assert graph(own) == [("a", done, []), ("c", done, [0]), ("b", done, [0]), ("d", done, [2, 1])]
    assert (own.model, own.usage.requests, len(model.requests)) == (None, 0, 6)


def test_sync_runs_one_at_a_time_in_order_and_returns_the_terminal_results(model, run):
    record = run(Team("t", "T.", agents=members(model, "abc"), after={"b": "a"}, mode="sync"))
    assert record.outcome.answer == "## b\n\nfrom-b\n\n## c\n\nfrom-c"
    a, b, c = run.lead.get_delegations()[1:]
    assert a.ended_at <= b.started_at <= b.ended_at <= c.started_at


def test_a_failed_member_skips_what_depends_on_it_and_the_rest_finish(model, run):
    team = Team("t", "T.", agents=members(model, "abcde"), after=DIAMOND | {"e": ["d"]})
    model.script[role("b")] = [Status(401, "No key.")]
    record = run(team, limits=Limits(max_concurrency=1))
    statuses = [step.status for step in record.steps]
    assert statuses == ["completed", "failed", "completed", "skipped", "skipped"]
    assert record.outcome.status == "failed"
    assert record.outcome.answer == "## Result from c\n\nfrom-c\n\n## Result from a\n\nfrom-a"
    assert all(text in record.outcome.error for text in ("b ended as failed", "No key.", "d, e."))


@pytest.mark.parametrize("limits", [Limits(max_requests=2), Limits(max_delegations=3)])
def test_the_leads_limits_hold_for_the_whole_team(model, run, limits):
    record = run(Team("t", "T.", agents=members(model, "abcd"), after=DIAMOND), limits=limits)
    assert (record.outcome.status, len(model.requests)) == ("limit_reached", 2)


async def test_stop_ends_the_members_and_starts_no_more(model, client):
    team = Team("t", "T.", agents=members(model, "ab"), after={"b": ["a"]})
    model.script[role("a")] = [[gate := model.gate()]]
    lead = LeadAgent(client, subagents=[team])
    running = asyncio.create_task(lead.delegate("t", "Go."))
    await eventually(gate.reached.is_set)
    assert graph(lead.get_delegations()[0]) == [("a", "running", []), ("b", "pending", [0])]
    lead.stop()
    assert graph(await running) == [("a", "cancelled", []), ("b", "skipped", [0])]
    await eventually(gate.abandoned.is_set)
    assert len(model.requests) == 1


async def test_steering_reaches_the_parts_and_a_stop_keeps_what_they_found(model, client):
    team = Team("t", "T.", agents=members(model, "ab"), after={"b": ["a"]})
    first, second = model.gate(), model.gate()
    model.script |= {role("a"): [[first, "draft"]], "In French.": "ébauche", role("b"): [[second]]}
    lead = LeadAgent(client, subagents=[team])
    running = asyncio.create_task(lead.delegate("t", "Go."))
    await eventually(first.reached.is_set)
    lead.steer(lead.get_delegations()[0].delegation_id, "In French.")
    first.open()
    await eventually(second.reached.is_set)
    lead.stop()
    assert (await running).outcome.answer == "## Result from a\n\nébauche"
    assert tasks_for(model, role("b"))[0].endswith("ébauche\n\nThe user adds: In French.")


async def test_a_subscriber_may_send_more_and_a_long_answer_comes_whole(client):
    team, answers = Team("t", "T.", agents=[CodeAgent(lambda task: task * 40_000, "a", "A.")]), []

    async def again(record):
        if record.agent == "t":
            answers.append(len(record.outcome.answer))
            if len(answers) == 1:
                live.send("yy")

    async with LiveTeam(LeadAgent(client), team) as live:
        live.subscribe(again)
        live.send("x")
    assert answers == [40_000, 80_000]


async def test_a_live_team_takes_more_inputs_and_tells_subscribers_as_results_arrive(model, client):
    team = Team("t", "T.", agents=members(model, "ab"), after={"b": ["a"]})
    gate, told = model.gate(), []
    model.script[role("b")] = lambda task: [[gate, "slow"]] if task.startswith("One") else "quick"

    async def note(record):
        told.append((record.agent, record.task[:3]))

    async with LiveTeam(LeadAgent(client), team) as live:
        live.subscribe(lambda _: 1 / 0)
        live.subscribe(note)
        first = live.send("One")
        await eventually(lambda: told)
        assert (await live.send("Two")).outcome.answer == "quick"
        assert not first.done()
        gate.open()
    assert told == [("a", "One"), *((name, "Two") for name in "abt"), ("b", "One"), ("t", "One")]
    with pytest.raises(RuntimeError, match="async with"):
        live.send("Late")


def test_a_team_of_code_needs_no_model_and_can_hold_a_team():
    inner = Team("inner", "I.", agents=[CodeAgent(lambda task: task.upper(), "up", "Up.")])
    last = CodeAgent(lambda task: task.split()[-1], "last", "Last.")
    team = Team("t", "T.", agents=[inner, last], after={"last": ["inner"]})
    assert run_agent(team, "pear", timeout=60).outcome.answer == "PEAR"
    with pytest.raises(ValueError, match="needs a model"):
        run_agent(research_team, "Why?")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"after": {"a": ["b"], "b": ["c"], "c": ["a"]}}, "each other: a → c → b → a"),
        ({"after": {"a": ["a"]}}, "a → a"),
        ({"after": {"x": ["a"], "b": ["y"]}}, "names 'x', 'y'"),
        ({"agents": []}, "1 to 64"),
        ({"mode": "fast"}, "mode must be"),
        ({"mode": "debate", "manager": "plan"}, "has no manager"),
        ({"max_rounds": 0}, "max_rounds"),
        ({"needs_approval": ["typo"]}, "no such tool"),
    ],
)
def test_a_bad_team_is_refused_when_it_is_built(model, options, message):
    with pytest.raises(ValueError, match=message):
        Team("t", "T.", **{"agents": members(model, "abc"), **options})


def test_a_team_can_be_a_file(model, run, tmp_path):
    members(model, "abc")
    files = {name: f"description: {name}\n---\nBe {name}." for name in "abc"}
    files["0-team"] = (
        "members: a, b, c\nafter:\n  c: a, b\nmode: Sync\ncritic: yes\n---\nThe brief."
    )
    files["boss"] = "description: B.\nsubagents: 0-team\n---"
    files["loop"] = "members: a, b\nafter: {a: b, b: a}\n---"
    files["odd"] = "members: a\nmax_rounds: many\n---"
    files["outer"] = "members: loop\n---"
    for name, text in files.items():
        (tmp_path / f"{name}.md").write_text(f"---\n{text}")
    found = load_subagents(tmp_path)
    assert [(p.file, p.line) for p in found.problems if p.skipped] == [
        ("loop.md", 3),
        ("odd.md", 3),
        ("outer.md", 2),
    ]
    team, _, _, boss, _ = found.subagents
    model.script[CRITIC] = in_turn({"issues": []})
    assert (run(team).outcome.answer, boss.subagents) == (
        "from-c\n\n### Review\n\nNo issues.",
        [team],
    )
    assert "The brief." in str(model.conversations[-1][0])


def test_the_research_team_searches_in_parallel_writes_and_is_reviewed(model, run, services):
    both = threading.Barrier(2)
    model.script = {
        Prompt("Search for a few"): [[both, Call("web_search", {"query": "Alan Turing"})], echo],
        Prompt("at most 300 words"): "The report.",
        CRITIC: in_turn({"issues": ["Thin."]}),
    }
    assert run(research_team).outcome.answer == "The report.\n\n### Review\n\nIssues:\n- Thin."
    assert tasks_for(model, Prompt("at most 300 words"))[0].count("mathematician") == 2
