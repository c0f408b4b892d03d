"""What a conversation has spent is one number: the one that the model's server counted."""

import json
import os
import random
import re
import subprocess

import pytest
from playwright.sync_api import expect

from ..support.apps import COMMAND, records_in
from ..support.model_server import Call, End, Status, Tokens, delegate

ENDINGS = {
    "plain": "Said",
    "delegates": "Said",
    "fails": "This reply failed",
    "overruns": "This reply reached a limit",
    "stalls": "This reply was stopped",
}


class Meter:
    """A model whose every finished turn uses a random number of tokens, which it adds up."""

    def __init__(self, model, chance):
        self.model, self.chance, self.tokens = model, chance, 0
        model.script = {"*": [self.turn("A title")], "Work.": [self.turn("Worked.")]}

    def turn(self, part, reason="done"):
        tokens = Tokens(*(self.chance.randrange(1, 900) for _ in range(3)))

        def counted(_):
            self.tokens += sum(tokens)
            return [part, End(reason, tokens)]

        return counted

    def prepare(self, question, kind):
        self.gate = self.model.gate()
        last = {
            "fails": [Status(404)],
            "overruns": self.turn("Half", "max_tokens"),
            "stalls": ["Half", self.gate],
        }.get(kind, self.turn("Said."))
        first = [] if kind == "plain" else [self.turn(delegate("worker", "Work."))]
        self.model.script[question] = [*first, last]


def send_or_edit(tab, chance, question):
    messages = tab.chat.locator(".shiny-chat-user-message")
    if not messages.count() or chance.random() < 0.6:
        return tab.send(question)
    return tab.start_edit(chance.randrange(messages.count()), question)


def printed(app, *arguments):
    run = subprocess.run(
        [COMMAND, *arguments], env=os.environ | app.env, capture_output=True, text=True, check=True
    )
    return run.stdout


@pytest.mark.parametrize(("seed", "keep_running"), [(1, "1"), (2, "1"), (3, "0")])
def test_over_edits_stops_and_reloads(team, visit, model, seed, keep_running):
    chance = random.Random(seed)
    meter = Meter(model, chance)
    app = team(SUBAGENTS_MODEL_TITLES="1", SUBAGENTS_KEEP_RUNNING=keep_running)
    tab = visit(app.url)
    for number, kind in enumerate(["plain", *chance.sample([*ENDINGS] * 2, 10)]):
        question, seen = f"Question {number}", len(tab.frames)
        meter.prepare(question, kind)
        send_or_edit(tab, chance, question)
        if kind == "stalls":
            meter.gate.wait()
            tab.page.get_by_role("button", name="Stop generating").click()
        expect(tab.chat).to_contain_text(re.compile(f"{question}.*{ENDINGS[kind]}", re.DOTALL))
        tab.wait_for_frame('"history_update"', seen)
        expect(tab.sidebar).to_contain_text("A title" if number else question)
        expect(tab.page.locator("subagent-spent")).to_contain_text(f": {meter.tokens:,} tokens")
        if chance.random() < 0.3:
            tab.reload()
            expect(tab.chat).to_contain_text(question)

    tab.reload()
    tab.open_panel()
    totals = tab.panel.locator(".subagents-totals")
    expect(totals).to_contain_text(f"· {meter.tokens:,} tokens")
    expect(totals).to_contain_text("The open branch's share")
    for text in (tab.export("Markdown").read_text(), printed(app, "show", tab.conversation_id)):
        assert totals.inner_text() in text
    assert f"· {meter.tokens:,} tokens" in tab.export("Web page").read_text()
    usage = json.loads(tab.export("JSON").read_text())["usage"]
    assert sum(usage[f"{kind}_tokens"] for kind in ("input", "cached", "output")) == meter.tokens
    (figures,) = json.loads(printed(app, "usage", "--format", "json"))
    assert (figures["total_tokens"], figures["requests"]) == (meter.tokens, usage["requests"])


def test_a_reply_with_no_delegation_has_a_total_and_an_export(team, visit, model):
    model.script["Hi"] = "Hello."
    tab = visit(team().url)
    tab.ask("Hi", "Hello.")
    tab.open_panel()
    expect(tab.panel.locator(".subagents-totals")).to_contain_text("20 tokens")
    assert "Hello." in tab.export("Markdown").read_text()


def test_rows_rank_by_cost_and_by_time_at_work(team, visit, model):
    gate = model.gate()
    model.script = {
        "Go": [[delegate("worker", task) for task in ("Wait.", "Dear.", "Slow.")], "Done."],
        "Wait.": [Call("pay", {"to": "a", "amount": 500}), "Paid."],
        "Dear.": [["Much.", End(tokens=Tokens(9_000))]],
        "Slow.": [[gate, "At last."]],
    }
    app = team()
    tab = visit(app.url)
    tab.send("Go")
    tab.open_panel()
    expect(tab.rows.last).to_contain_text(re.compile(r"Running · [2-9] s"))
    gate.open()
    expect(tab.rows.last).to_have_attribute("data-status", "completed")
    seen = len(tab.frames)
    tab.page.get_by_role("button", name="Approve", exact=True).click()
    tab.wait_for_frame('"history_update"', seen)
    expect(tab.rows.first).to_contain_text("s waiting)")
    for order, first in [("Costliest first", "Dear."), ("Slowest first", "Slow."), ("", "Wait.")]:
        tab.panel.get_by_label("Order").select_option(order)
        expect(tab.rows.first).to_contain_text(first)
    records = records_in(app.conversations()[0])
    assert [record.worked_seconds is None for record in records] == [False, True, True]


@pytest.mark.parametrize("format", ["Markdown", "Web page"])
def test_an_export_is_in_order_with_times_and_cards(team, visit, model, format):
    card = Call("show", {"markup": "a-card", "field": "markdown"})
    model.script = {
        "Go": [["said-first", delegate("manager", "Manage.")], "said-last"],
        "Manage.": [["said-second", delegate("worker", "Work.")], "Managed."],
        "Work.": [["said-third", card], "Worked."],
    }
    tab = visit(team().url)
    tab.ask("Go", "said-last")
    tab.open_panel()
    text = tab.export(format).read_text()
    assert re.findall(r"said-(\w+)", text) == ["first", "second", "third", "last"]
    assert len(re.findall(r"\d\d:\d\d:\d\d to .{19} UTC", text)) == 2
    assert text.count("a-card") > 2  # as arguments, as a result, and as a card
