"""A word is found wherever a subagent said or read it, and a link leads back there."""

import io
import json
import re
import time

from PIL import Image
from playwright.sync_api import expect

from ..support.model_server import Call, Thought, delegate
from ..support.waiting import until

CURRENT_HIT = """() => {
  const [range] = CSS.highlights.get("subagents-current-hit") ?? [];
  const box = range?.getBoundingClientRect();
  const seen = box && document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
  return seen?.contains(range.startContainer) ? range.startContainer.data : "";
}"""


def expect_hit_in_view(tab, beside):
    tab.page.wait_for_function(f"beside => ({CURRENT_HIT})().includes(beside)", arg=beside)


def with_quinces(team, visit, model):
    steps = [Call("look_up", {"key": f"key{number}"}) for number in range(60)]
    steps[50] = Call("look_up", {"key": "Quince"})
    model.script = {
        "Go": [[delegate("worker", task) for task in ("Long.", "Large.", "None.")], "Done."],
        "Long.": [steps, [Thought("A quince, I think."), "Finished."]],
        "Large.": [Call("fetch", {"word": "ecniuq", "times": 30_000}), "Fetched."],
        "None.": "Pears.",
    }
    tab = visit(team().url)
    tab.ask("Go", "Done.")
    tab.reload()
    tab.open_panel()
    tab.panel.get_by_role("searchbox").fill("quince")
    expect(tab.rows).to_have_count(2)
    return tab


def test_a_search_steps_through_its_hits_and_into_a_large_result(team, visit, model):
    tab = with_quinces(team, visit, model)
    for position, beside in enumerate(["Quince", "I think", "filler quince"], 1):
        tab.panel.get_by_role("button", name="Next hit").click()
        expect(tab.panel).to_contain_text(f"{position} of 3")
        expect_hit_in_view(tab, beside)
    tab.page.keyboard.press("Escape")
    tab.panel.get_by_role("searchbox").press("Shift+Enter")
    expect_hit_in_view(tab, "I think")


def test_a_link_opens_at_its_step_and_only_for_its_owner(team, visit, model, browser):
    tab = with_quinces(team, visit, model)
    tab.rows.first.click()
    link = tab.transcript.get_by_role("link", name="Link to the step").get_attribute("href")
    expect(visit(link).transcript.get_by_text("found-Quince")).to_be_in_viewport()
    with browser.new_context() as other:
        stranger = visit(link, other)
        stranger.open_panel()
        expect(stranger.panel).to_contain_text("No subagents")
        assert "Quince" not in "".join(stranger.frames)


def test_a_reply_moves_an_old_conversation_to_the_top(team, visit, model):
    model.script["*"] = lambda question: f"{question} heard."
    app = team()
    tab = visit(app.url)
    tab.ask("Older", "Older heard.")
    tab.new()
    tab.ask("Newer", "Newer heard.")
    titles = tab.sidebar.locator(".shiny-chat-history-item-title")
    expect(titles).to_have_text(["Newer", "Older"])
    latest = max(each.updated_at for each in app.conversations())
    until(lambda: time.time() > latest.timestamp() + 1)  # shinychat keeps whole seconds.
    tab.click_history("Older")
    expect(titles).to_have_text(["Newer", "Older"])
    tab.ask("More", "More heard.")
    expect(titles).to_have_text(["Older", "Newer"])


def test_deleting_the_open_conversation_brings_the_greeting_back(serve, visit):
    tab = visit(serve().url)
    greeting = tab.page.locator(".shiny-chat-greeting")
    expect(greeting).to_be_visible()
    tab.ask("Hello", "language model")
    expect(greeting).to_be_hidden()
    tab.delete("Hello")
    expect(greeting).to_be_visible()


def test_attachments_last_over_a_reload_in_mid_reply_and_an_edit(team, visit, model):
    gate = model.gate()
    model.script = {"Look": [["Looking", gate, " done."]], "Again": "Seen again."}
    tab = visit(team().url)
    image = io.BytesIO()
    Image.new("RGB", (8, 8), "red").save(image, "PNG")
    tab.attach("red.png", image.getvalue(), "image/png")
    expect(tab.page.locator(".shiny-chat-composer img")).to_be_visible()
    tab.attach("towns.csv", "town\nKöln\n".encode("cp1252"), "text/csv")
    expect(tab.page.get_by_text("towns.csv")).to_be_visible()
    tab.send("Look")
    expect(tab.chat).to_contain_text("Looking")
    expect(tab.page).to_have_url(re.compile("conversation_id="))
    tab.reload()
    asked = tab.chat.locator(".shiny-chat-user-message")
    expect(asked.locator("img")).to_be_visible()
    expect(asked).not_to_contain_text("file-attachment")
    gate.open()
    expect(tab.chat).to_contain_text("Looking done.")
    tab.edit(0, "Again", "Seen again.")
    told = json.dumps(model.asked("Again"), ensure_ascii=False)
    assert ("data:image/" in told, "Köln" in told) == (True, True)
