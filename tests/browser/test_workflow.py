"""examples/workflow, and what it shows: questions, state, adding to a reply, and memory."""

import json
import threading

from playwright.sync_api import expect

from ..support.apps import ROOT
from ..support.model_server import Prompt, delegate, echo
from ..support.waiting import until

ASKED = "I always want metric units. Report on tides."
FACT = {"quote": "I always want metric units", "note": "Wants metric units."}


def facts_in(message):
    return json.dumps({"facts": [FACT] if FACT["quote"] in message else []})


def reporting(model, before_research=()):
    def critic(task):
        return "ACCEPTED" if "Second draft" in task else "Add sources."

    model.first = {Prompt("You keep notes"): facts_in}
    model.script = {
        ASKED: [delegate("report", "tides"), echo],
        "Again.": [delegate("report", "waves"), "Done again."],
        Prompt("List what you know"): lambda task: [[*before_research, f"Found: {task}"]],
        Prompt("Use only the findings"): lambda task: (
            f"{'First' if 'Write on' in task else 'Second'} draft"
        ),
        Prompt("Accept only"): critic,
    }


def start(serve, model):
    return serve(ROOT / "examples" / "workflow" / "app.py", env=model.env())


def test_a_workflow_asks_revises_is_steered_and_reopens_with_its_state(serve, visit, model):
    reporting(model, [threading.Barrier(3)])
    app = start(serve, model)
    tab = visit(app.url)
    tab.send(ASKED)
    question = tab.page.get_by_role("region", name="report asks")
    expect(question).to_contain_text("Who will read the report?")

    adding = tab.page.get_by_role("region", name="Adding to the reply")
    tab.input.press_sequentially("Make it")
    tab.input.press("Shift+Enter")
    tab.input.press_sequentially("rhyme.")
    adding.get_by_role("button", name="Add to this reply").click()
    adding.get_by_role("button", name="Take back").click()
    expect(tab.input).to_contain_text("rhyme.")
    assert tab.input.inner_text().strip() == "Make it\nrhyme."
    tab.send("Keep it <b>short</b>.")
    expect(adding).to_contain_text("Keep it <b>short</b>.")
    expect(tab.input).to_have_text("")

    question.get_by_role("button", name="Answer").click()
    expect(question).to_contain_text("1 to 10,000 characters")
    question.get_by_role("textbox").fill("sailors")
    question.get_by_role("textbox").press("Enter")
    expect(tab.chat).to_contain_text("Second draft")
    expect(tab.page.get_by_role("region", name="Noted")).to_contain_text("Wants metric units.")
    sent = json.dumps(model.requests)
    assert ("for sailors" in sent, "rhyme" in sent) == (True, False)
    assert model.asked(ASKED)[1]["messages"][-1]["role"] == "user"
    assert "Keep it <b>short</b>." in json.dumps(model.asked(ASKED)[1]["messages"][-1])
    until(lambda: list(app.statuses()[0].values()) == ["completed"] * 8)

    app.restart()
    tab.reload()
    expect(tab.chat.locator("subagent-added")).to_have_text("Keep it <b>short</b>.")
    tab.open_panel()
    expect(tab.rows.and_(tab.page.locator("[data-status=completed]"))).to_have_count(8)
    expect(tab.rows.first).to_contain_text("With 6 subagents")
    exported = tab.export("Markdown").read_text()
    assert "Keep it" in exported
    assert "The question was answered" in exported
    tab.ask("Again.", "Done again.")  # with no question
    assert "Write on waves for sailors" in json.dumps(model.requests)

    tab.new()
    tab.send("Again.")
    expect(question).to_be_visible()
    assert "Wants metric units." in json.dumps(model.asked("Again.")[-1])
    question.get_by_role("button", name="Skip").click()
    expect(tab.chat).to_contain_text("Done again.")
    assert "Write on waves for anyone" in json.dumps(model.requests)
    assert tab.errors == []


def test_an_edit_takes_the_state_back_and_the_other_branch_keeps_it(serve, visit, model):
    reporting(model)
    tab = visit(start(serve, model).url)
    question = tab.page.get_by_role("region", name="report asks")

    def answer(reader, ending):
        seen = len(tab.frames)
        question.get_by_role("textbox").fill(reader)
        question.get_by_role("textbox").press("Enter")
        expect(tab.chat).to_contain_text(ending)
        tab.wait_until_saved(seen)

    tab.send(ASKED)
    answer("sailors", "Second draft")
    tab.start_edit(0, ASKED)
    answer("divers", "Second draft")
    tab.reload()
    tab.chat.locator(".shiny-chat-user-message").hover()
    tab.chat.get_by_role("button", name="Previous").click()
    expect(tab.chat).to_contain_text("1 / 2")
    tab.ask("Again.", "Done again.")
    assert "Write on waves for sailors" in json.dumps(model.requests)


def test_a_note_is_undone_and_memory_is_turned_off(serve, visit, model):
    model.first = {Prompt("You keep notes"): facts_in}
    model.script = {"*": "Fine."}
    app = start(serve, model)
    tab = visit(app.url)
    noted = tab.page.get_by_role("region", name="Noted")
    tab.ask(ASKED, "Fine.")
    noted.get_by_role("button", name="Undo").click()
    expect(noted).to_be_hidden()
    tab.new()
    tab.ask(ASKED, "Fine.")
    assert "Wants metric" not in json.dumps(model.requests[2])

    noted.get_by_role("button", name="Memory").click()
    dialog = tab.page.get_by_role("dialog")
    expect(dialog).to_contain_text("Wants metric units.")
    seen = len(tab.frames)
    dialog.get_by_role("checkbox").uncheck()
    tab.wait_for_frame('"automatic": false', seen)
    tab.reload()
    tab.new()
    tab.ask("Hello.", "Fine.")
    (request,) = model.asked("Hello.")
    assert "metric" not in json.dumps(request)
