"""Nothing that a user, model or tool writes can run, load or restyle a page."""

import json
from pydoc_data.topics import topics

import pytest
from markdown_it import MarkdownIt
from playwright.sync_api import expect

from ..support.model_server import Call, Thought, delegate
from ..support.rendering import HARMLESS, LoadRecorder, expect_harmless_shown, expect_inert, hostile
from ..support.waiting import until


@pytest.fixture
def recorder():
    with LoadRecorder() as server:
        yield server


def steps(markup, url):
    """A turn of every kind of call, and then an answer in small chunks."""
    cards = [Call("show", {"markup": markup, "field": f}) for f in ("html", "markdown", "text")]
    values = [Call("give", {"markup": markup, "url": image}) for image in ("", f"{url}/tool")]
    errors = [Call("fail", {"markup": markup}), Call(markup[:60], {"_intent": markup})]
    text = f"{markup}\n\n{HARMLESS}\n\nThe end."
    return [*cards, *values, *errors], [text[i : i + 7] for i in range(0, len(text), 7)]


def test_hostile_markup_is_inert_live_after_a_reload_and_in_exports(
    team, visit, model, recorder, context, tmp_path
):
    markup, name = hostile(recorder.url), f"<img src={recorder.url}/name onerror=hacked=1>"
    question = f"Go {name}"
    calls, answer = steps(markup, recorder.url)
    model.script = {
        question: [[Thought(markup), *calls, delegate(name, markup)], answer],
        markup: [[Thought(markup), *calls], answer],
    }
    tab = visit(team("unprotected.py", AGENT=name).url)
    tab.ask(question, "The end.")
    for _ in ("live", "restored"):
        expect_harmless_shown(tab.chat)
        expect_inert(tab.page, tab.chat)
        tab.open_panel()
        tab.rows.first.click()
        expect_harmless_shown(tab.transcript.get_by_role("log"))
        expect_inert(tab.page, tab.panel)
        expect(tab.rows.first).to_contain_text(name)
        tab.reload()

    tab.open_panel()
    rendered = tmp_path / "markdown.html"
    rendered.write_text(MarkdownIt().render(tab.export("Markdown").read_text()))
    exported = tab.export("Web page")
    # Without its own policy too, which is only the second line of defence.
    bare = tmp_path / "bare.html"
    bare.write_text(exported.read_text().replace("Content-Security-Policy", "x", 1))
    page = context.new_page()
    for file in (rendered, exported, bare):
        page.goto(file.as_uri())
        expect_inert(page, page.locator("body"))
        expect(page.locator("body")).to_contain_text(name)
    expect_harmless_shown(page.locator("body"))
    assert json.loads(tab.export("JSON").read_text())["delegations"][0]["task"] == markup
    assert recorder.loads == []


def test_trust_ui_lets_a_card_through_but_never_the_models_text(team, visit, model, recorder):
    card = Call("show", {"markup": f"<img src={recorder.url}/card>", "field": "html"})
    model.script["Go"] = [card, f"<img src={recorder.url}/text> The end."]
    tab = visit(team("unprotected.py", AGENT="a", TRUST_UI="1").url)
    tab.ask("Go", "The end.")
    until(lambda: recorder.loads)
    expect(tab.chat.locator("img[src$='/text']")).to_have_count(0)
    assert set(recorder.loads) == {"/card"}


def test_the_main_chat_streams_and_ends_as_it_reloads(team, visit, model):
    first, second = model.gate(), model.gate()
    model.script = {
        "Go": [
            ["Before.", delegate("worker", "Work.")],
            [
                "Some **bo",
                "ld** words",
                first,
                "\n\n```python\nx = 1",
                second,
                "\n```\nA\n",
                "===\n",
            ],
        ],
        "Work.": "ok",
    }
    tab = visit(team().url)
    tab.send("Go")
    expect(tab.chat.locator("strong")).to_have_text("bold")
    first.open()
    expect(tab.chat.locator("pre .hljs-number")).to_have_text("1")
    seen = len(tab.frames)
    second.open()
    tab.wait_for_frame('"history_update"', seen)
    for _ in ("live", "restored"):
        blocks = tab.chat.locator(".shiny-chat-message :is(p, .subagents-task, pre, h1)")
        expect(blocks).to_have_text(["Before.", "Work.", "Some bold words", "x = 1", "A"])
        tab.reload()


@pytest.mark.parametrize("line_start", ["", "> "], ids=["many blocks", "one block"])
def test_an_answer_past_the_markdown_limit_goes_on_showing(team, visit, model, line_start):
    reference = "\n".join(topics.values())[:220_000]
    text = "".join(line_start + line for line in reference.splitlines(keepends=True))
    chunks = [text[at : at + 5_000] for at in range(0, len(text), 5_000)]
    gate = model.gate()
    # A block this long is drawn again only when it has grown by a tenth.
    model.script["Go"] = [[*chunks, " Past the limit. ", *chunks[:8], gate, "\n\nThe very end."]]
    tab = visit(team().url)
    seen = len(tab.frames)
    tab.send("Go")
    expect(tab.chat).to_contain_text("Past the limit.")
    gate.open()
    tab.wait_until_saved(seen)
    expect(tab.chat).to_contain_text("The very end.")
    shown = tab.chat.locator(".shiny-chat-message").last
    live = shown.inner_text()
    assert len(live) > 220_000
    tab.reload()
    expect(tab.chat).to_contain_text("The very end.")
    assert shown.inner_text() == live
