"""`subagents list`, `show` and `export`."""

import json

import pytest
from chatlas import UserTurn
from shinychat.types import ConversationPartition

from subagents import LeadAgent, Subagent, subagent_chat_history
from subagents.history._snapshot import first_record, with_unsaved_turns
from subagents.reports._formats import FORMATS
from subagents.runtime._threads import wait_for
from subagents.testing import ScriptedChat, call, delegate

from ..support.records import OPEN

SECRET = "sk-abcdefghijklmnopqrstuvwx"


def look_up() -> str:
    """Finds a value."""
    return f"inner {SECRET}"


@pytest.fixture
def run(store, cli):
    model = ScriptedChat(
        {
            "Old": [delegate("worker", "Abandoned."), "Gone."],
            "Go": [
                [delegate("boss", "Lead."), delegate("worker", "Break."), call("look_up")],
                "Done.",
            ],
            "Lead.": [delegate("worker", "Find."), "Led."],
            "Find.": [call("look_up"), "Pears\x1b[2J"],
            "Abandoned.": "ok",
        }
    )
    model.register_tool(look_up)
    worker = Subagent("worker", "Works.", prompt="Be exact.", tools=[look_up])
    agents = [worker, Subagent("boss", "Leads.", subagents=[worker])]
    lead = LeadAgent(model, subagents=agents, delegation_disclosure=OPEN)
    saved = subagent_chat_history(lead=lead, requester=lambda: None)
    for question in ("Old", "Go"):
        lead.set_turns([])
        lead.conversation_id = "c_one"
        lead.chat(question, echo="none")
    conversation = with_unsaved_turns(first_record("c_one", UserTurn("Go")), lead.get_turns())
    saved.on_save(conversation.values)
    wait_for(store.put(ConversationPartition("chat", "user:a"), conversation))
    wait_for(
        store.put(ConversationPartition("chat", "user:b"), first_record("c_two", UserTurn("Hi")))
    )

    def invoke(*arguments, code=0):
        output = cli(*arguments, code=code)
        assert SECRET not in output
        return output

    invoke.records = {record.task: record for record in lead.get_delegations()}
    return invoke


def test_list_shows_every_owners_conversations_or_one_owners(run):
    assert [line.split()[0] for line in run("list").splitlines()] == ["ID", "c_two", "c_one"]
    assert "c_two" not in run("list", "--owner", "a")
    assert run("list", "--owner", "nobody") == "No conversations.\n"


def test_show_draws_a_tree_that_cannot_drive_the_terminal(run):
    tree = run("show", "c_o")
    heads = [line.partition(" [")[0] for line in tree.splitlines() if "─" in line]
    assert heads == ["├─ ✓ boss", "│  └─ ✓ worker", "└─ ✕ worker", "└─ ✓ worker"]
    assert tree.index("On other branches") < tree.index("Abandoned.")
    assert ("\x1b" in tree, r"answer: Pears\x1b[2J" in tree) == (False, True)
    one = run("show", "c_one", run.records["Find."].delegation_id[:8])
    assert all(text in one for text in ("inner [masked]", "Be exact.", "shown as"))


def test_export_holds_the_conversation_and_goes_through_the_policy(run, tmp_path):
    whole = json.loads(run("export", "c_one"))
    (reply,) = whole["replies"]
    assert (reply["question"], len(reply["delegation_ids"])) == ("Go", 3)
    assert [entry.get("text") or entry["result"] for entry in reply["said"]] == [
        "inner [masked]",
        "Done.",
    ]
    assert len(whole["delegations"]) == 4

    for kind in FORMATS:
        outcomes, none = (
            run("export", "c_one", "--format", kind, "--disclosure", d)
            for d in ("outcomes", "none")
        )
        assert ("Pears" in outcomes, "Be exact." in outcomes) == (True, False)
        has_the_chat = kind != "csv"  # That has only the subagents.
        assert ("Done." in none, "Pears" in none, "Lead." in none) == (has_the_chat, False, False)
    for name, start in [("a.HTML", "<!doctype"), ("a.md", "# Go")]:
        run("export", "c_one", "-o", tmp_path / name)
        assert (tmp_path / name).read_text().startswith(start)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["show", "c_"], "2 conversations have an id"),
        (["show", "c_one", "--owner", "b"], "No conversation has an id"),
        (["show", "c_one", "zz"], "No subagent has an id"),
        (["show", "c_one", "--disclosure", "some"], "SUBAGENTS_DISCLOSURE is not valid"),
        (["export", "c_one", "-o", "missing/a.json"], "Cannot write"),
        (["export", "c_one", "-o", "a.pdf"], "There is no .pdf export"),
        (["list", "--store", "sqlite:///typo.db"], "There is no store at"),
    ],
)
def test_a_mistake_gets_one_clear_line(run, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert message in run(*arguments, code=1)
    assert not (tmp_path / "typo.db").exists()
