"""Large results beside shinychat's file store."""

import pytest
from playwright.sync_api import expect

from ..support.model_server import delegate
from ..support.waiting import until


@pytest.mark.parametrize("guarded", ["", "file"])
def test_one_opens_says_when_it_is_gone_and_goes_with_its_chat(team, visit, model, guarded):
    model.script = {"Go": [delegate("editor", "Edit."), "Done."], "Edit.": "word " * 9_000 + "END"}
    app = team("plain.py", GUARDED_STORE=guarded, RESULTS="results")
    tab = visit(app.url)
    tab.ask("Go", "Done.")
    tab.reload()
    tab.open_panel()
    tab.pick("Edit.")
    (file,) = app.folder.glob("results/*/*.txt")
    for expected in ("word END", "no longer"):
        tab.transcript.locator("subagent-open button").first.click()
        dialog = tab.page.get_by_role("dialog", name="Full result")
        expect(dialog).to_contain_text(expected)
        dialog.get_by_role("button", name="Close").click()
        file.unlink(missing_ok=True)
    tab.delete("Go")
    until(lambda: not file.parent.exists())
