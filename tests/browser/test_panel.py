import json
import sqlite3
from contextlib import closing

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from ..support.model_server import Call, Status, delegate, echo
from ..support.waiting import until

NESTED = {"Manage it.": "completed", "Find pears.": "completed", "Break.": "failed"}


def script_nested(model):
    model.script = {
        "Go": [[delegate("manager", "Manage it."), delegate("worker", "Break.")], "Done."],
        "Manage it.": [delegate("worker", "Find pears."), echo],
        "Find pears.": [Call("look_up", {"key": "conference"}), "Three pears."],
        "Break.": [Status(500, "Out of order.")],
        "More": [delegate("worker", "Again."), "Done again."],
        "Again.": "ok",
    }


def test_a_nested_partly_failed_run_reopens_whole_with_the_model_gone(team, visit, model):
    script_nested(model)
    app = team()
    tab = visit(app.url)
    tab.ask("Go", "Done.")
    tab.ask("More", "Done again.")
    requests = len(model.requests)
    model.script = {}
    app.restart()

    tab.reload()
    tab.chat.get_by_role("button", name="Break.").click()  # A card opens the panel.
    expect(tab.transcript).to_contain_text("Out of order.")
    expect(tab.rows.nth(2)).to_be_focused()
    tab.expect_rows({**NESTED, "Again.": "completed"})
    left = [tab.rows.nth(n).locator(".subagents-agent").bounding_box()["x"] for n in range(3)]
    assert left[1] > left[2] + 8
    expect(tab.panel.locator("summary strong")).to_have_text(["Go", "More"])
    expect(tab.rows.first).to_contain_text("With 1 subagent: 80 tokens")
    expect(tab.rows.nth(2)).to_contain_text("✕ Failed")
    totals = "4 subagents (1 unsuccessful) · 180 tokens (the lead's 80 included) · cost unknown"
    expect(tab.panel).to_contain_text(totals)

    tab.pick("Manage it.")
    tab.transcript.get_by_role("button", name="Find pears.").click()  # So does one in a transcript.
    tab.transcript.get_by_role("button", name="look_up").click()
    for shown in ("found-conference", "40 tokens · cost unknown", "Tools: look_up, fetch"):
        expect(tab.transcript).to_contain_text(shown)
    expect(tab.transcript.get_by_role("button", name="Stop")).to_have_count(0)
    saved = tab.rows.first.get_attribute("data-delegation-id")
    tab.set_input("subagents-panel_act", {"id": saved, "action": "steer", "text": "Go on."})
    expect(tab.notice).to_contain_text("not running")
    assert len(model.requests) == requests
    assert (app.folder / "tool-runs").read_text() == "'conference'\n"


def test_text_streams_in_while_the_list_the_scroll_and_open_cards_stay_put(team, visit, model):
    first, second, third, other = (model.gate() for _ in range(4))
    model.script = {
        "Go": [[delegate("worker", "Slowly."), delegate("worker", "Other.")], "Done."],
        "Slowly.": [
            [first, "Line.\n\n" * 40, Call("look_up", {"key": "a"})],
            ["Some words ", second, "and more words ", third, "at last."],
        ],
        "Other.": [[other, "ok"]],
    }
    tab = visit(team().url)
    tab.open_panel()
    expect(tab.panel).to_contain_text("No subagents in this conversation yet.")
    tab.send("Go")
    tab.expect_rows({"Slowly.": "running", "Other.": "running"})
    expect(tab.page.locator("subagent-count")).to_have_text("2")
    tab.pick("Slowly.")
    first.open()
    card = tab.transcript.get_by_role("button", name="look_up")
    card.click()
    expect(tab.transcript).to_contain_text("Some words")
    expect(tab.rows.first).to_contain_text("20 tokens")
    tab.transcript.evaluate("node => node.scrollTop = 200")

    seen = len(tab.frames)
    second.open()
    expect(tab.transcript).to_contain_text("Some words and more words")
    ours = [json.loads(frame)["custom"] for frame in tab.frames[seen:] if '"subagents-' in frame]
    assert {(kind, *fields) for m in ours for kind, fields in m.items()} == {
        ("subagents-picked", "panel", "now")
    }
    third.open()
    tab.expect_rows({"Slowly.": "completed", "Other.": "running"})
    expect(tab.transcript.get_by_role("log")).to_contain_text("at last.")
    expect(card).to_have_attribute("aria-expanded", "true")
    assert abs(tab.transcript.evaluate("node => node.scrollTop") - 200) < 100

    other.open()
    expect(tab.page.locator("subagent-count")).to_be_empty()
    early, late = (
        row.locator(".subagents-bar").evaluate(
            "b => parseFloat(getComputedStyle(b, ':before').width)"
        )
        for row in tab.rows.all()
    )
    assert 4 < early < late


