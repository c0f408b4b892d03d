import sqlite3
from contextlib import closing

from playwright.sync_api import expect

from ..support.model_server import Call, Status, delegate, echo

HOSTILE = (
    "<script>window.hacked=1</script><img src=x onerror='window.hacked=1'>"
    '<iframe srcdoc="<script>parent.hacked=1</script>"></iframe><style>body{display:none}</style>'
    '<form><input></form><div style="position:fixed;inset:0">over</div>'
    '<a href="javascript:window.hacked=1">link</a> ![x](/leak.png) <b>bold</b>'
)


def test_a_nested_partly_failed_run_reopens_whole_with_the_model_gone(team, visit, model):
    model.script = {
        "Go": [[delegate("manager", "Manage it."), delegate("worker", "Break.")], "Done."],
        "Manage it.": [delegate("worker", "Find pears."), echo],
        "Find pears.": [Call("look_up", {"key": "pears"}), "Three pears."],
        "Break.": [Status(500, "Out of order.")],
    }
    app = team()
    tab = visit(app.url)
    tab.ask("Go", "Done.")
    requests = len(model.requests)
    model.script = {}
    app.restart()

    tab.reload()
    tab.chat.get_by_role("button", name="Break.").click()  # A card opens the panel.
    expect(tab.transcript).to_contain_text("Out of order.")
    tab.expect_rows({"Manage it.": "completed", "Find pears.": "completed", "Break.": "failed"})
    left = [tab.rows.nth(index).bounding_box()["x"] for index in range(3)]
    assert left[1] > left[2] + 8
    tab.pick("Find pears.")
    tab.transcript.get_by_role("button", name="look_up").click()
    expect(tab.transcript).to_contain_text("found-pears")
    expect(tab.transcript).to_contain_text("40 tokens · cost unknown")
    assert len(model.requests) == requests
    assert (app.folder / "tool-runs").read_text() == "'pears'\n"


def test_the_panel_follows_a_running_subagent(team, visit, model):
    first, second = model.gate(), model.gate()
    model.script = {
        "Go": [delegate("worker", "Slowly."), "Done."],
        "Slowly.": [
            [first, Call("look_up", {"key": "a"})],
            [second, Call("fetch", {"word": "a", "times": 1})],
            "At last.",
        ],
    }
    tab = visit(team().url)
    tab.open_panel()
    expect(tab.panel).to_contain_text("No subagents in this conversation yet.")
    tab.send("Go")
    tab.expect_rows({"Slowly.": "running"})
    tab.pick("Slowly.")
    first.open()
    card = tab.transcript.get_by_role("button", name="look_up")
    card.click()
    second.open()
    tab.expect_rows({"Slowly.": "completed"})
    expect(tab.transcript.get_by_role("log")).to_contain_text("At last.")
    expect(card).to_have_attribute("aria-expanded", "true")


def test_nothing_in_a_record_runs_loads_or_restyles_in_the_panel(team, visit, model):
    cards = [Call("show", {"markup": HOSTILE, "field": f}) for f in ("html", "markdown", "text")]
    odd = [Call("fail", {"reversed_message": HOSTILE[::-1]}), Call(HOSTILE, {"_intent": HOSTILE})]
    model.script = {
        "Go": [delegate("worker", HOSTILE), "Done."],
        HOSTILE: [[*cards, *odd], HOSTILE + "\n\na < b\n\n| x |\n|---|\n| cell |"],
    }
    tab = visit(team().url)
    loads = []
    tab.page.on("request", lambda request: loads.append(request.url))
    tab.ask("Go", "Done.")
    for _ in ("live", "restored"):
        tab.open_panel()
        tab.rows.first.click()
        log = tab.transcript.get_by_role("log")
        expect(log.get_by_role("cell", name="cell")).to_be_visible()
        expect(log).to_contain_text("a < b")
        closed = log.locator("button[aria-expanded=false]")
        while closed.count():
            closed.first.click()
        expect(log.locator(".subagents-card b")).to_have_text("bold")
        unsafe = "script, iframe, style, form, img[src], [onerror], [href^=javascript]"
        expect(tab.panel.locator(f"{unsafe}, [style*=fixed]")).to_have_count(0)
        assert tab.page.evaluate("window.hacked") is None
        tab.reload()
    assert not [url for url in loads if url.endswith(("/leak.png", "/x"))]


def test_a_large_result_opens_after_a_restart_and_says_when_it_is_gone(team, visit, model):
    model.script = {
        "Go": [delegate("worker", "Fetch it."), "Done."],
        "Fetch it.": [Call("fetch", {"word": "dne-eht", "times": 10_000}), "Got it."],
    }
    app = team()
    tab = visit(app.url)
    tab.ask("Go", "Done.")
    assert "the-end" not in app.conversations()[0].model_dump_json()
    app.restart()

    tab.reload()
    tab.open_panel()
    tab.pick("Fetch it.")
    tab.transcript.get_by_role("button", name="fetch").click()
    opener = tab.transcript.get_by_role("button", name="Open all 70,007 characters")
    opener.click()
    dialog = tab.page.get_by_role("dialog")
    expect(dialog).to_contain_text("the-end")

    with closing(sqlite3.connect(app.database)) as db, db:
        db.execute("DELETE FROM subagents_results")
    opener.dispatch_event("click")
    expect(dialog).to_contain_text("no longer stored")
    tab.set_input("subagents-panel_result", "0" * 64)
    expect(dialog).to_contain_text("You may not open this result.")
