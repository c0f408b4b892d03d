import json

import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus

from ..support.apps import records_in
from ..support.model_server import Call, Status, delegate, echo
from ..support.visitors import signed_in, titles_for
from ..support.waiting import until


def test_credential_headers_count_only_behind_a_trusted_proxy(serve, visit, new_context):
    app = serve(env={"SUBAGENTS_TRUST_PROXY": "true"})
    tab = visit(app.url, new_context(extra_http_headers=signed_in("user-a")))
    tab.ask("What is 2 + 2?", "= 4")
    tab.page.close()
    assert titles_for(app, "any", signed_in("user-a")) == ["What is 2 + 2?"]
    assert titles_for(app, "any", signed_in("user-b")) == []
    assert titles_for(app, "user:user-a", {}) == []
    forged = {"Shiny-Server-Credentials": json.dumps({"user": "user-a", "groups": []})}
    for passed_on in (signed_in("user-b"), {"RStudio-Connect-Credentials": "{"}):
        assert titles_for(app, "any", forged | passed_on) == []
    assert titles_for(app, "any", forged | signed_in("user-a")) == ["What is 2 + 2?"]
    with pytest.raises(InvalidStatus, match="403"):
        titles_for(app, "any", signed_in("user-a") | {"Origin": "http://127.0.0.1:1"})
    assert "SUBAGENTS_ALLOWED_ORIGINS" in app.log

    app.restart(SUBAGENTS_TRUST_PROXY="")
    assert titles_for(app, "any", signed_in("user-a")) == []
    assert titles_for(app, "any", forged) == []


def test_each_browser_has_its_own_history_unless_an_owner_is_set(serve, visit, new_context):
    app = serve()
    tab = visit(app.url)
    tab.ask("What is 2 + 2?", "= 4")
    stranger = visit(tab.page.url, new_context())
    expect(stranger.sidebar).to_contain_text("No conversations yet")
    assert not any("2 + 2" in frame for frame in stranger.frames)

    app.restart(SUBAGENTS_OWNER="me")
    visit(app.url).ask("What is 3 + 3?", "= 6")
    assert titles_for(app, "another browser", {}) == ["What is 3 + 3?"]
    with pytest.raises(InvalidStatus, match="403"):
        titles_for(app, "any", {"Origin": "http://127.0.0.1:1"})


def test_the_clock_uses_the_browsers_zone(serve, visit, new_context):
    tab = visit(serve().url, new_context(timezone_id="Asia/Kathmandu"))
    tab.ask("What time is it?", "UTC+05:45")


def test_the_page_loads_under_its_policy_and_blocks_script_that_gets_past_cleaning(serve, visit):
    tab = visit(serve().url)
    console = []
    tab.page.on("console", lambda message: console.append(message.text))
    tab.reload()
    assert not [line for line in console if "Content Security Policy" in line]

    frame = '<iframe srcdoc="<script>parent.hacked=1</script>"></iframe>'
    with tab.page.expect_console_message(lambda m: "Content Security Policy" in m.text):
        tab.chat.evaluate("(chat, html) => chat.insertAdjacentHTML('afterend', html)", frame)
    assert tab.page.evaluate("window.hacked") is None


def test_a_failed_reply_is_one_line_and_the_chat_goes_on(team, visit, model):
    model.script = {"One": [Status(404, "The model `nope` does not exist.")], "Two": "Fine."}
    app = team()
    tab = visit(app.url)
    tab.ask("One", "The model `nope` does not exist.")
    expect(tab.notice).to_have_count(0)
    tab.reload()
    expect(tab.chat).to_contain_text("This reply failed.")
    tab.ask("Two", "Fine.")
    (line,) = [
        line for line in app.log.splitlines() if tab.conversation_id in line and "failed" in line
    ]
    assert ("HTTP 404" in line, "nope" in app.log) == (True, False)


@pytest.mark.parametrize(("switch", "title", "requests"), [("", "First", 2), ("1", "A title", 3)])
def test_titles_come_from_the_model_only_on_request(team, visit, model, switch, title, requests):
    model.script = {"First": "One.", "Second": "Two.", "*": "A title"}
    tab = visit(team(SUBAGENTS_MODEL_TITLES=switch).url)
    tab.ask("First", "One.")
    tab.ask("Second", "Two.")
    expect(tab.sidebar).to_contain_text(title)
    tab.new()
    assert len(model.requests) == requests
    assert sum("tools" in request for request in model.requests) == 2


