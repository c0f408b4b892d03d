"""What is each viewer's own: agents, a model, limits and credentials. And an orderly end."""

import json

import httpx
import pytest
from playwright.sync_api import expect
from websockets.exceptions import ConnectionClosed

from ..support.model_server import Call, delegate, echo
from ..support.visitors import signed_in, titles_for
from ..support.waiting import until

TOKEN = "Posit-Connect-User-Session-Token"


def test_each_has_their_own_and_a_job_keeps_its_viewers_over_a_sigterm(
    team, visit, new_context, model
):
    gate, speaking = model.gate(), model.gate()
    model.script = {
        "Hi": "Hello.",
        "Dig": [delegate("digger", "Deep."), ["Half a reply", speaking, "."]],
        "Deep.": [[gate, "Gold."]],
    }
    app = team("viewers.py", SUBAGENTS_TRUST_PROXY="true")
    app.meets_faults = True
    with pytest.raises(ConnectionClosed):
        titles_for(app, "any", signed_in("wrong"))
    assert "The app has no agent 'nobody'" in app.log

    anonymous = visit(app.url)
    anonymous.ask("Hi", "Hello.")
    anonymous.ask("Hi", "daily limit of 1 reply")
    plain = visit(app.url, new_context(extra_http_headers=signed_in("bo")))
    plain.ask("Hi", "Hello.")
    offered = [("worker" in text, "digger" in text) for text in map(json.dumps, model.asked("Hi"))]
    assert offered == [(False, False), (True, False)]

    staff = visit(app.url, new_context(extra_http_headers=signed_in("ann", "staff")))
    expect(staff.page.get_by_text("/staff-model")).to_be_visible()
    staff.send("Dig")
    expect(staff.chat).to_contain_text("Half a reply")
    gate.wait()
    for tab in (anonymous, plain):
        tab.page.close()
    app.stop()
    staff.page.close()
    assert "Half a reply" in json.dumps(app.conversations()[-1].path_turns())
    app.start()
    gate.open()
    until(lambda: app.statuses()[-1] == {"Deep.": "completed"})
    assert [request["model"] for request in model.asked("Deep.")] == ["staff-model"] * 2
    assert httpx.get(f"{app.url}health", trust_env=False).json()["jobs"] == "ok"


def test_a_tool_has_its_viewers_credentials_and_never_the_publishers(
    team, visit, new_context, model, uploads
):
    model.script = {
        "Go": [delegate("worker", "Fetch."), "Done."],
        "Fetch.": [[Call("fetch", {"fails": fails}) for fails in (False, True)], echo],
    }
    connect = {"CONNECT_SERVER": uploads.url, "CONNECT_API_KEY": "the-publishers-key"}
    app = team("viewers.py", POSIT_PRODUCT="CONNECT", CONNECT_CONTENT_SESSION_TOKEN="p", **connect)

    def told(user, **headers):
        tab = visit(app.url, new_context(extra_http_headers=signed_in(user) | headers))
        tab.ask("Go", "Done.")
        assert "plain words" not in "".join(tab.frames)
        return json.dumps(model.asked("Fetch.")[-1])

    for user in ("ann", "bo"):
        assert "Sent [masked]." in told(user, **{TOKEN: f"session-token-of-{user}"})
        assert (app.folder / "tokens-used").read_text() == f"plain words for {user}"
    assert "refused this viewer's" in told("cy", **{TOKEN: "an-expired-token"})
    assert "no credentials for this viewer" in told("di")

    assert {(e["subject_token"], e["audience"]) for e in uploads.exchanges} == {
        (token, "the-audience")
        for token in ("session-token-of-ann", "session-token-of-bo", "an-expired-token")
    }
    for secret in ("plain words", "session-token-of", "an-expired-token"):
        assert secret not in json.dumps(model.requests) + app.log
        assert secret.encode() not in app.stored_bytes()
    assert "the next deploy may erase them" in app.log


@pytest.mark.parametrize(
    ("store", "warnings"),
    [("", ["deletes an owner's oldest", "may erase them"]), ("memory", ["kept in memory"])],
)
def test_an_embedding_app_is_told_once_how_it_would_lose_chats(team, visit, store, warnings):
    app = team("plain.py", POSIT_PRODUCT="CONNECT", GUARDED_STORE=store)
    for _ in range(2):
        visit(app.url)
    until(lambda: all(app.log.count(warning) == 1 for warning in warnings))
