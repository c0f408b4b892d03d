"""The shipped app on a real model, left to choose for itself. `scripts/real-model` runs these."""

import json
import os
from pydoc_data.topics import topics

import pytest
from playwright.sync_api import expect

from subagents.records import ToolCall

from ..browser.test_models import NOTE, PIXEL
from ..support.apps import records_in
from .wire import Wire

QUESTION = "Split a bill of 187.50 between 6 people"
PATIENCE = 600


@pytest.fixture
def wire():
    with Wire(os.environ["REAL_MODEL_URL"], os.environ.get("REAL_MODEL_KEY", "none")) as server:
        yield server


@pytest.fixture
def start(serve, wire):
    name = os.environ.get("REAL_MODEL_NAME", "local")
    model = {
        "CHATLAS_CHAT_PROVIDER_MODEL": f"openai-completions/{name}",
        "CHATLAS_CHAT_ARGS": json.dumps({"base_url": wire.url, "api_key": "none"}),
    }
    return lambda **settings: serve(env=model | settings)


def ask(tab, question):
    seen = len(tab.frames)
    tab.send(question)
    tab.wait_for_frame('"history_update"', seen, seconds=PATIENCE)


def check_tokens(conversation, wire):
    lead = sum(sum(turn.get("tokens") or ()) for turn in conversation.path_turns())
    workers = sum(record.usage.total_tokens for record in records_in(conversation))
    assert lead == sum(turn.tokens for turn in wire.turns if not turn.by_worker) > 0
    assert workers == sum(turn.tokens for turn in wire.turns if turn.by_worker)


def test_a_question_is_delegated_answered_and_reopened(start, visit, wire):
    app = start()
    tab = visit(app.url)
    ask(tab, QUESTION)
    assert sum('"chunk"' in frame for frame in tab.frames) > 2
    requests = len(wire.turns)
    app.restart()
    tab.reload()
    expect(tab.chat).to_contain_text("31.25")
    tab.open_panel()
    tab.rows.first.click()
    expect(tab.transcript).to_contain_text("31.25")
    assert len(wire.turns) == requests

    (conversation,) = app.conversations()
    (record,) = records_in(conversation)
    assert (record.agent, record.outcome.status) == ("calculator", "completed")
    worked = [turn for turn in wire.turns if turn.by_worker]
    made = [json.loads(text) for turn in worked for text in turn.arguments.values()]
    assert [json.loads(e.arguments) for e in record.transcript if isinstance(e, ToolCall)] == made
    assert record.outcome.answer == worked[-1].text
    assert conversation.path_turns()[-1]["contents"][0]["text"] == wire.turns[-1].text
    check_tokens(conversation, wire)


def test_a_call_that_breaks_off_is_not_run_and_the_record_says_why(start, visit, wire):
    wire.worker = {"max_tokens": 16}
    app = start()
    ask(visit(app.url), QUESTION)
    broken = next(turn for turn in wire.turns if turn.by_worker)
    with pytest.raises(json.JSONDecodeError):
        json.loads(broken.arguments[0])
    (conversation,) = app.conversations()
    record = records_in(conversation)[0]
    assert "max_tokens" in record.outcome.error
    assert (record.usage.tool_calls, record.usage.total_tokens) == (0, broken.tokens)
    check_tokens(conversation, wire)


def test_a_chat_goes_on_past_the_context_and_a_refused_image(start, visit, wire):
    """For a model that takes 2,048 tokens and no images."""
    app = start(SUBAGENTS_ENABLED="false")
    tab = visit(app.url)
    for topic in ("types", "specialnames", "compound", "formatstrings"):
        ask(tab, f"{topics[topic][:2_800]}\n\nSay in five words what that was about.")
    tab.attach("dot.png", PIXEL, "image/png")
    expect(tab.page.get_by_role("img", name="dot.png")).to_be_visible()
    ask(tab, "What is in this picture?")
    expect(tab.chat.get_by_text("refused the attachment")).to_have_count(1)
    app.restart()
    tab.reload()
    ask(tab, "What is the capital of France?")
    expect(tab.chat).to_contain_text("Paris")
    expect(tab.chat.get_by_text(NOTE)).to_have_count(1)
    assert {400, 500} <= {turn.status for turn in wire.turns}
