from playwright.sync_api import expect

from ..support.docs import follow_tutorial


def test_the_first_page_shows_the_clerks_transcript(serve, visit, tmp_path):
    follow_tutorial(tmp_path, through=4)
    tab = visit(serve(tmp_path / "app.py").url)
    tab.ask("Any pears?", "Yes, we have a few.")
    tab.open_panel()
    tab.pick("Count the pears.")
    expect(tab.transcript).to_contain_text("3 pears.")


def test_the_finished_app_orders_once_approved_and_reopens(serve, visit, tmp_path):
    follow_tutorial(tmp_path, through=7)
    app = serve(tmp_path / "app.py")
    tab = visit(app.url)
    tab.send("Get more pears.")
    tab.page.get_by_role("button", name="Approve", exact=True).click()
    expect(tab.chat).to_contain_text("The clerk has reported back.")
    tab.ask("Any pears?", "Yes, we have a few.")

    app.restart()
    tab.reload()
    tab.open_panel()
    tab.expect_rows({"Order 20 pears.": "completed", "Count the pears.": "completed"})
    tab.pick("Order 20 pears.")
    expect(tab.transcript).to_contain_text("approved by me")
    tab.pick("Count the pears.")
    expect(tab.transcript).to_contain_text("23 pears.")
