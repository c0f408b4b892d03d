import json

from playwright.sync_api import expect

from ..support.model_server import Status, delegate
from ..support.teams import CRITIC, JUDGE, in_turn, members, role
from ..support.waiting import until
from .test_panel import serious_findings


def test_a_teams_run_is_drawn_live_and_reopens_with_its_lessons(team, visit, model):
    members(model, ["scout", "pro", "con", "writer"])
    working, reviewing = model.gate(), model.gate()
    review = {"issues": [], "notes": [{"agent": "scout", "note": "Look twice."}]}
    model.script |= {
        "Go": [delegate("crew", "The task."), "Done."],
        role("<b>checker"): [[working, Status(401, "No key.")]],
        JUDGE: in_turn(*({"decision": d, "summary": f"So: {d}."} for d in ("continue", "exit"))),
        CRITIC: [[reviewing, json.dumps(review)]],
    }
    app = team("teams.py")
    tab = visit(app.url)
    tab.send("Go")
    tab.open_panel()
    tab.pick("crew")
    parts = tab.transcript.locator(".subagents-graph g")
    expect(parts).to_contain_text(["Completed", "Completed", "Running", "Not started"])
    working.open()
    expect(tab.chat).to_contain_text("Done.")
    expect(tab.page.locator("subagent-count")).to_have_text("2")
    reviewing.open()
    until(lambda: app.statuses()[0].get("Learn from this run of crew.") == "completed")

    app.restart()
    tab.reload()
    tab.open_panel()
    tab.pick("crew")
    expect(parts).to_contain_text(["scout", "argument", "<b>checker", "writer"])
    expect(parts).to_contain_text(["Completed", "Completed", "Failed", "Skipped"])
    assert serious_findings(tab.page, ".subagents-panel") == []
    parts.nth(1).click()
    expect(parts).to_have_count(6)
    expect(tab.transcript.get_by_role("log").get_by_role("heading")).to_have_text(
        ["Round 1", "Round 2"]
    )
    assert "writer, after argument, <b>checker, skipped" in tab.export("Markdown").read_text()
    tab.panel.get_by_role("button", name="Memory").click()
    expect(tab.page.get_by_role("dialog")).to_contain_text("Look twice.")