def test_search_and_filters_keep_a_match_under_its_ancestors(team, visit, model):
    script_nested(model)
    tab = visit(team().url)
    tab.ask("Go", "Done.")
    tab.open_panel()
    search = tab.panel.get_by_role("searchbox")
    search.fill("FOUND-conf pears")
    tab.expect_rows({"Manage it.": "completed", "Find pears.": "completed"})
    expect(tab.rows.locator("mark")).to_have_text(["found-conf"])
    expect(tab.panel).to_contain_text("1 of 3 match.")
    tab.rows.last.click()
    expect(tab.transcript.get_by_text("found-conference")).to_be_in_viewport()

    tab.chat.get_by_role("button", name="Break.").click()  # The search hides its row.
    expect(tab.transcript).to_contain_text("Out of order.")
    search.fill("order")
    tab.expect_rows({"Break.": "failed"})
    search.press_sequentially(" (.*")
    expect(search).to_have_value("order (.*")
    expect(tab.panel).to_contain_text("Nothing matches.")
    search.fill("")
    tab.panel.get_by_label("Status").select_option("Failed")
    tab.expect_rows({"Break.": "failed"})
    tab.panel.get_by_label("Status").select_option("Any status")
    tab.panel.get_by_label("Agent", exact=True).select_option("manager")
    tab.expect_rows({"Manage it.": "completed"})


def test_a_large_result_opens_after_a_restart_and_says_when_it_is_gone(team, visit, model):
    calls = [
        Call("fetch", {"word": word, "times": n})
        for word, n in [("dne-eht", 10_000), ("gnol", 4_000)]
    ]
    model.script = {
        "Go": [delegate("worker", "Fetch it."), "Done."],
        "Fetch it.": [calls, "Got it."],
    }
    app = team()
    tab = visit(app.url)
    tab.ask("Go", "Done.")
    assert "the-end" not in app.conversations()[0].model_dump_json()
    app.restart()

    tab.reload()
    tab.open_panel()
    tab.pick("Fetch it.")
    assert "the-end" in tab.export("JSON").read_text()
    dialog = tab.page.get_by_role("dialog")
    for size, ending in [("28,004", "filler long"), ("70,007", "the-end")]:
        opener = tab.transcript.get_by_role("button", name=f"Open all {size} characters")
        opener.click()
        expect(dialog).to_contain_text(ending)
        tab.page.keyboard.press("Escape")

    with closing(sqlite3.connect(app.database)) as db, db:
        db.execute("DELETE FROM subagents_results")
    assert "only the start of 70,007 characters" in tab.export("Web page").read_text()
    opener.click()
    expect(dialog).to_contain_text("no longer stored")
    tab.set_input("subagents-panel_result", {"id": "nope", "part": "1"})
    expect(dialog).to_contain_text("You may not open this result.")


