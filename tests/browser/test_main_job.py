"""Chat, delegate, save, restart, reopen, inspect."""

import re
import threading

from playwright.sync_api import expect

from ..support.apps import ROOT, records_in
from ..support.model_server import Call, delegate, echo

QUESTION = "What time is it in Tokyo, and what is 42 * 17 + 8?"


def reopen_and_inspect(app, visit, clock_task, sum_task, usage):
    before = app.conversations()
    tab = visit(app.url)
    tab.click_history("What time is it in Tokyo")
    expect(tab.chat).to_contain_text("722")
    tab.open_panel()
    tab.expect_rows({clock_task: "completed", sum_task: "completed"})

    tab.pick(sum_task)
    expect(tab.transcript).to_contain_text("Completed")
    expect(tab.transcript).to_contain_text(usage)
    expect(tab.transcript.locator(".shiny-chat-tool-group")).to_contain_text("42 * 17 + 8 = 722")

    tab.pick(clock_task)
    card = tab.transcript.get_by_role("button", name="Clock")
    expect(card).to_contain_text(re.compile(r"Asia/Tokyo\s*\d\d:\d\d"))
    expect(tab.transcript).not_to_contain_text("722")
    expect(tab.panel.get_by_role("textbox")).to_have_count(0)

    tab.new()
    expect(tab.rows).to_have_count(0)
    assert app.conversations() == before


def test_with_the_keyword_router(serve, visit):
    app = serve()
    tab = visit(app.url)
    expect(tab.page.get_by_text("No language model is in use")).to_be_visible()
    tab.page.get_by_text(QUESTION).click()
    expect(tab.chat).to_contain_text("42 * 17 + 8 = 722")
    expect(tab.sidebar).to_contain_text(QUESTION)
    tab.page.close()

    (conversation,) = app.conversations()
    first, second = records_in(conversation)
    assert second.started_at < first.ended_at

    app.restart()
    usage = "2 requests · 1 tool call · 0 tokens · no cost"
    reopen_and_inspect(app, visit, "What time is it in Tokyo?", "Calculate 42 * 17 + 8", usage)


def test_with_a_provider(serve, visit, model):
    both_in_flight = threading.Barrier(2)
    model.script = {
        QUESTION: [[delegate("clock", "Tokyo, now."), delegate("calculator", "Do the sum.")], echo],
        "Tokyo, now.": [[both_in_flight, Call("current_time", {"place": "Tokyo"})], echo],
        "Do the sum.": [[both_in_flight, Call("calculate", {"expression": "42 * 17 + 8"})], echo],
    }
    app = serve(ROOT / "app.py", env=model.env("gpt-4.1"))
    tab = visit(app.url)
    expect(tab.page.get_by_text("No language model")).to_have_count(0)
    tab.ask(QUESTION, "722")
    tab.page.close()
    assert len(model.requests) == 6

    app.restart()
    usage = "2 requests · 1 tool call · 40 tokens · $0.0001"
    reopen_and_inspect(app, visit, "Tokyo, now.", "Do the sum.", usage)
    assert len(model.requests) == 6
