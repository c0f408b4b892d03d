"""A reply goes on without its tab, as it does in the app."""

import base64

import pytest
from playwright.sync_api import expect

from ..support.model_server import Call, delegate
from ..support.scripts import questions, quick, stuck

PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
DONE = {"fast": "completed", "slow": "completed"}


def messages(tab):
    return tab.chat.locator(".shiny-chat-user-message, .shiny-chat-message")


def mark_of(tab, title):
    return tab.sidebar.locator(".shiny-chat-history-item", has_text=title).locator(
        ".subagents-badge"
    )


def test_a_reload_shows_the_reply_from_its_start_and_it_goes_on(team, visit, model):
    quick(model, "B")
    gate = stuck(model)
    model.script["Stuck"][0].insert(0, "Asking two. ")
    app = team()
    tab = visit(app.url)
    tab.attach("dot.png", PIXEL, "image/png")
    tab.send("Stuck")
    gate.wait()
    tab.page.wait_for_url(lambda url: "conversation_id" in url)
    tab.reload()
    expect(tab.chat).to_contain_text("Asking two.")
    expect(tab.chat.locator(".shiny-chat-user-message img")).to_have_count(1)
    tab.open_panel()
    tab.expect_rows({"fast": "completed", "slow": "running"})
    tab.pick("slow")
    expect(tab.transcript).to_contain_text("Half a")
    gate.open()
    expect(tab.chat).to_contain_text("Unstuck.")
    tab.ask("B", "Answer B.")
    tab.reload()
    expect(messages(tab)).to_contain_text(["Stuck", "Unstuck.", "B", "Answer B."])
    expect(messages(tab)).to_have_count(4)
    assert app.statuses() == [DONE | {"task B": "completed"}]
    assert len(model.asked("Stuck")) == 2


@pytest.mark.parametrize("leaving", ["close", "switch"])
def test_with_no_tab_it_finishes_and_is_saved_and_marked(team, visit, model, leaving):
    quick(model, "First", "B")
    gate = stuck(model)
    model.script["slow"].insert(1, Call("fetch", {"word": "dne-eht", "times": 10_000}))
    model.script["slow"].insert(1, [model.gate(), Call("pay", {"to": "a", "amount": 500})])
    app = team()
    tab = visit(app.url)
    tab.ask("First", "Answer First.")
    tab.new()
    tab.send("Stuck")
    expect(tab.chat.get_by_role("button", name="slow")).to_contain_text("Running")
    if leaving == "close":
        tab.page.close()
        tab = visit(app.url)
    tab.click_history("First")
    expect(mark_of(tab, "Stuck")).to_have_text("Running")
    model.gates[1].open()
    expect(mark_of(tab, "Stuck")).to_have_text("Needs approval")
    tab.click_history("Stuck")
    tab.page.get_by_role("button", name="Approve", exact=True).click()
    tab.click_history("First")
    tab.ask("B", "Answer B.")
    expect(tab.chat).not_to_contain_text("Stuck")

    gate.open()
    expect(mark_of(tab, "Stuck")).to_have_text("New result")
    assert app.statuses() == [{"task First": "completed", "task B": "completed"}, DONE]
    app.restart()
    tab.go(app.url)
    expect(mark_of(tab, "Stuck")).to_have_text("New result")
    tab.click_history("Stuck")
    expect(messages(tab)).to_contain_text(["Stuck", "Unstuck."])
    tab.open_panel()
    tab.pick("slow")
    tab.transcript.get_by_role("button", name="Open all").click()
    expect(tab.page.get_by_role("dialog")).to_contain_text("the-end")
    tab.go(app.url)
    expect(tab.sidebar).to_contain_text("Stuck")
    expect(mark_of(tab, "Stuck")).to_have_count(0)


def test_two_tabs_follow_one_conversation_and_either_can_act(team, visit, model):
    quick(model, "A", "B", "Other")
    gate = stuck(model)
    model.script |= {
        "Pay": [delegate("worker", "pay"), "Paid."],
        "pay": [Call("pay", {"to": "a", "amount": 500}), "ok"],
    }
    app = team()
    left = visit(app.url)
    left.ask("A", "Answer A.")
    right = visit(left.page.url)

    left.send("Pay")
    right.page.get_by_role("button", name="Approve", exact=True).click()
    for tab in (left, right):
        expect(tab.chat).to_contain_text("Paid.")
    right.send("Stuck")
    gate.wait()
    left.page.get_by_role("button", name="Stop").click()
    for tab in (left, right):
        expect(tab.chat).to_contain_text("This reply was stopped.")
    left.edit(2, "Other", "Answer Other.")
    expect(right.chat).to_contain_text("Answer Other.")
    right.ask("B", "Answer B.")
    said = ["A", "Answer A.", "Pay", "Paid.", "Other", "Answer Other.", "B", "Answer B."]
    for tab in (left, right, visit(left.page.url)):
        expect(messages(tab)).to_contain_text(said)
        expect(messages(tab)).to_have_count(len(said))
    assert [questions(c) for c in app.conversations()] == [["A", "Pay", "Other", "B"]]
    assert (app.folder / "tool-runs").read_text().count("a-500") == 1


def test_deleting_a_conversation_stops_its_work_for_good(team, visit, model):
    gate = stuck(model)
    app = team()
    tab = visit(app.url)
    tab.send("Stuck")
    gate.wait()
    tab.new()
    tab.delete("Stuck")
    assert gate.abandoned.wait(30)
    app.stop()
    assert app.conversations() == []


def test_a_waiting_handoff_survives_a_reload(team, visit, model):
    model.script = {
        "Help": [Call("hand_off", {"agent": "guide", "task": "Guide them."})],
        "Guide them.": "Where to?",
        "North": "Take the bridge.",
    }
    tab = visit(team().url)
    tab.ask("Help", "Where to?")
    url = tab.page.url
    tab.page.close()
    tab = visit(url)
    expect(tab.page.get_by_role("region", name="Active agent")).to_contain_text("guide")
    tab.ask("North", "Take the bridge.")
    assert "Where to?" in str(model.asked("North"))


def test_a_restart_is_told_and_the_page_comes_back_with_its_draft(team, visit, model):
    gate = stuck(model)
    app = team()
    tab = visit(app.url)
    tab.send("Stuck")
    gate.wait()
    tab.input.fill("A draft")
    app.stop()
    expect(tab.page.get_by_role("alert").filter(has_text="connection was lost")).to_be_visible()
    tab.input.press("Shift+Enter")
    tab.input.press_sequentially("in <two> lines")
    tab.input.press("Enter")
    assert app.statuses() == [{"fast": "completed", "slow": "interrupted"}]
    app.start()
    expect(tab.page.get_by_role("button", name="Continue")).to_be_visible()
    expect(tab.page.get_by_text("connection was lost")).to_have_count(0)
    expect(tab.input).to_have_text("A draft\nin <two> lines", use_inner_text=True)


def test_past_a_daily_limit_nothing_is_stored_for_any_new_browser(team, visit, model, browser):
    quick(model, "A")
    app = team(SUBAGENTS_DAILY_REPLIES="1", SUBAGENTS_DAILY_SHARED="1")
    tab = visit(app.url)
    tab.ask("A", "Answer A.")
    with browser.new_context() as other:
        for each in (tab, visit(app.url, other)):
            each.ask("the-refused", "daily limit")
            each.ask("the-refused again", "again")
            each.new()
    app.stop()
    assert [questions(c) for c in app.conversations()] == [["A"]]
    assert b"the-refused" not in app.stored_bytes()
