"""Text is shown as it was meant, and a failure is understood: live, reopened and exported."""

import pytest
from playwright.sync_api import expect

from subagents.agents import TRY_AGAIN

from ..support.model_server import Status, Thought, delegate

KEY = "sk-" + "Zx81Qw72Er63" * 3
TYPED = "2*3*4 in __init__ at C:\\Users\\_a\\*.txt <b>&amp; # `x` - [a](b)"
COLUMNS = 14
ANSWER = f"""\
$$a_1 * b_1 = \\frac{{x}}{{2}}$$

So \\(x^2\\) costs $5 or $6.[^1] これは**「大事」**です

- שלום עולם!

|{" Heading |" * COLUMNS}
|{"---|" * COLUMNS}
|{" Something |" * COLUMNS}

https://example.com/{"long" * 40}

```
{"wide = 1; " * 30}
```

[^1]: The end.
"""


def expect_as_meant(place):
    expect(place.locator("math[display=block] mfrac").first).to_be_visible()
    assert place.locator("msup").first.evaluate("node => node instanceof MathMLElement")
    expect(place.get_by_text("costs $5 or $6.[1]").first).to_be_visible()
    expect(place.locator("strong", has_text="「大事」").first).to_be_visible()
    expect(place.locator("ul", has_text="שלום").first).to_have_css("direction", "rtl")
    for cell in place.get_by_role("cell", name="Something").all():
        assert cell.bounding_box()["height"] < 50
    for block in place.locator("table, pre, p").filter(visible=True).all():
        assert block.bounding_box()["width"] <= place.page.viewport_size["width"]


def test_an_answer_reads_the_same_everywhere_on_a_phone(team, visit, model, context):
    pieces = [ANSWER[start : start + 5] for start in range(0, len(ANSWER), 5)]
    model.script = {
        "Go": [delegate("worker", "Work."), [Thought("Pondering."), *pieces]],
        "Work.": ANSWER,
    }
    tab = visit(team().url)
    tab.page.set_viewport_size({"width": 390, "height": 800})
    tab.ask("Go", "The end.")
    for _ in ("live", "reopened"):
        expect_as_meant(tab.chat)
        expect(tab.chat.get_by_text("Pondering.")).not_to_be_in_viewport()
        tab.reload()
    tab.chat.locator("subagent-card button").click()
    expect_as_meant(tab.transcript)
    exported = context.new_page()
    exported.set_viewport_size({"width": 390, "height": 800})
    exported.goto(tab.export("Web page").as_uri())
    exported.locator(".delegation summary").first.click()
    expect_as_meant(exported.locator("main"))


def test_what_the_user_typed_stays_as_typed(team, visit, model):
    model.script["*"] = lambda question: f"Heard {len(question)}."
    tab = visit(team().url)
    tab.input.press_sequentially(TYPED)
    tab.input.press("Enter")
    expect(tab.chat).to_contain_text(f"Heard {len(TYPED)}.")
    shown = tab.chat.locator(".shiny-chat-user-message .shiny-chat-message-body")
    expect(shown).to_have_text(TYPED, use_inner_text=True)
    tab.edit(0, TYPED * 2, f"Heard {len(TYPED) * 2}.")
    for _ in ("live", "reopened"):
        expect(shown).to_have_text(TYPED * 2, use_inner_text=True)
        tab.reload()
    assert model.asked(TYPED)


def test_a_stop_inside_code_is_noted_once_and_after_it(team, visit, model):
    gate = model.gate()
    model.script["Go"] = [["````python\nx = 1\n```\ny", gate, "\n````"]]
    tab = visit(team().url)
    tab.send("Go")
    expect(tab.chat.locator("pre")).to_contain_text("x = 1")
    seen = len(tab.frames)
    tab.page.get_by_role("button", name="Stop generating").click()
    tab.wait_for_frame('"history_update"', seen)
    for _ in ("live", "reopened"):
        expect(tab.chat.locator("em")).to_have_text("(This reply was stopped.)")
        expect(tab.chat.locator("pre")).to_have_text("x = 1\n```\ny")
        expect(tab.chat.get_by_text("Response cancelled")).to_be_hidden()
        tab.reload()


def test_a_failure_gives_its_masked_cause_and_retry_also_when_reopened(team, visit, model):
    model.script = {"Go": [Status(401, f"Incorrect *key* {KEY}")], TRY_AGAIN: "It works."}
    app = team()
    tab = visit(app.url)
    tab.ask("Go", "did not accept the app's key")
    for _ in ("live", "reopened"):
        expect(tab.chat.locator("code")).to_contain_text("Incorrect *key* [masked]")
        expect(tab.page.get_by_role("button", name="Retry")).to_be_visible()
        tab.reload()
    tab.page.get_by_role("button", name="Retry").click()
    expect(tab.chat).to_contain_text("It works.")
    expect(tab.page.get_by_role("button", name="Retry")).to_be_hidden()
    assert "Incorrect" not in str(model.asked(TRY_AGAIN))
    assert KEY not in app.conversations()[0].model_dump_json() + "".join(tab.frames)


def test_an_app_that_hides_errors_gives_only_the_advice(team, visit, model):
    model.script["Go"] = [Status(404, "No deployment at internal-host.")]
    app = team("impatient.py", HIDE_ERRORS="1")
    tab = visit(app.url)
    tab.ask("Go", "no such model or address")
    tab.reload()
    expect(tab.chat).to_contain_text("no such model or address")
    assert "internal-host" not in app.conversations()[0].model_dump_json() + "".join(tab.frames)


def test_a_silent_model_is_mentioned_until_it_speaks(team, visit, model):
    gate = model.gate()
    model.script["Go"] = [[gate, "At last."]]
    tab = visit(team("impatient.py").url)
    tab.send("Go")
    expect(tab.page.get_by_text("has sent nothing for a while")).to_be_visible()
    gate.open()
    expect(tab.chat).to_contain_text("At last.")
    expect(tab.page.get_by_text("has sent nothing for a while")).to_be_hidden()


@pytest.mark.parametrize("answer", ["", " \n", Thought("Hm.")], ids=repr)
def test_an_empty_answer_is_mentioned(team, visit, model, answer):
    model.script = {"Go": [[answer]], TRY_AGAIN: "Here."}
    tab = visit(team().url)
    tab.ask("Go", "Go")
    for _ in ("live", "reopened"):
        expect(tab.page.get_by_text("The model answered with nothing.")).to_be_visible()
        tab.reload()
    tab.page.get_by_role("button", name="Retry").click()
    expect(tab.chat).to_contain_text("Here.")


def test_a_card_tells_of_a_failure_below_it(team, visit, model):
    model.script = {
        "Go": [delegate("manager", "Manage."), "Done."],
        "Manage.": [delegate("worker", "Break."), "Managed."],
        "Break.": [Status(400, "Out of pears.")],
    }
    tab = visit(team().url)
    tab.ask("Go", "Done.")
    expect(tab.chat.locator("subagent-card")).to_contain_text("1 subagent below it did not succeed")
    tab.open_panel()
    expect(tab.rows.last).to_contain_text("Out of pears.")