def test_the_lead_passes_an_attachment_on(team, visit, model):
    model.script = {
        "Read this": [delegate("worker", "Summarise it.", attachments=[1]), "Read."],
        "Summarise it.": "It is about pears.",
    }
    tab = visit(team().url)
    tab.attach("notes.txt", b"pears are ripe")
    expect(tab.page.get_by_text("notes.txt")).to_be_visible()
    tab.ask("Read this", "Read.")
    expect(tab.sidebar.locator(".shiny-chat-history-item-title")).to_have_text("Read this")
    assert "pears are ripe" in json.dumps(model.asked("Summarise it."))
    tab.reload()
    tab.open_panel()
    tab.pick("Summarise it.")
    expect(tab.transcript).to_contain_text("pears are ripe")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_csv_from_excel_reads_as_written(team, visit, model, encoding):
    table = "name;price\r\nJosé’s café;€3,50\r\n"
    model.script = {
        "Read this": [delegate("worker", "Sum it.", attachments=[1]), "Read."],
        "Sum it.": "Summed.",
    }
    tab = visit(team().url)
    tab.attach("prices.csv", table.encode(encoding), "text/csv")
    expect(tab.page.get_by_text("prices.csv")).to_be_visible()
    tab.ask("Read this", "Read.")
    assert json.dumps(table)[1:-1] in json.dumps(model.asked("Sum it."))
    tab.reload()
    expect(tab.chat).to_contain_text("prices.csv")
    expect(tab.chat).not_to_contain_text("file-attachment")


def test_a_viewer_sees_what_the_settings_allow_and_the_store_keeps_all(
    team, visit, model, new_context
):
    model.script = {
        "Go": [delegate("worker", "the-task"), "Finished."],
        "the-task": [Call("look_up", {"key": "the-step"}), "the-answer"],
    }
    app = team(
        SUBAGENTS_DISCLOSURE="none", SUBAGENTS_TRUST_PROXY="1", SUBAGENTS_INSPECT_GROUPS="a, audit"
    )

    def browser(*groups):
        return new_context(extra_http_headers=signed_in("user-a", *groups))

    def seen(tab):
        return {w for w in ("the-task", "the-answer", "the-step") if w in "".join(tab.frames)}

    tab = visit(app.url, browser())
    tab.ask("Go", "Finished.")
    tab.reload()
    (record,) = records_in(app.conversations()[0])
    tab.set_input("subagents-panel_pick", {"id": record.delegation_id})
    for query in ("task", "answer"):
        tab.set_input("subagents-panel_search", {"query": query})
        tab.wait_for_frame(f'"query": "{query}"')
    tab.set_input("subagents-panel_result", {"id": record.delegation_id, "part": "answer"})
    tab.wait_for_frame("You may not open this result.")
    tab.set_input("subagents-panel_export", {"format": "json"})
    tab.wait_for_frame('"subagents-export"')
    expect(tab.panel).to_contain_text("You may not see this conversation's subagents.")
    assert seen(tab) == set()
    assert record.transcript[1].result == "found-the-step"

    auditor = visit(tab.page.url, browser("audit"))
    auditor.open_panel()
    auditor.pick("the-task")
    expect(auditor.transcript).to_contain_text("look_up")
    assert seen(auditor) == {"the-task", "the-answer", "the-step"}

    app.restart(SUBAGENTS_DISCLOSURE="outcomes")
    tab = visit(tab.page.url, browser())
    tab.open_panel()
    tab.ask("Go", "Finished.")
    for index in (0, 1):  # restored, and live
        tab.rows.nth(index).click()
        expect(tab.rows.nth(index)).to_have_attribute("aria-pressed", "true")
        expect(tab.transcript).to_contain_text("left out by the disclosure policy")
    gate = model.gate()
    model.script["the-task"][0] = [
        "the-step, as it is written ",
        gate,
        *model.script["the-task"][:1],
    ]
    tab.send("Go")
    gate.wait()
    tab.rows.nth(2).click()
    expect(tab.transcript).to_contain_text("Running")
    gate.open()
    expect(tab.transcript).to_contain_text("Completed")
    tab.panel.get_by_role("searchbox").fill("step")
    expect(tab.panel).to_contain_text("Nothing matches.")
    assert "the-answer" in tab.export("JSON").read_text()
    assert seen(tab) == {"the-task", "the-answer"}
    assert all(len(r.transcript) >= 3 for r in records_in(app.conversations()[0]))


def test_a_token_in_a_tools_error_is_masked_everywhere(team, visit, model):
    token = "abc123def456ghi789"
    model.script = {
        "Go": [delegate("worker", "Try it."), echo],
        "Try it.": [Call("fail", {"reversed_message": f"401 for Bearer {token}"[::-1]}), echo],
    }
    app = team()
    tab = visit(app.url)
    tab.ask("Go", "401 for Bearer [masked]")
    tab.open_panel()
    tab.pick("Try it.")
    expect(tab.transcript).to_contain_text("Bearer [masked]")
    until(lambda: b"[masked]" in app.stored_bytes())
    assert token.encode() not in app.stored_bytes()
    exported = tab.export("Markdown").read_text()
    assert "Bearer [masked]" in exported
    assert token not in "".join([exported, *tab.frames, app.log, json.dumps(model.requests)])
