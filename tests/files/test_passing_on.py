"""A file reaches every agent that works on the conversation later, as it was left."""

import json
import shutil

import pytest

from subagents import Artifact, CodeAgent, Subagent, current_agent
from subagents.teams import Team
from subagents.testing import call, delegate

from ..support.waiting import eventually
from .test_returned import Visit

SALES = Artifact("sales.csv", b"r,a\nN,1\n")


def listing() -> str:
    """Gives the start of each file."""
    files = current_agent().workspace.iterdir()
    return json.dumps({path.name: path.read_text()[:20] for path in files})


LISTS = [call("listing"), lambda results: results[0]]


async def said_to(visit, *contents):
    await visit.lead.chat_async(*contents, echo="none")
    return visit.lead.get_last_turn().text


@pytest.mark.parametrize("before", [[], [call("listing")]], ids=["new", "after a tool"])
async def test_an_upload_during_a_handoff_reaches_its_tools(before):
    script = {
        "Hi": [call("hand_off", agent="guide", task="Help.")],
        "Help.": [*before, "Send a file."],
        "Here": LISTS,
    }
    visit = Visit(Subagent("guide", "Guides.", tools=[listing], handoff=True), script=script)
    await said_to(visit, "Hi")
    said = await said_to(visit, "Here", SALES)
    visit.lead.stop()
    assert list(json.loads(said)) == ["sales.csv"]


async def test_a_handoffs_files_are_the_leads_afterwards():
    def note():
        """Takes a note."""
        return Artifact("n.txt", b"note")

    script = {
        "Hi": [call("hand_off", agent="guide", task="Help."), "Back."],
        "Help.": "Yes?",
        "Do": [call("note"), call("hand_back", summary="Made it.")],
        "List": LISTS,
        "*": "ok",
    }
    visit = Visit(Subagent("guide", "Guides.", tools=[note], handoff=True), script=script)
    visit.lead.register_tool(listing)
    await said_to(visit, "Hi")
    await said_to(visit, "Do")
    assert json.loads(await said_to(visit, "List")) == {"n.txt": "note"}


async def test_what_code_attached_is_there_for_a_follow_up_and_the_next_task():
    visit = Visit(Subagent("m", "M.", tools=[listing]), script={"Go.": "ok", "More": LISTS})
    first = await visit.lead.delegate("m", "Go.", attachments=[SALES])
    followed = await visit.lead.follow_up(first.delegation_id, "More")
    following = await visit.lead.delegate("m", "More")
    for record in (followed, following):
        assert list(json.loads(record.outcome.answer)) == ["sales.csv"]


async def test_passing_an_upload_on_does_not_undo_an_agents_change():
    def clean(task: str):
        """Cleans."""
        return Artifact("sales.csv", b"cleaned")

    passes_on = call("delegate", agent="m", task="More", attachments=[1])
    steps = [delegate("clean", "x"), passes_on, delegate("m", "More")]
    script = {"Do": [*steps, "Done."], "More": LISTS}
    visit = Visit(CodeAgent(clean), Subagent("m", "M.", tools=[listing]), script=script)
    await said_to(visit, "Do", SALES)
    assert json.loads(visit.lead.get_delegations()[-1].outcome.answer) == {"sales.csv": "cleaned"}


async def test_changing_a_large_file_leaves_its_copy_alone():
    def back_up() -> None:
        """Copies."""
        folder = current_agent().workspace
        shutil.copy(folder / "big.csv", folder / "backup.csv")

    def change() -> None:
        """Changes."""
        (current_agent().workspace / "big.csv").write_text("cleaned")

    visit = Visit(script={"1": [call("back_up"), "ok"], "2": [call("change"), "ok"], "3": LISTS})
    for tool in (back_up, change, listing):
        visit.lead.register_tool(tool)
    await said_to(visit, "1", Artifact("big.csv", b"1,2\n" * 400_000))
    await said_to(visit, "2")
    assert json.loads(await said_to(visit, "3")) == {
        "big.csv": "cleaned",
        "backup.csv": "1,2\n" * 5,
    }


async def test_two_uploads_of_one_name_are_both_there():
    visit = Visit(script={"Go": LISTS})
    visit.lead.register_tool(listing)
    uploads = Artifact("jan/export.csv", b"jan"), Artifact("feb/export.csv", b"feb")
    said = await said_to(visit, "Go", *uploads)
    assert json.loads(said) == {"export.csv": "jan", "export-2.csv": "feb"}


async def test_a_teams_members_may_choose_one_name():
    def report(task: str):
        """Reports."""
        return Artifact("report.md", current_agent().name.encode())

    members = [CodeAgent(report, "north", "North."), CodeAgent(report, "south", "South.")]
    visit = Visit(Team("both", "Both.", agents=members))
    record = await visit.lead.delegate("both", "Go.")
    opened = [await visit.saved.open_file(record.delegation_id, f) for f in record.outcome.files]
    assert sorted(opened) == [b"north", b"south"]


async def test_a_workspace_goes_when_its_agent_ends():
    folders = []

    def look(task: str):
        """Looks."""
        folders.append(current_agent().workspace)
        return listing()

    record = await Visit(CodeAgent(look)).lead.delegate("look", "x", attachments=[SALES])
    assert "sales.csv" in record.outcome.answer
    await eventually(lambda: not folders[0].exists())
