"""Approvals, steering, handoffs and memory, as a user works them."""

import json

import pytest
from playwright.sync_api import expect

from ..support.apps import records_in
from ..support.model_server import Call, delegate, echo
from ..support.waiting import until


def pay(to, amount=500):
    return Call("pay", {"to": to, "amount": amount})


def script_payments(model, *calls):
    model.script = {
        "Go": [delegate("manager", "Manage."), "All done."],
        "Manage.": [delegate("worker", "Pay."), "managed"],
        "Pay.": [list(calls), echo],
        "Hello": "Hello again.",
    }


def requests_in(tab):
    return tab.page.get_by_role("region", name="Approvals").get_by_role("group")


def click(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def paid(app):
    runs = app.folder / "tool-runs"
    return sorted(runs.read_text().split()) if runs.exists() else []


def decisions(app):
    worker = records_in(app.conversations()[0])[-1]
    return [e.approval for e in worker.transcript if e.kind == "tool_call" and e.approval]


def test_a_grandchilds_calls_are_approved_edited_and_rejected_with_the_panel_shut(
    team, visit, model
):
    script_payments(model, pay("a"), pay("b"), pay("<b>c</b>\u202e"), pay("small", 1))
    app = team(SUBAGENTS_OWNER="sam")
    tab = visit(app.url)
    tab.send("Go")
    cards = requests_in(tab)
    expect(cards).to_have_count(3)
    expect(cards.first).to_contain_text("worker wants to run pay")
    expect(cards.last.locator("dd")).to_have_text(["<b>c</b>\\u202e", "500"])
    expect(tab.panel).to_be_hidden()

    cards.last.get_by_label("Reason").fill("Unknown payee.")
    click(cards.first, "Approve")
    expect(cards).to_have_count(2)
    click(cards.first, "Edit")
    for wrong, message in [("{", "not valid JSON"), ("null", "an object"), ("{}", "required")]:
        cards.first.get_by_label("Arguments").fill(wrong)
        click(cards.first, "Approve")
        expect(cards.first.get_by_role("alert")).to_contain_text(message)
    cards.first.get_by_label("Arguments").fill('{"to": "b", "amount": 7}')
    click(cards.first, "Approve")
    expect(cards).to_have_count(1)
    seen = len(tab.frames)
    click(cards.first, "Reject")
    tab.wait_for_frame('"history_update"', seen)

    assert paid(app) == ["'a-500'", "'b-7'", "'small-1'"]
    assert [(d.status, d.by, d.reason) for d in decisions(app)] == [
        ("approved", "sam", None),
        ("edited", "sam", None),
        ("rejected", "sam", "Unknown payee."),
    ]
    tab.reload()
    tab.open_panel()
    tab.pick("Pay.")
    expect(tab.transcript).to_contain_text("The call to pay was refused by sam")
    expect(cards).to_have_count(0)


@pytest.mark.parametrize(("button", "runs"), [("Approve all", 2), ("Reject all", 0)])
def test_all_can_be_decided_at_once_whatever_the_viewer_may_see(team, visit, model, button, runs):
    script_payments(model, pay("a"), pay("b"))
    app = team(SUBAGENTS_DISCLOSURE="none")
    tab = visit(app.url)
    tab.send("Go")
    expect(requests_in(tab)).to_have_count(2)
    for forged in (None, "x", {"ids": [[], "nope"], "approve": True}):
        tab.set_input("subagents-panel_decide", forged)
    click(tab.page, button)
    expect(tab.chat).to_contain_text("All done.")
    assert len(paid(app)) == runs


@pytest.mark.parametrize("ending", ["cancelled", "interrupted"])
def test_stop_or_a_closed_tab_refuses(team, visit, model, ending):
    script_payments(model, pay("a"))
    app = team(SUBAGENTS_KEEP_RUNNING="0")
    tab = visit(app.url)
    tab.send("Go")
    expect(requests_in(tab)).to_have_count(1)
    if ending == "cancelled":
        tab.page.get_by_role("button", name="Stop").click()
        expect(requests_in(tab)).to_have_count(0)
    else:
        tab.page.close()
    until(lambda: app.statuses() == [{"Manage.": ending, "Pay.": ending}])
    assert ([d.status for d in decisions(app)], paid(app)) == (["rejected"], [])


def test_one_subagent_is_steered_and_another_is_stopped(team, visit, model):
    first, second = model.gate(), model.gate()
    model.script = {
        "Go": [[delegate("worker", "First."), delegate("worker", "Second.")], "All done."],
        "First.": [[first, Call("look_up", {"key": "k"})], "Bonjour."],
        "Second.": [[second]],
    }
    tab = visit(team().url)
    tab.open_panel()
    tab.send("Go")
    first.wait()
    tab.pick("First.")
    message = tab.panel.get_by_label("Message to the subagent")
    message.fill("Forget it.")
    click(tab.panel, "Steer")
    click(tab.panel, "Clear")
    expect(tab.panel.get_by_text("1 message waits")).to_be_hidden()
    message.fill("In French.")
    message.press("Enter")
    expect(tab.panel.get_by_text("1 message waits")).to_be_visible()
    first.open()
    expect(tab.transcript).to_contain_text("Bonjour.")
    expect(tab.transcript.locator(".shiny-chat-user-message").last).to_contain_text("In French.")
    expect(message).to_have_count(0)
    assert "Forget it." not in json.dumps(model.requests)

    tab.pick("Second.")
    click(tab.panel, "Stop")
    tab.expect_rows({"First.": "completed", "Second.": "cancelled"})
    expect(tab.chat).to_contain_text("All done.")


@pytest.mark.parametrize(
    ("file", "panel", "agent"),
    [("team.py", "subagents", "worker"), ("plain.py", "panel", "editor")],
)
def test_a_forged_stop_is_refused_unless_allowed(team, visit, model, file, panel, agent):
    gate = model.gate()
    model.script = {"Go": [delegate(agent, "Work."), echo], "Work.": [[gate, "worked"]]}
    tab = visit(team(file, SUBAGENTS_DISCLOSURE="none").url)
    tab.send("Go")
    gate.wait()
    delegation_id = tab.page.locator("subagent-card").get_attribute("data-delegation")
    tab.set_input(f"{panel}-panel_act", {"id": delegation_id, "action": "stop"})
    expect(tab.notice).to_contain_text("may not steer")
    gate.open()
    expect(tab.chat).to_contain_text("Status: completed")


@pytest.mark.parametrize("ending", ["reload", "kill", "back"])
def test_a_handoff_shows_in_the_chat_and_stays_out_of_the_leads_sight(team, visit, model, ending):
    model.script = {
        "Help": [Call("hand_off", {"agent": "guide", "task": "Guide them."})],
        "Guide them.": "Where to?",
        "North": "Take the bridge.",
        "Thanks": "The lead again.",
    }
    app = team(SUBAGENTS_KEEP_RUNNING="0" if ending == "reload" else "1")
    tab = visit(app.url)
    bar = tab.page.get_by_role("region", name="Active agent")
    tab.ask("Help", "Where to?")
    tab.ask("North", "Take the bridge.")
    expect(bar).to_contain_text("You are talking with guide")
    if ending == "back":
        click(bar, "Back to the lead")
        expect(bar).to_be_hidden()
    elif ending == "kill":
        app.kill()
        app.start()
    status = "completed" if ending == "back" else "interrupted"
    until(lambda: ending != "back" or app.statuses() == [{"Guide them.": status}])
    tab.reload()
    expect(tab.chat.locator("subagent-speaker")).to_have_text(["guide", "guide"])
    expect(tab.chat).to_contain_text("Take the bridge.")
    expect(bar).to_be_hidden()
    tab.ask("Thanks", "The lead again.")
    assert "North" not in json.dumps(model.requests[-1])
    assert f"Status: {status}" in json.dumps(model.requests[-1])
    tab.open_panel()
    tab.expect_rows({"Guide them.": status})
    assert len(app.conversations()) == 1


def test_the_shipped_quiz_works_with_no_model(serve, visit):
    tab = visit(serve().url)
    tab.ask("Quiz me.", "Question 1 of 3")
    a, _, b = tab.chat.text_content().rpartition("what is ")[2].partition("?")[0].split()
    tab.ask(f"It is {int(a) * int(b)}", "Right. Question 2 of 3")
    tab.ask("hm", "Answer with a number")
    tab.ask("0", "Question 3 of 3")
    tab.ask("0", "The score is 1 out of 3.")
    expect(tab.page.get_by_role("region", name="Active agent")).to_be_hidden()
    tab.ask("2 + 2", "= 4")


def test_users_see_and_delete_their_own_notes_and_nobody_elses(team, visit, model, new_context):
    model.script = {
        "Note": [delegate("worker", "Note."), "Noted."],
        "Note.": [Call("remember", {"note": "Likes <b>tea</b>.", "importance": 3}), "ok"],
        "Recall": [delegate("worker", "Recall."), echo],
        "Recall.": [Call("recall", {"query": ""}), echo],
    }
    app = team()
    tab, other = visit(app.url), visit(app.url, new_context())
    tab.ask("Note", "Noted.")
    other.ask("Recall", "You have no notes.")
    other.set_input("subagents-panel_memory", {"agent": "worker"})
    click(other.page.get_by_role("dialog"), "Close")
    tab.new()
    tab.ask("Recall", "Likes")
    for page, text in [(other, "No agent has kept a note"), (tab, "Likes <b>tea</b>.")]:
        page.open_panel()
        click(page.panel, "Memory")
        expect(page.page.get_by_role("dialog")).to_contain_text(text)
    tab.page.get_by_role("button", name="Delete the note").click()
    expect(tab.page.get_by_role("dialog")).to_contain_text("No agent has kept a note")
    assert not any("Likes" in frame for frame in other.frames)


def test_reject_all_passes_a_typed_reason_to_each_agent(team, visit, model):
    script_payments(model, pay("a"), pay("b"))
    app = team()
    tab = visit(app.url)
    tab.send("Go")
    expect(requests_in(tab)).to_have_count(2)
    requests_in(tab).last.get_by_label("Reason for rejecting").fill("Not today.")
    seen = len(tab.frames)
    click(tab.page, "Reject all")
    tab.wait_for_frame('"history_update"', seen)
    assert [decision.reason for decision in decisions(app)] == ["Not today."] * 2
