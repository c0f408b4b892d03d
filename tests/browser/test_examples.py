"""The apps in examples/."""

import json

from playwright.sync_api import expect

from ..support.apps import ROOT
from ..support.model_server import Call, delegate, echo
from ..support.tab import downloaded, file_in
from ..support.waiting import until
from ..support.workbooks import QUERY, XLSX, sales_workbook

SUNDAYS = {"table": "tips", "query": "SELECT * FROM tips WHERE day = 'Sun'", "title": "Sundays"}


def test_the_chat_filters_a_dashboard(serve, visit, model):
    gate = model.gate()
    count = {"query": "SELECT count(*) AS bills FROM tips", "_intent": "Counting"}
    model.script = {
        "Only Sundays": [delegate("filter", "Filter."), "Filtered."],
        "Filter.": [
            [Call("querychat_get_schema", {"table_name": "tips"})]
            + [Call("querychat_query", count)] * 10,
            Call("querychat_update_dashboard", SUNDAYS),
            [gate, echo],
        ],
        "Export it.": [Call("bills_on_screen", {}), "Here they are."],
    }
    tab = visit(serve(ROOT / "examples" / "dashboard" / "app.py", env=model.env()).url)
    expect(tab.page.locator("#count")).to_have_text("244")
    tab.send("Only Sundays")
    expect(tab.page.locator("#count")).to_have_text("76")  # while the subagent is still at work
    expect(tab.page.locator("#title")).to_have_text("Sundays")
    gate.open()
    expect(tab.chat).to_contain_text("Filtered.")
    assert json.dumps(model.asked("Filter.")[-1]).count('{\\"bills\\":244}') == 10

    tab.input.press_sequentially("@v")
    expect(tab.page.get_by_role("option", name="@viewer")).to_be_visible()
    tab.input.press("Enter")
    tab.input.press_sequentially("Export it.")
    tab.input.press("Enter")
    expect(tab.chat).to_contain_text("Here they are.")
    expect(tab.chat).to_contain_text("Rows 1–10 of 76")
    assert model.asked("@viewer Export it.") == []


def test_a_tool_is_told_that_its_tab_has_closed(serve, visit, model):
    gate = model.gate()
    model.script = {"Look.": [[gate, Call("bills_on_screen", {})], echo]}
    model.script["Filter."] = [[gate, Call("querychat_update_dashboard", SUNDAYS)], echo]
    model.script["Both"] = [[delegate("viewer", "Look."), delegate("filter", "Filter.")], echo]
    app = serve(ROOT / "examples" / "dashboard" / "app.py", env=model.env())
    tab = visit(app.url)
    tab.send("Both")
    gate.wait()
    tab.page.wait_for_url(lambda url: "conversation_id" in url)
    tab.reload()
    gate.open()
    until(lambda: len(model.asked("Both")) == 2)
    assert json.dumps(model.asked("Both")[-1]).count("No tab is open for this work") == 2
    expect(tab.page.locator("#count")).to_have_text("244")


def test_a_team_writes_a_report_from_a_workbook(serve, visit, model):
    def script(message):
        if message == "Report":
            return [delegate("report_team", "On sales."), "It is written."]
        if "figures_hold" in message:
            return [Call("save_report", {"markdown": "# Sales\n\nNorth leads."}), "Saved."]
        if "North has 150.5" in message:
            return [Call("run_sql", {"sql": QUERY}), '{"figures_hold": true, "corrections": []}']
        return [Call("run_sql", {"sql": QUERY}), "North has 150.5."]

    model.script["*"] = script
    tab = visit(serve(ROOT / "examples" / "report" / "app.py", env=model.env()).url)
    tab.attach("sales.xlsx", sales_workbook(), XLSX)
    tab.ask("Report", "It is written.")
    expect(file_in(tab.chat, "result-2.csv").get_by_role("cell", name="150.5")).to_be_visible()
    assert downloaded(file_in(tab.chat, "report.md")) == b"# Sales\n\nNorth leads."
    tab.open_panel()
    tab.pick("checker")
    expect(tab.transcript.locator(".subagents-fields dt").first).to_have_text("figures_hold")
