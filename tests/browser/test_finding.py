"""A word is found wherever a subagent said or read it, and a link leads back there."""

from playwright.sync_api import expect

from ..support.model_server import Call, Thought, delegate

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
