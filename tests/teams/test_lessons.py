import json
import subprocess
import sys
from contextlib import closing

import pytest

from subagents import LeadAgent, Memory
from subagents.storage import open_store
from subagents.teams import Team

from ..support.model_server import Call, Status, delegate, echo
from ..support.teams import CRITIC, members, role, tasks_for
from ..support.waiting import eventually

NOTE = {"agent": "a", "note": "Cite the year.", "importance": 9}
REVIEW = json.dumps(
    {"issues": ["No year."], "inconsistencies": ["a and b differ."], "notes": [NOTE]}
)


@pytest.fixture
def team(model):
    return Team("t", "T.", agents=members(model, "ab"), after={"b": ["a"]}, self_improving=True)


def test_a_critics_review_follows_the_answer_and_its_failure_spoils_nothing(model, run):
    team = Team("t", "T.", agents=members(model, "ab"), after={"b": ["a"]}, critic=True)
    model.script[CRITIC] = REVIEW
    assert run(team).outcome.answer.split("\n\n") == [
        "from-b",
        "### Review",
        "Issues:\n- No year.",
        "Inconsistencies:\n- a and b differ.",
        "Notes:\n- a: Cite the year.",
    ]
    assert "from-a" in tasks_for(model, CRITIC)[0]
    assert "lessons" not in [record.agent for record in run.lead.get_delegations()]
    model.script[CRITIC] = [Status(401)]
    outcome = run(team).outcome
    assert (outcome.status, "review did not finish" in outcome.answer) == ("completed", True)


async def test_a_lesson_is_learnt_in_the_background_and_reaches_the_model_after_a_restart(
    model, client, team, either_url
):
    model.script[CRITIC] = [[gate := model.gate(), REVIEW]]
    with closing(open_store(either_url)) as store:
        lead = LeadAgent(client, subagents=[team], memory=Memory(store, "me"))
        assert (await lead.delegate("t", "Go.")).outcome.answer == "from-b"
        assert "tools" not in model.requests[0]
        gate.open()
        await lead.finish()
    own, _, _, lessons, critic = lead.get_delegations()
    assert (lessons.parent_id, lessons.outcome.answer) == (own.delegation_id, "- a: Cite the year.")
    assert (critic.parent_id, critic.usage.total_tokens) == (lessons.delegation_id, 20)

    model.script[role("a")] = [Call("recall", {"query": ""}), echo]
    with closing(open_store(either_url)) as store:
        for owner, knows in (("me", True), ("you", False)):
            lead = LeadAgent(client, subagents=[team], memory=Memory(store, owner))
            await lead.delegate("t", "Again.")
            await lead.finish()
            assert ("Cite the year." in tasks_for(model, role("b"))[-1]) == knows
        (note,) = await Memory(store, "me").notes()
    assert (note.importance, note.uses) == (5, 1)


async def test_background_work_holds_nothing_up_and_is_cancelled_cleanly(
    model, client, team, tmp_path
):
    model.script[CRITIC] = [[gate := model.gate(), REVIEW]]
    outer = Team("outer", "O.", agents=[team, *members(model, "c")], mode="sync")
    lead = LeadAgent(client, subagents=[outer], memory=Memory(tmp_path / "notes.json", "me"))
    assert (await lead.delegate("outer", "Go.")).outcome.status == "completed"
    await eventually(gate.reached.is_set)
    await lead.finish(0)
    cancelled = [r.agent for r in lead.get_delegations() if r.outcome.status == "cancelled"]
    assert cancelled == ["lessons", "critic"]
    await eventually(gate.abandoned.is_set)
    assert list(tmp_path.iterdir()) == []


SCRIPT = """
from chatlas import ChatAuto
from subagents import LeadAgent, Memory, Subagent
from subagents.teams import Team

team = Team("t", "T.", agents=[Subagent("a", "A.", prompt="Be a.")], self_improving=True)
LeadAgent(ChatAuto(), subagents=[team], memory=Memory("notes.json", "me")).delegate_sync("t", "Go.")
"""


def test_a_script_finishes_its_lessons_before_it_exits(model, team, tmp_path):
    model.script[CRITIC] = REVIEW
    options = {"cwd": tmp_path, "env": model.env(), "capture_output": True, "timeout": 120}
    assert subprocess.run([sys.executable, "-c", SCRIPT], **options).stderr == b""
    (note,) = json.loads((tmp_path / "notes.json").read_text())["owners"]["me"]["a"]
    assert note["text"] == "Cite the year."


@pytest.mark.parametrize("text", ['{"version": 1, "own', "[]", '{"version": 2, "owners": {}}'])
async def test_a_corrupt_memory_file_is_reported_and_kept(model, client, team, tmp_path, text):
    (path := tmp_path / "notes.json").write_text(text)
    model.script[CRITIC] = REVIEW
    lead = LeadAgent(client, subagents=[team], memory=Memory(path, "me"))
    assert (await lead.delegate("t", "Go.")).outcome.answer == "from-b"
    await lead.finish()
    assert "is damaged" in lead.get_delegations()[3].outcome.error
    assert path.read_text() == text


async def test_a_team_below_a_subtask_leaves_no_lessons(model, client, team, tmp_path):
    model.script |= {
        "Go": [Call("subtask", {"task": "Part."}), "Done."],
        "Part.": [delegate("t", "The task."), "Part done."],
        CRITIC: REVIEW,
    }
    memory = Memory(tmp_path / "notes.json", "me")
    lead = LeadAgent(client, subagents=[team], subtasks=True, memory=memory)
    await lead.chat_async("Go", echo="none")
    await lead.finish()
    assert [record.agent for record in lead.get_delegations()][1:] == ["t", "a", "b"]
    assert await memory.notes() == []
