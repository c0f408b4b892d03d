"""However badly a real model answers, the records say what it did. See docs/figures.md."""

import json
import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

from subagents.records import ToolCall

from ..support.apps import records_in
from .wire import Wire

MUST_CALL = {"tool_choice": "required", "temperature": 0, "max_tokens": 200}
TASK = 'Delegate to the agent "worker" the task "Call look_up for the key cat."'


@pytest.fixture
def wire():
    with Wire(os.environ["REAL_MODEL_URL"], os.environ.get("REAL_MODEL_KEY", "none")) as server:
        yield server


@pytest.fixture
def ask(serve, visit, wire):
    """Asks in a browser. Returns the tab, reloaded after a restart, and what was saved."""
    name = os.environ.get("REAL_MODEL_NAME", "local")
    env = {
        "CHATLAS_CHAT_PROVIDER_MODEL": f"openai-completions/{name}",
        "CHATLAS_CHAT_ARGS": json.dumps({"base_url": wire.url, "api_key": "none"}),
        "SUBAGENTS_MODEL_TITLES": "false",
    }
    app = serve(Path(__file__).with_name("app.py"), env=env)

    def run(question):
        tab = visit(app.url)
        tab.send(question)
        expect(tab.sidebar).to_contain_text(question[:20], timeout=600_000)
        app.restart()
        tab.reload()
        (conversation,) = app.conversations()
        return tab, conversation

    return run


def check_tokens(conversation, wire):
    lead = sum(sum(turn.get("tokens") or ()) for turn in conversation.path_turns())
    workers = sum(record.usage.total_tokens for record in records_in(conversation))
    assert lead == sum(turn.tokens for turn in wire.turns if not turn.by_worker) > 0
    assert workers == sum(turn.tokens for turn in wire.turns if turn.by_worker)


def test_an_answer_streams_and_is_saved_as_it_was_said(ask, wire):
    wire.lead = {"tools": None, "temperature": 0, "max_tokens": 60}
    tab, conversation = ask("Describe Paris in three sentences.")
    (turn,) = wire.turns
    assert sum('"chunk"' in frame for frame in tab.frames) > 2
    assert conversation.path_turns()[1]["contents"][0]["text"].startswith(turn.text.strip())
    check_tokens(conversation, wire)


def test_a_loop_of_calls_ends_at_the_limits_and_each_is_in_the_record(ask, wire):
    wire.lead = wire.worker = MUST_CALL
    tab, conversation = ask(TASK)
    records = records_in(conversation)
    assert (len(wire.turns), records[0].outcome.status) == (6, "limit_reached")
    made = [text for turn in wire.turns if turn.by_worker for text in turn.arguments.values()]
    saved = [e.arguments for r in records for e in r.transcript if isinstance(e, ToolCall)]
    assert len(made) >= 3
    assert list(map(json.loads, saved)) == list(map(json.loads, made))
    check_tokens(conversation, wire)
    tab.open_panel()
    expect(tab.rows).to_have_count(len(records))


def test_a_call_that_breaks_off_is_not_run_and_the_record_says_why(ask, wire):
    wire.lead, wire.worker = MUST_CALL, MUST_CALL | {"max_tokens": 20}
    _, conversation = ask(TASK)
    broken = next(turn for turn in wire.turns if turn.by_worker)
    with pytest.raises(json.JSONDecodeError):
        json.loads(broken.arguments[0])
    record = records_in(conversation)[0]
    assert "max_tokens" in record.outcome.error
    assert (record.usage.tool_calls, record.usage.total_tokens) == (0, broken.tokens)
    check_tokens(conversation, wire)
