"""Search, the audit page, the access log, sharing and feedback, as people use them."""

import json
import sys

import pytest
from playwright.sync_api import expect

from ..support.docs import examples
from ..support.installs import run
from ..support.model_server import Call, delegate
from ..support.visitors import signed_in
from .test_finding import expect_hit_in_view
from .test_panel import serious_findings

SETTINGS = {"SUBAGENTS_TRUST_PROXY": "true", "SUBAGENTS_AUDIT_GROUPS": "auditors"}


@pytest.fixture
def as_user(visit, new_context):
    def open_tab(url, name=None, *groups):
        return visit(url, new_context(extra_http_headers=signed_in(name, *groups) if name else {}))

    return open_tab


@pytest.fixture(autouse=True)
def script(model):
    steps = [Call("look_up", {"key": f"key{number}"}) for number in range(45)]
    steps[43] = Call("look_up", {"key": "Crème brûlée"})
    model.script = {
        "Go": [delegate("worker", "Find a dessert."), "Dessert is served."],
        "Find a dessert.": [steps, "A quince tart."],
        "Pay": [delegate("worker", "Pay the baker."), "Paid up."],
        "Pay the baker.": [Call("pay", {"to": "baker", "amount": 500}), "Sent."],
        "Hello": "Hello to you.",
    }


def request(tab, panel, **message):
    """As a page that someone has changed would send it."""
    seen = len(tab.frames)
    tab.set_input(f"{panel}-panel_request", {**message, "number": -1})
    tab.wait_for_frame('"number": -1', seen)
    frame = next(frame for frame in tab.frames[seen:] if '"number": -1' in frame)
    return json.loads(frame)["custom"]["subagents-answer"]


def test_an_auditor_finds_what_the_policy_allows_and_the_owner_sees_that(team, as_user):
    app = team(**SETTINGS, SUBAGENTS_DISCLOSURE="outcomes", SUBAGENTS_INSPECT_GROUPS="inspectors")
    ada, bo = as_user(app.url, "ada"), as_user(app.url, "bo")
    ada.ask("Go", "Dessert is served.")
    ada.send("Pay")
    ada.page.get_by_role("button", name="Approve", exact=True).click()
    expect(ada.chat).to_contain_text("Paid up.")
    bo.ask("Hello", "Hello to you.")

    eve = as_user(app.url, "eve", "auditors")
    eve.page.get_by_role("button", name="Audit").click()
    audit = eve.page.locator("subagent-audit")
    rows = audit.get_by_role("group", name="Usage").locator("tbody tr")
    expect(rows).to_contain_text(["adaunknown160", "bounknown20", "Totalunknown180"])
    words, hits = audit.get_by_label("Words"), audit.locator(".subagents-hit")
    words.fill("creme brulee")
    words.press("Enter")
    expect(audit).to_contain_text("Nothing found")
    words.fill('"quince tart"')
    words.press("Enter")
    expect(hits).to_have_count(1)
    assert serious_findings(eve.page, "subagent-audit") == []
    hits.press("Enter")
    expect_hit_in_view(eve, "quince tart")
    assert serious_findings(eve.page, "dialog") == []
    with eve.page.expect_download() as download:
        eve.page.get_by_role("button", name="CSV").click()
    assert "quince" in download.value.path().read_text()
    assert "key43" not in "".join(eve.frames)
    eve.page.keyboard.press("Escape")
    audit.get_by_role("button", name="ada", exact=True).click()
    audit.get_by_role("button", name="worker", exact=True).click()
    audit.get_by_role("button", name="Show these records").click()
    expect(hits).to_contain_text(["Pay the baker.", "Find a dessert."])

    inspector = as_user(app.url, "ivy", "auditors", "inspectors")
    (approved,) = request(inspector, "audit", kind="search", approvals=True)["hits"]
    assert "approved by ada" in approved["decision"]
    assert json.loads(approved["snippet"][2]) == {"to": "baker", "amount": 500}

    ada.open_panel()
    ada.panel.get_by_role("button", name="Who looked").click()
    for look in ("evefoundGo, subagent", "eveopenedGo", "eveexportedGo", "ivyfound"):
        expect(ada.page.get_by_role("dialog")).to_contain_text(look)
    assert request(bo, "subagents", kind="looks")["looks"] == []

    key = {"owner": "user:ada", "chat": "chat", "conversation": ada.conversation_id}
    for outsider in (bo, as_user(app.url), as_user(app.url, "eve")):  # The last was an auditor.
        expect(outsider.page.get_by_role("button", name="Audit")).to_be_hidden()
        for kind in ("usage", "search", "looks", "open", "export"):
            answer = request(outsider, "audit", kind=kind, by="owner", format="json", **key)
            assert answer["error"] == "You may not use the audit page."
        assert request(outsider, "subagents", kind="search", words="quince", **key)["hits"] == []
    for kind in ("rate", "share", "revoke", "links"):
        assert "error" in request(eve, "subagents", kind=kind, item="n_0001", thumb="up", **key)


