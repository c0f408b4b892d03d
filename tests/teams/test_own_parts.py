"""A team's manager, judge and critic as any agent."""

import json

import pytest

from subagents import CodeAgent, LeadAgent, Memory, Subagent, current_agent, load_subagents
from subagents.teams import Team

from ..support.model_server import Prompt, delegate, echo

a, b = (Subagent(name, "Works.", prompt=f"You are member {name}.") for name in "ab")
MEMBERS = {Prompt("member a"): "From a.", Prompt("member b"): "From b."}


async def run(client, team, **options):
    lead = LeadAgent(client, subagents=[team], **options)
    record = await lead.delegate(team.name, "Go")
    await lead.finish()
    names = {each.delegation_id: each.agent for each in lead.get_delegations()}
    return record, [f"{names[r.parent_id]}/{r.agent}" for r in lead.get_delegations()[1:]]


async def test_a_manager_with_a_model_and_one_in_code_call_the_members(model, client):
    async def boss(task: str) -> str:
        """Manages."""
        return (await current_agent().delegate("b", task)).outcome.answer

    model.script = MEMBERS | {Prompt("You manage"): [delegate("b", "Part."), echo]}
    for manager in (CodeAgent(boss), Subagent("boss", "Manages.", prompt="You manage.")):
        record, tree = await run(client, Team("team", "", agents=[a, b], manager=manager))
        assert tree == ["team/boss", "boss/b"]
        assert record.outcome.answer.endswith("From b.")
        assert [step.agent for step in record.steps] == ["boss", "b"]


@pytest.mark.parametrize("member", ["a", "nobody"])
async def test_a_managers_plan_is_checked_and_obeyed_until_the_judge_exits(model, client, member):
    verdicts = iter(["It needs more.", "exit"])

    def planner(task: str) -> dict:
        """Plans."""
        return {"steps": [{"id": "1", "agents": [member]}], "loop": {"until": "x", "max_rounds": 5}}

    judge = CodeAgent(lambda task: next(verdicts), "umpire", "Judges.")
    model.script = MEMBERS
    team = Team("team", "", agents=[a, b], manager=CodeAgent(planner), judge=judge)
    record, tree = await run(client, team)
    if member == "a":
        assert tree == ["team/planner", *["team/a", "team/umpire"] * 2]
        assert record.outcome.answer == "From a."
    else:
        assert "plan of planner cannot be used" in record.outcome.error


async def test_a_managers_answer_is_taken_whole_though_it_holds_json(client):
    answer = 'The API returns {"answer": "42"} for that.'
    team = Team("team", "", agents=[a], manager=CodeAgent(lambda task: answer, "boss", "Manages."))
    record, _ = await run(client, team)
    assert record.outcome.answer == answer


@pytest.mark.parametrize(
    ("first", "last"),
    [
        ("continue", "**Exit.** A wins."),
        ("Decision: continue", "A wins."),
        ("Exit polls differ.\n```\nexit\n```\nVerdict: continue", "A wins."),
        ("**Final verdict:** Continue. It is open.", "A wins.\n\nVerdict: EXIT"),
        ("It is open.\n\n**Continue**", "Verdict: exit. A wins."),
        ('{"decision": "Continue", "summary": "?"}', '{"decision": "exit", "summary": "A wins."}'),
    ],
)
async def test_a_judge_may_answer_in_words_or_as_json(model, client, first, last):
    verdicts = iter([first, last])
    model.script = MEMBERS | {Prompt("You judge"): lambda _: next(verdicts)}
    judge = Subagent("umpire", "Judges.", prompt="You judge.")
    record, tree = await run(client, Team("team", "", agents=[a, b], mode="debate", judge=judge))
    assert (record.outcome.answer, len(tree)) == ("A wins.", 6)


async def test_a_critics_words_are_the_review_and_become_lessons(model, client, store):
    memory = Memory(store, "me")
    model.script = MEMBERS | {Prompt("You carp"): "Cite sources."}
    critic = Subagent("carper", "Carps.", prompt="You carp.")
    team = Team("team", "", agents=[a], critic=critic, self_improving=True)
    record, tree = await run(client, team, memory=memory)
    assert record.outcome.answer == "From a.\n\n### Review\n\nCite sources."
    assert tree == ["team/a", "team/carper", "team/lessons"]
    assert [note.text for note in await memory.notes("a")] == ["Cite sources."]


def test_a_judge_with_nothing_to_judge_is_refused():
    with pytest.raises(ValueError, match="only in a debate"):
        Team("team", "", agents=[a], judge=b)


async def test_files_name_them_and_a_critic_to_revise_for(model, client, tmp_path):
    files = {
        "team": "members: a\nmanager: Boss\ncritic: carper",
        "broken": "members: a\njudge: nobody",
        "unchecked": "until: nobody",
        "a": "until: carper\nmax_rounds: 1\nasks_user: yes\nsubtask_model: small",
        "Boss": "",
        "carper": "",
    }
    for name, keys in files.items():
        (tmp_path / f"{name}.md").write_text(f"---\ndescription: X\n{keys}\n---\nYou are {name}.")
    small = model.client("anthropic", model="small")
    loaded = load_subagents(tmp_path, model_aliases={"small": small})
    problems = [(problem.file, problem.message) for problem in loaded.problems]
    assert problems == [
        (f"{n}.md", "There is no agent named nobody.") for n in ("broken", "unchecked")
    ]

    model.script = {
        Prompt("are Boss"): [delegate("a", "Part."), echo],
        Prompt("are a."): "From a.",
        Prompt("are carper"): "Poor.",
    }
    agents = {agent.name: agent for agent in loaded.subagents}
    record, tree = await run(client, agents["team"])
    assert tree == ["team/Boss", "Boss/a", "a/carper", "team/carper"]
    assert "No answer was accepted in 1 round" in record.outcome.answer
    assert "ask_user" in json.dumps(model.asked("Part."))
    assert LeadAgent(client, subagents=[agents["a"]]).subtask_settings("a").model == "small"


def test_a_file_may_say_that_it_has_no_such_part(client, tmp_path):
    files = {
        "team": "members: a\njudge: true\ncritic: none\nmanager: off",
        "a": "until: none\nsubtask_model: gpt-4.1-mini",
    }
    for name, keys in files.items():
        (tmp_path / f"{name}.md").write_text(f"---\ndescription: X\n{keys}\n---\nYou are {name}.")
    loaded = load_subagents(tmp_path)
    assert (len(loaded.subagents), list(loaded.problems)) == (2, [])
    lead = LeadAgent(client, subagents=loaded.subagents)
    assert lead.subtask_settings("a").model == "gpt-4.1-mini"
