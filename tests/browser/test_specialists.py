from contextlib import closing

from playwright.sync_api import expect

from subagents.storage import write_sign_in
from subagents.storage._open import open_database

from ..support.gmail import message
from ..support.model_server import Call, delegate, echo
from ..support.visitors import signed_in

EXCHANGES = {
    "What's the weather in Tokyo?": "Tokyo, Japan: partly cloudy, 18 °C (64 °F)",
    "Calculate 156 * 23": "156 * 23 = 3588",
    "What time is it and what's the weather?": "Which place would you like",
    "Paris": "Paris, Ile-de-France, France: partly cloudy",
    "Who is Alan Turing?": "an English mathematician",
    "Summarize my unread emails": "Unread: <b>Your order</b>, from Shop",
}


def test_the_router_answers_with_each_specialist_and_no_visitor_sees_anothers_mail(
    serve, services, visit, new_context
):
    app = serve(env={"SUBAGENTS_TRUST_PROXY": "1"})
    with closing(open_database(app.env["SUBAGENTS_STORE"])) as database:
        account = services.google.account(message(1, "<b>Your order</b>", unread=True))
        write_sign_in(database, "user:a", "gmail", account)
    tab = visit(app.url, new_context(extra_http_headers=signed_in("a")))
    for question, answer in EXCHANGES.items():
        tab.ask(question, answer)
    source = "https://encyclopedia.example/wiki/alan_turing_(topic)?a=1&b=2"
    expect(tab.chat.get_by_role("link", name=source)).to_have_attribute("href", source)

    tab.reload()
    tab.open_panel()
    tab.pick("weather in Tokyo")
    expect(tab.transcript.get_by_role("row", name="Tomorrow")).to_contain_text("90%")
    tab.pick("List my email")
    expect(tab.transcript.locator(".fw-semibold")).to_contain_text("<b>Your order</b>")
    for headers in (signed_in("b"), {}):
        visit(app.url, new_context(extra_http_headers=headers)).ask("Check my email", "not set up")


def test_agents_from_files_are_listed_and_used_and_all_can_be_switched_off(
    serve, model, visit, tmp_path
):
    files = {
        "poet.md": "---\nname: poet\ndescription: <i>Verse</i>\ntools: Bash\n---\nthe-prompt",
        "a.md": "---\ndescription: A.\ncolor: red\npermissionMode: plan\n---",
        "b.md": "---\ndescription: B.\ncolor: blue\n---",
        "notes.md": "Not an agent.",
        "bad.md": "---\nname: bad\ntools: [\n---",
        "skills/rhyme/SKILL.md": "---\nname: rhyme\ndescription: Rhymes.\n---\nMoon, June.",
    }
    for name, text in files.items():
        (tmp_path / "agents" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "agents" / name).write_text(text)
    model.script = {
        "Go": [delegate("poet", "Write."), echo],
        "Write.": [Call("read_skill", {"skill": "rhyme", "file": ""}), echo],
        "Alone": "By myself.",
    }
    app = serve(env=model.env(), flags=["--agents-dir", "agents"])
    tab = visit(app.url)
    tab.ask("Go", "Moon, June.")
    tab.page.get_by_text("Agents", exact=True).click()
    listing = tab.page.locator("#agents_list")
    for text in ("11 agents", "<i>Verse</i>", "rhyme", "bad.md, line 3", "no such tool: Bash"):
        expect(listing).to_contain_text(text)
    for text in ("The mode plan cannot be enforced", "notes.md"):
        expect(listing).to_contain_text(text)
    expect(listing.get_by_text("color")).to_have_text("color, in a.md and 1 other file")
    expect(listing).not_to_contain_text("the-prompt")

    app.restart(SUBAGENTS_ENABLED="false")
    tab.reload()
    tab.ask("Alone", "By myself.")
    assert "tools" not in model.requests[-1]
    tab.open_panel()
    tab.expect_rows({"Write.": "completed"})
