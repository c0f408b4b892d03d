"""Makes docs/screenshot.png: the shipped app on a scripted model, with plotly's sample of tips.

After `scripts/test`, run it from the project's folder: .venv/bin/python -m scripts.screenshot
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import plotly.express
from playwright.sync_api import expect, sync_playwright

from tests.support.apps import ROOT, App
from tests.support.model_server import Call, ModelServer, delegate
from tests.support.tab import Tab, file_in

# Where `scripts/test` unpacks a browser. With none there or on the PATH, Playwright has its own.
PLACES = os.pathsep.join([f"{sys.prefix}/programs/chromium/launch", os.environ["PATH"]])

QUESTION = "On which day do people tip best?"
TASK = "Chart the mean tip, as a share of the bill, by day."
SQL = "SELECT day, round(100 * avg(tip / total_bill), 1) AS percent FROM tips GROUP BY 1"
ANSWER = "**Friday**, at 17% of the bill. Saturday is lowest, at 15.3%."
CHART = {"sql": SQL, "kind": "bar", "x": "day", "y": "percent", "title": "Mean tip by day"}
SCRIPT = {
    QUESTION: [delegate("analyst", TASK), ANSWER],
    TASK: [Call("describe_data", {}), Call("draw_chart", CHART), "Friday is highest, at 17.0%."],
}


def photograph(url: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium", path=PLACES))
        page = browser.new_page(viewport={"width": 1400, "height": 1020})
        tab = Tab(page, url)
        tab.attach("tips.csv", plotly.express.data.tips().to_csv(index=False).encode(), "text/csv")
        expect(page.get_by_text("tips.csv")).to_be_visible()
        tab.ask(QUESTION, "Saturday is lowest")
        tab.chat.locator("subagent-card .subagents-row").click()
        for place in (tab.chat, tab.transcript):
            expect(file_in(place, "chart.vl.json").locator(".mark-rect path")).to_have_count(4)
        tab.transcript.evaluate("region => region.scrollTo(0, 0)")
        page.screenshot(path=ROOT / "docs" / "screenshot.png", animations="disabled")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, ModelServer() as model:
        model.script = SCRIPT
        app = App(Path(folder), env=model.env("scripted")).start()
        try:
            photograph(app.url)
        finally:
            app.stop()
