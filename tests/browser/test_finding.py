"""A word is found wherever a subagent said or read it, and a link leads back there."""

import io
import json
import re
from datetime import UTC, datetime

from PIL import Image
from playwright.sync_api import expect

from ..support.model_server import Call, Thought, delegate

CURRENT_HIT = """() => {
  const [range] = CSS.highlights.get("subagents-current-hit") ?? [];
  const box = range?.getBoundingClientRect();
  const seen = box && document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
  return seen?.contains(range.startContainer) ? range.startContainer.data ?? "" : "";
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
    link = tab.transcript.get_by_role("link", name="Link to step 51").evaluate("a => a.href")
    expect(visit(link).transcript.get_by_text("found-Quince")).to_be_in_viewport()
    with browser.new_context() as other:
        stranger = visit(link, other)
        stranger.open_panel()
        expect(stranger.panel).to_contain_text("No subagents")
        assert "Quince" not in "".join(stranger.frames)


def test_a_link_opens_a_subagent_whose_branch_was_edited_away(team, visit, model):
    model.script = {"Go": [delegate("worker", "Pears."), "Done."], "Pears.": "Three.", "No": "Oh."}
    tab = visit(team().url)
    tab.ask("Go", "Done.")
    tab.open_panel()
    tab.pick("Pears.")
    link = tab.transcript.get_by_role("link", name="Link to this subagent").evaluate("a => a.href")
    tab.edit(0, "No", "Oh.")
    expect(tab.transcript).not_to_contain_text("Three.")
    linked = visit(link)
    expect(linked.transcript).to_contain_text("Three.")
    expect(linked.transcript.get_by_text("on another branch")).to_be_visible()
    expect(linked.chat).to_contain_text("Oh.")


def test_exports_have_times_and_put_a_child_where_it_was_started(team, visit, model):
    model.script = {
        "Go": [delegate("manager", "Manage."), "Done."],
        "Manage.": [delegate("worker", "Pears."), [Thought("Afterwards."), "Managed."]],
        "Pears.": [[Thought("Meanwhile."), "Three."]],
    }
    tab = visit(team().url)
    began = datetime.now(UTC).replace(microsecond=0)
    tab.ask("Go", "Done.")
    tab.reload()
    tab.open_panel()
    (reply,) = json.loads(tab.export("JSON").read_text())["replies"]
    asked, answered = (datetime.fromisoformat(reply[key]) for key in ("asked_at", "ended_at"))
    assert began <= asked <= answered <= datetime.now(UTC)
    for format in ("Web page", "Markdown"):
        text = tab.export(format).read_text()
        in_order = (
            f"Asked {asked:%F %T}",
            "Meanwhile.",
            "Afterwards.",
            f"Reply ended {answered:%F %T}",
        )
        assert sorted(in_order, key=text.index) == list(in_order)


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
