"""The app's settings for memory and subtasks, and a visitor's own place and Gmail."""

import json

from playwright.sync_api import expect

from ..support.gmail import message
from ..support.model_server import Call, Prompt, echo
from ..support.visitors import signed_in
from ..support.waiting import until


def open_page(tab, name):
    tab.page.get_by_role("button", name=name, exact=True).click()


def test_the_weather_is_for_the_visitors_place_and_never_the_servers(
    serve, visit, services, context
):
    tab = visit(serve(env=services.env()).url)
    tab.ask("What's the weather like?", "Which place")
    assert services.asked("wttr") == []

    open_page(tab, "Settings")
    tab.page.get_by_role("textbox", name="Your place").fill("London")
    tab.page.get_by_role("button", name="Save", exact=True).click()
    tab.reload()
    tab.ask("What's the weather like?", "°C")
    assert [request.path for request in services.asked("wttr")] == ["London"]

    context.grant_permissions(["geolocation"])
    context.set_geolocation({"latitude": -33.86882, "longitude": 151.20929})
    open_page(tab, "Settings")
    tab.page.get_by_role("button", name="Use my location").click()
    expect(tab.page.locator("subagent-place")).to_contain_text("Saved: -33.87,151.21")
    tab.reload()
    tab.send("Is it going to rain?")
    until(lambda: services.asked("wttr")[-1].path == "-33.87,151.21")


def test_a_visitor_connects_and_disconnects_their_own_gmail(serve, visit, services, new_context):
    google = services.google
    account = google.account(message(1, "Their invoice"))
    client = account | {"auth_uri": account["token_uri"].replace("token", "auth")}
    settings = {"SUBAGENTS_GMAIL_CLIENT": json.dumps({"web": client}), "SUBAGENTS_TRUST_PROXY": "1"}
    app = serve(env=services.env() | settings)
    tab, other = (visit(app.url, new_context(extra_http_headers=signed_in(name))) for name in "ab")
    gmail = tab.page.locator("subagent-gmail")

    open_page(tab, "Settings")
    google.consents = False
    gmail.get_by_role("button", name="Connect Gmail", exact=True).click()
    expect(gmail).to_contain_text("access was not given")
    google.consents = True
    gmail.get_by_role("button", name="Connect Gmail", exact=True).click()
    expect(gmail).to_contain_text("Gmail is connected.")
    tab.reload()
    tab.ask("Check my email", "Their invoice")
    other.ask("Check my email", "not set up")
    assert account["refresh_token"].encode() not in app.stored_bytes()
    assert account["refresh_token"] not in "".join(tab.frames)

    # A code that someone else obtained, as from a link that they sent.
    planted = {"kind": "gmail_finish", "state": "theirs", "code": "the-code", "number": 99}
    other.set_input("subagents-panel_request", planted)
    other.wait_for_frame("not begun here")

    open_page(tab, "Settings")
    gmail.get_by_role("button", name="Disconnect Gmail").click()
    expect(gmail.get_by_role("status")).to_have_text("Gmail is not connected.")
    assert google.mailboxes == {}
    tab.reload()
    tab.ask("Check my email", "not set up")

    anonymous = visit(app.url)
    open_page(anonymous, "Settings")
    expect(anonymous.page.locator("subagent-gmail")).to_contain_text("Sign in to this app")


def test_settings_turn_on_memory_and_subtasks_with_their_own_model(team, visit, model):
    model.first = {Prompt("You keep notes"): '{"facts": []}'}
    model.script = {"Go": [Call("subtask", {"task": "Part."}), echo], "Part.": "Parted."}
    app = team(SUBAGENTS_MEMORY="Auto", SUBAGENTS_SUBTASKS="yes", SUBAGENTS_SUBTASK_MODEL="small")
    visit(app.url).ask("Go", "Parted.")
    until(lambda: app.statuses() == [{"Part.": "completed", "Go": "completed"}])
    assert [each["model"] for each in model.requests] == ["test-model", "small"] * 2