def test_a_refused_call_says_so_a_search_follows_a_stream_and_keys_keep_their_place(
    team, visit, model
):
    script_nested(model)
    first, second = model.gate(), model.gate()
    model.script["Bad"] = [[delegate("nobody", "x"), delegate("worker", "Talk.")], "Ended."]
    model.script["Talk."] = [["So ", first, "quinces ", second]]
    tab = visit(team().url)
    tab.ask("More", "Done again.")
    tab.open_panel()
    tab.send("Bad")
    first.wait()
    tab.panel.get_by_role("searchbox").fill("quinces")
    expect(tab.panel).to_contain_text("Nothing matches.")
    first.open()
    tab.pick("Talk.")
    tab.transcript.get_by_role("button", name="Stop").press("Enter")
    expect(tab.transcript).to_be_focused()
    expect(tab.chat).to_contain_text("Ended.")
    tab.reload()
    expect(tab.chat.get_by_text("could not be started")).to_have_count(1)

    tab.open_panel()
    tab.panel.locator(".subagents-group summary").first.press("Enter")
    expect(tab.rows.last).to_have_attribute("tabindex", "0")
    tab.panel.get_by_text("Export", exact=True).press("Enter")
    tab.page.keyboard.press("Escape")
    expect(tab.panel.get_by_role("button", name="JSON")).to_be_hidden()
    expect(tab.rows.last).to_be_visible()
    downloads = []
    tab.page.on("download", lambda download: downloads.append(download))
    for kind in ("html", "json"):
        tab.set_input("subagents-panel_export", {"format": kind})
    until(lambda: tab.page.wait_for_timeout(20) or len(downloads) == 2)


WIDE = f"Three pears.\n\n{'| column ' * 20}|\n{'|---' * 20}|\n\n```\n{'code ' * 50}\n```"


def serious_findings(page, selector):
    # Colours are judged once they have faded in.
    page.evaluate("""Promise.allSettled(document.getAnimations()
        .filter(a => a.effect.getTiming().iterations < Infinity).map(a => a.finished))""")
    found = Axe().run(page, context=selector).response["violations"]
    return [
        (finding["id"], [node["html"][:150] + node["failureSummary"] for node in finding["nodes"]])
        for finding in found
        if finding["impact"] in ("serious", "critical")
    ]


@pytest.mark.parametrize(("scheme", "width"), [("light", 1400), ("dark", 400)])
def test_it_is_accessible_fits_and_works_by_keyboard(
    team, visit, model, new_context, scheme, width
):
    script_nested(model)
    model.script["Find pears."][1:] = [Call("pay", {"to": "a", "amount": 500}), WIDE]
    tab = visit(team().url, new_context(color_scheme=scheme))
    page, keys = tab.page, tab.page.keyboard
    page.set_viewport_size({"width": width, "height": 800})
    tab.send("Go")
    approve = page.get_by_role("button", name="Approve", exact=True)
    expect(approve).to_be_enabled()
    assert serious_findings(page, ".subagents-controls, subagent-card") == []
    approve.press("Enter")
    expect(tab.chat).to_contain_text("Done.")

    tab.chat.get_by_role("button", name="Manage it.").press("Enter")
    expect(tab.rows.first).to_be_focused()
    keys.press("ArrowDown")
    keys.press("Enter")
    expect(tab.transcript).to_contain_text("approved by the user")
    keys.press("Tab")
    expect(tab.transcript).to_be_focused()
    tab.transcript.get_by_role("button", name="look_up").press("Enter")
    expect(tab.transcript.get_by_text("found-conference")).to_be_visible()
    assert serious_findings(page, ".subagents-panel") == []
    tab.transcript.get_by_role("button", name="Enlarge").press("Enter")
    expect(tab.rows.first).to_be_hidden()
    page.keyboard.press("Enter")
    expect(tab.rows.first).to_be_visible()
    assert tab.transcript.evaluate("node => node.scrollWidth <= node.clientWidth")
    assert tab.panel.evaluate("node => node.getBoundingClientRect().right") <= width

    page.goto(tab.export("Web page").as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    assert serious_findings(page, "html") == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width