def test_a_hit_in_the_sidebar_opens_at_its_step_or_message(team, visit):
    tab = visit(team().url)
    assert tab.page.locator("subagent-audit").count() == 0
    tab.ask("Go", "Dessert is served.")
    tab.new()
    tab.ask("Hello", "Hello to you.")
    search, hits = (
        tab.sidebar.get_by_label("Search conversations"),
        tab.page.locator(".subagents-hit"),
    )
    search.fill("CREME brulee")
    expect(hits.locator("mark")).to_have_text("Crème")
    assert serious_findings(tab.page, ".subagents-sidebar") == []
    hits.click()
    expect_hit_in_view(tab, "Crème")
    search.fill('"to you"')
    hits.filter(has_text="Hello to you.").click()
    expect_hit_in_view(tab, "Hello to you.")
    search.fill("")
    tab.sidebar.get_by_text("Filters", exact=True).click()
    tab.sidebar.get_by_label("With tool").fill("look_up")
    expect(hits).to_contain_text(["key0"])
    tab.sidebar.get_by_label("Ended as").select_option("Failed")
    expect(tab.sidebar).to_contain_text("Nothing found")


def test_a_link_is_read_only_and_ends_in_an_open_tab_of_another_process(team, as_user):
    app, other = team(**SETTINGS), team(**SETTINGS)
    ada = as_user(app.url, "ada")
    ada.ask("Go", "Dessert is served.")
    ada.open_panel()
    ada.panel.get_by_role("button", name="Share").click()
    terms = ada.page.get_by_role("dialog")
    terms.get_by_label("For").select_option("Named people")
    terms.get_by_label("Names").fill("cy\nbo\ndi, jr")
    terms.get_by_role("button", name="Make a link").click()
    link = terms.get_by_label("Your link").input_value().replace(app.url, other.url)
    assert serious_findings(ada.page, "dialog") == []
    ada.page.keyboard.press("Escape")
    ada.ask("Hello", "Hello to you.")

    bo = as_user(link, "bo")
    shared = bo.page.get_by_role("dialog")
    expect(shared).to_contain_text("A quince tart.")
    assert not any(text in "".join(bo.frames) for text in ("key43", "Hello to you."))
    for stranger in (as_user(link, "di"), as_user(link)):
        expect(stranger.page.get_by_role("dialog")).to_contain_text("is not for you")
        assert "Dessert" not in "".join(stranger.frames)

    ada.panel.get_by_role("button", name="Share").click()
    terms.get_by_role("button", name="Revoke").click()
    expect(shared).to_contain_text("no longer shown")
    expect(shared).not_to_contain_text("Dessert")
    assert "revoked" in request(bo, "subagents", kind="shared", token=link.split("=")[-1])["error"]


def test_feedback_is_kept_counted_and_exported(team, as_user):
    tab = as_user(team(**SETTINGS).url, "ada", "auditors")
    tab.ask("Hello", "Hello to you.")
    tab.ask("Go", "Dessert is served.")
    second = tab.chat.locator("subagent-rating").nth(1)
    second.get_by_role("button", name="Thumb down").press("Enter")
    second.get_by_label("Note on your feedback").fill("<b>Too sweet</b>")
    second.get_by_label("Note on your feedback").press("Enter")
    expect(second).to_contain_text("Saved.")
    tab.open_panel()
    tab.pick("Find a dessert.")
    tab.transcript.get_by_role("button", name="Thumb up").click()
    expect(tab.transcript.get_by_role("button", name="Thumb up", pressed=True)).to_be_visible()
    assert serious_findings(tab.page, "subagent-rating") == []

    tab.reload()
    expect(second.get_by_label("Note on your feedback")).to_have_value("<b>Too sweet</b>")
    tab.open_panel()
    exported = json.loads(tab.export("JSON").read_text())
    down = {"thumb": "down", "note": "<b>Too sweet</b>"}
    assert [reply["feedback"] for reply in exported["replies"]] == [None, down]
    assert list(exported["feedback"].values()) == [{"thumb": "up", "note": ""}]
    rows = request(tab, "audit", kind="usage", by="agent")["rows"]
    thumbs = {row["key"]: (row["thumbs_up"], row["thumbs_down"]) for row in rows}
    assert thumbs == {"lead": (0, 1), "worker": (1, 0)}
    second.get_by_role("button", name="Thumb down").click()
    expect(second.get_by_label("Note on your feedback")).to_be_hidden()


def test_the_docs_app_and_script_find_what_was_said(serve, visit, tmp_path):
    script, app = examples("audit.md")
    (tmp_path / "app.py").write_text(app)
    tab = visit(serve(tmp_path / "app.py").url)
    tab.ask("Hi", "Done.")
    tab.page.get_by_role("button", name="Audit").click()
    tab.page.get_by_label("Words").fill("hail")
    tab.page.keyboard.press("Enter")
    expect(tab.page.locator(".subagents-hit")).to_contain_text(["Hail, friend!"])
    assert run(sys.executable, "-c", script, cwd=tmp_path).startswith("me ")
