"""Several processes on one PostgreSQL database."""

from playwright.sync_api import expect

from subagents.agents import CONTINUE

from ..support.model_server import delegate
from ..support.scripts import questions, quick, stuck
from ..support.waiting import until


def test_work_in_another_process_shows_as_it_stands(team, visit, model, postgres_url):
    model.script[CONTINUE] = "Went on."
    gate, second_gate = stuck(model), model.gate()
    model.script["Stuck"].insert(1, delegate("worker", "later"))
    model.script["later"] = [[second_gate, "Later answer."]]
    one, two = (team(SUBAGENTS_OWNER="me", SUBAGENTS_STORE=postgres_url) for _ in range(2))
    worker, watcher = visit(one.url), visit(two.url)
    worker.send("Stuck")
    gate.wait()
    until(lambda: one.statuses() == [{"fast": "completed", "slow": "running"}])

    watcher.reload()
    watcher.click_history("Stuck")
    watcher.open_panel()
    watcher.expect_rows({"fast": "completed", "slow": "running"})
    expect(watcher.notice).to_contain_text("Another tab is at work")
    watcher.pick("slow")
    expect(watcher.panel.get_by_role("button", name="Stop")).to_have_count(0)
    gate.open()
    watcher.expect_rows({"fast": "completed", "slow": "completed", "later": "running"})
    expect(watcher.transcript).to_contain_text("Slow answer.")
    assert not any('"interrupted"' in frame for frame in watcher.frames)

    one.kill()
    watcher.expect_rows({"fast": "completed", "slow": "completed", "later": "interrupted"})
    watcher.page.get_by_role("button", name="Continue").click()
    expect(watcher.chat).to_contain_text("Went on.")
    until(lambda: [questions(c) for c in two.conversations()] == [["Stuck", CONTINUE]])
    (request,) = model.asked(CONTINUE)
    assert all(said in str(request) for said in ("Fast answer.", "Slow answer.", "is unknown"))
    assert len(model.asked("fast")) == 1


def test_the_database_goes_away_and_returns(team, visit, model, postgres, postgres_url):
    quick(model, "A", "B", "C")
    app = team(SUBAGENTS_STORE=postgres_url)
    app.meets_faults = True
    tab = visit(app.url)
    tab.ask("A", "Answer A.")
    url = tab.page.url
    postgres.stop()
    try:
        tab.send("B")
        expect(tab.chat).to_contain_text("Answer B.")
        expect(tab.notice.filter(has_text="not saved yet")).to_be_visible()
        newcomer = visit(app.url)
        expect(newcomer.notice).to_contain_text("cannot be listed")
        assert not any(str(postgres.port) in frame for frame in tab.frames if "notif" in frame)
        tab.page.close()
    finally:
        postgres.start()
    until(lambda: [questions(c) for c in app.conversations()] == [["A", "B"]])
    newcomer.new()
    expect(newcomer.sidebar.locator(".shiny-chat-history-item-title")).to_have_text(["A"])
    tab = visit(url)
    tab.ask("C", "Answer C.")
    tab.reload()
    expect(tab.chat.locator(".shiny-chat-user-message")).to_have_text(["A", "B", "C"])
    assert [list(found) for found in app.statuses()] == [["task A", "task B", "task C"]]
    assert all(text in app.log for text in ("Traceback", str(postgres.port)))
    assert not any(text in app.log for text in ("task B", "did B", "Answer B"))
