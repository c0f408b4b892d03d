"""What people see when a model refuses a request, or has no price."""

import base64
import json
import re

from playwright.sync_api import expect

from ..support.model_server import Call, Thought, delegate, echo

PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
NOTE = "outgrown the model's context"


def test_three_times_the_context_with_a_refused_image_and_a_restart(team, visit, model):
    model.context_chars, model.takes_images = 12_000, False
    model.script = {
        "*": lambda asked: [delegate("worker", "Work."), f"{'pears ' * 400}End of {asked}"],
        "Work.": "plums " * 300,
    }
    app = team()
    tab = visit(app.url)
    for number in range(10):
        tab.ask(f"Q{number}", f"End of Q{number}")
        if number == 4:
            tab.attach("dot.png", PIXEL, "image/png")
            expect(tab.page.get_by_role("img", name="dot.png")).to_be_visible()
            tab.ask("See this", "The model refused the attachment.")
            expect(tab.chat.get_by_text("refused the attachment")).to_have_count(1)
        if number == 6:
            expect(tab.chat.get_by_text(NOTE)).to_have_count(1)
            app.restart()
            tab.reload()

    expect(tab.chat.get_by_text(NOTE)).to_have_count(1)
    (conversation,) = app.conversations()
    stored = json.dumps(conversation.path_turns())
    assert (stored.count("pears"), stored.count("plums")) == (4_000, 3_000)
    assert len(stored) > 3 * model.context_chars
    assert base64.b64encode(PIXEL).decode() in stored
    tab.open_panel()
    expect(tab.rows).to_have_count(10)
    assert NOTE in tab.export("Markdown").read_text()


def test_a_large_result_of_the_leads_own_tool_is_read_in_pieces(team, visit, model):
    def read_on(results):
        reference = re.findall(r"reference=(\w+)", json.dumps(model.requests[-1]))[0]
        return Call("read_result", {"reference": reference, "offset": 49_990})

    model.script = {
        "Hello": "Hi.",
        "Go": [Call("long_text", {}), lambda results: f"{len(results[0]) // 1_000} thousand."],
        "More": [read_on, echo],
    }
    app = team("lead_tool.py")
    tab = visit(app.url)
    tab.ask("Hello", "Hi.")
    tab.ask("Go", "4 thousand.")
    app.restart()
    tab.reload()
    tab.ask("More", "the last words")
    assert len({json.dumps(request["tools"]) for request in model.requests}) == 1


def test_reasoning_is_apart_from_the_answer_also_after_a_reload(team, visit, model):
    model.script["Go"] = [
        ["<think>Ponder.</think>", delegate("worker", "Work.")],
        [Thought("Again."), "-4"],
    ]
    model.script["Work."] = "Did."
    tab = visit(team().url)
    tab.ask("Go", "-4")
    for _ in range(2):
        expect(tab.chat.get_by_text("-4", exact=True)).to_be_visible()
        expect(tab.chat).not_to_contain_text("think>")
        tab.reload()
    expect(tab.chat.get_by_text("-4", exact=True)).to_be_visible()
    expect(tab.chat.get_by_text("Ponder.")).to_be_hidden()
    tab.chat.get_by_text("Reasoning").first.click()
    expect(tab.chat.get_by_text("Ponder.")).to_be_visible()


def test_a_cost_limit_with_no_price_is_named_until_a_price_is_given(team, visit, model):
    warning = "The cost limit does not hold for OpenAI/test-model"
    model.script = {"Go": [delegate("worker", "Work."), "Done."], "Work.": "Did."}
    app = team(SUBAGENTS_DAILY_COST="1")
    assert app.log.count(warning) == 1
    tab = visit(app.url)
    tab.ask("Go", "Done.")
    tab.open_panel()
    expect(tab.panel).to_contain_text(warning)

    app.restart(SUBAGENTS_PRICES='{"test-model": {"input": 30000, "output": 0}}')
    tab.reload()
    tab.new()
    tab.ask("Go", "Done.")
    tab.open_panel()
    expect(tab.panel).to_contain_text("$1.35")
    expect(tab.panel).not_to_contain_text(warning)
    tab.ask("Again", "your daily limit of 1 USD")
