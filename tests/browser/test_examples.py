"""The apps in examples/."""

import json

from playwright.sync_api import expect

from ..support.apps import ROOT
from ..support.model_server import Call, delegate, echo
from ..support.waiting import until

SUNDAYS = {"table": "tips", "query": "SELECT * FROM tips WHERE day = 'Sun'", "title": "Sundays"}


def test_the_chat_filters_a_dashboard(serve, visit, model):
    gate = model.gate()
    count = {"query": "SELECT count(*) AS bills FROM tips", "_intent": "Counting"}
    model.script = {
        "Only Sundays": [delegate("filter", "Filter."), "Filtered."],
        "Filter.": [
            [Call("querychat_get_schema", {"table_name": "tips"}), Call("querychat_query", count)],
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
    assert '{\\"bills\\":244}' in json.dumps(model.asked("Filter.")[-1])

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
