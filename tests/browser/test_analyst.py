import hashlib

from playwright.sync_api import expect

from ..support.apps import records_in
from ..support.model_server import Call, delegate
from ..support.tab import downloaded, file_in
from ..support.workbooks import BY_REGION, QUERY, XLSX, cells_in, sales_workbook


def expect_all_three(tab):
    table, chart = file_in(tab.chat, "result.csv"), file_in(tab.chat, "chart.vl.json")
    expect(table.locator("td:first-child")).to_have_text([region for region, _ in BY_REGION])
    expect(table).to_contain_text(QUERY)
    expect(chart.locator(".mark-rect path")).to_have_count(3)
    return downloaded(file_in(tab.chat, "by region.xlsx"))


def test_a_workbook_gives_a_table_a_chart_and_an_export_that_last(serve, visit, model, browser):
    chart = {"sql": QUERY, "kind": "bar", "x": "Region", "y": "total", "title": "Sales by region"}
    model.script = {
        "Sales by region": [delegate("analyst", "By region.", attachments=[1]), "North leads."],
        "By region.": [
            Call("describe_data", {}),
            Call("run_sql", {"sql": QUERY}),
            [
                Call("draw_chart", chart),
                Call("export_result", {"sql": QUERY, "name": "by region.xlsx"}),
            ],
            "Done.",
        ],
        "Mine": [delegate("analyst", "Theirs."), "Nothing."],
        "Theirs.": [Call("run_sql", {"sql": QUERY}), "No."],
    }
    app = serve(env=model.env())
    tab = visit(app.url)
    tab.attach("sales.xlsx", sales_workbook(), XLSX)
    tab.ask("Sales by region", "North leads.")
    workbook = expect_all_three(tab)
    assert cells_in(workbook) == BY_REGION

    app.restart()
    tab.reload()
    assert expect_all_three(tab) == workbook
    (record,) = records_in(app.conversations()[0])
    assert hashlib.sha256(workbook).hexdigest() in [file.sha256 for file in record.outcome.files]

    with browser.new_context() as other:
        stranger = visit(tab.page.url, other)
        stranger.ask("Mine", "Nothing.")
        for file in record.outcome.files:
            seen = len(stranger.frames)
            wanted = {"delegation": record.delegation_id, "name": file.name, "sha256": file.sha256}
            stranger.set_input("subagents-panel_file", {"number": 9, **wanted})
            stranger.wait_for_frame("You may not open this file.", seen)
        assert "North" not in "".join(stranger.frames) + str(model.asked("Theirs."))


def test_with_no_model_an_upload_is_described_and_typed_sql_runs(serve, visit):
    tab = visit(serve().url)
    tab.attach("sales.xlsx", sales_workbook(), XLSX)
    tab.ask("", "sales_targets")
    tab.ask(QUERY, "A table of 3 rows")
    expect(file_in(tab.chat, "result.csv").get_by_role("cell", name="150.5")).to_be_visible()
    tab.attach("prices.csv", "item;price\nCafé;1,50\n".encode("cp1252"), "text/csv")
    expect(tab.page.get_by_text("prices.csv")).to_be_visible()
    tab.ask("select item, price * 2 as twice from prices", "Café")
    expect(file_in(tab.chat, "result-2.csv").get_by_role("cell", name="3.00")).to_be_visible()
    tab.ask("SELECT * FROM nothing", "There is no table named nothing")
