import pytest
from playwright.sync_api import expect

from ..support.docs import examples
from ..support.model_server import delegate
from ..support.postgres import PASSWORD


@pytest.fixture(autouse=True)
def script(model):
    for name in ("One", "Two", "Three"):
        model.script[name] = [delegate("editor", f"task {name}"), f"Answer {name}."]
        model.script[f"task {name}"] = f"did {name}"


@pytest.fixture
def example(team, tmp_path):
    def start(index):
        (tmp_path / "example.py").write_text(examples("embedding.md")[index])
        return team(tmp_path / "example.py")

    return start


def test_the_documented_app(example, visit):
    app = example(0)
    tab = visit(app.url)
    tab.ask("One", "Answer One.")
    app.restart()
    tab.reload()
    tab.open_panel()
    tab.pick("task One")
    expect(tab.transcript.get_by_role("log")).to_contain_text("did One")


def test_the_documented_app_that_runs_its_own_replies(example, visit):
    app = example(1)
    tab = visit(app.url)
    count = tab.page.locator("#count")
    tab.ask("One", "Answer One.")
    expect(count).to_have_text("1 saved")
    tab.new()
    expect(count).to_have_text("0 saved")
    tab.expect_rows({})
    tab.ask("Two", "Answer Two.")
    tab.edit(0, "Three", "Answer Three.")
    expect(count).to_have_text("2 saved")

    app.restart()
    tab.reload()
    tab.expect_rows({"task Three": "completed"})
    expect(count).to_have_text("2 saved")
    tab.click_history("One")
    tab.expect_rows({"task One": "completed"})
    tab.pick("task One")
    expect(tab.transcript.get_by_role("log")).to_contain_text("did One")


@pytest.mark.parametrize("store", ["", "memory"], ids=["own Chat, file store", "memory store"])
def test_the_panel_empties_when_access_is_withdrawn(team, visit, store):
    app = team("plain.py", GUARDED_STORE=store)
    tab = visit(app.url)
    tab.ask("One", "Answer One.")
    tab.new()
    tab.ask("Two", "Answer Two.")
    tab.reload()
    tab.click_history("One")
    tab.open_panel()
    tab.expect_rows({"task One": "completed"})
    tab.pick("task One")

    (app.folder / "revoked").touch()
    expect(tab.panel).to_contain_text("You may not see")
    expect(tab.page.locator("body")).not_to_contain_text("task One")
    expect(tab.page.locator("body")).not_to_contain_text("did One")
    tab.set_input("panel-panel_export", {"format": "html"})
    expect(tab.page.get_by_role("dialog")).to_contain_text("You may not see")
    (app.folder / "revoked").unlink()
    tab.expect_rows({"task One": "completed"})


def test_a_card_opens_no_drawer_when_the_panel_is_elsewhere(team, visit):
    tab = visit(team("plain.py", PANEL_IN_SIDEBAR="yes").url)
    tab.ask("One", "Answer One.")
    tab.page.locator("subagent-card").click()
    expect(tab.transcript).to_contain_text("did One")
    expect(tab.page.locator(".shiny-chat-drawer")).to_be_hidden()


def test_the_password_of_a_store_opened_in_code_is_masked(
    team, visit, model, tmp_path, postgres_url
):
    (tmp_path / "store-url").write_text(postgres_url)
    model.script["task One"] = f"I saw {PASSWORD} there."
    visit(team("plain.py", GUARDED_STORE="from a file").url).ask("One", "Answer One.")
    assert "I saw [masked] there." in model.asked("One")[-1]["messages"][-1]["content"]
