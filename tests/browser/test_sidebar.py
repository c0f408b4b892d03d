"""The list of conversations: its order, its pages, its search, and other tabs' changes."""

import re
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect
from shinychat.types import ConversationPartition, ConversationRecord

from subagents.runtime._threads import wait_for
from subagents.storage import open_store

from ..support.waiting import until
from .conftest import APPS

TITLES = ".shiny-chat-history-item-title"


def add_conversations(url, titles):
    """The first is the latest."""
    with closing(open_store(url)) as store:
        for number, title in enumerate(titles):
            then = datetime.now(UTC) - timedelta(hours=number + 1)
            record = ConversationRecord(
                id=f"c{number}", title=title, created_at=then, updated_at=then
            )
            wait_for(store.put(ConversationPartition("chat", "user:me"), record))


@pytest.mark.parametrize("width", [1400, 400])
def test_a_long_history_comes_in_pages_and_is_searched_whole(team, visit, sqlite_url, width):
    titles = [f"Chat {number}" for number in range(130)]
    titles[120] = "ÉCOLE 100%_"
    add_conversations(sqlite_url, titles)
    tab = visit(team(SUBAGENTS_OWNER="me", SUBAGENTS_STORE=sqlite_url).url)
    page = tab.page
    if width < 1000:
        page.set_viewport_size({"width": width, "height": 800})
        page.get_by_role("button", name="Toggle app menu").click()
    shown = page.locator(TITLES)
    expect(shown).to_have_text(titles[:50])
    assert "Chat 50" not in "".join(tab.frames)
    page.get_by_role("button", name="Show older").press("Enter")
    expect(shown).to_have_text(titles[:100])

    search = page.get_by_role("textbox", name="Search conversations")
    search.fill("école 100%_")
    expect(shown).to_have_text([titles[120]])
    expect(page.get_by_role("button", name="Show older")).to_be_hidden()
    search.fill("")
    expect(shown).to_have_text(titles[:50])


def test_a_replys_largest_frame_does_not_grow_with_the_history(team, visit, model, tmp_path):
    model.script["Hello"] = "Heard."
    largest = {}
    for count in (60, 600):
        url = f"sqlite:///{tmp_path}/{count}.db"
        add_conversations(url, [f"Chat {number}" for number in range(count)])
        tab = visit(team(SUBAGENTS_OWNER="me", SUBAGENTS_STORE=url).url)
        seen = len(tab.frames)
        tab.ask("Hello", "Heard.")
        largest[count] = max(map(len, tab.frames[seen:]))
    assert largest[600] < 1.1 * largest[60]


def test_another_tabs_changes_show_in_this_one(team, visit, model):
    model.script["*"] = lambda question: f"{question} heard."
    app = team()
    tab = visit(app.url)
    tab.ask("Mine", "Mine heard.")
    shown = tab.sidebar.locator(TITLES)
    other = visit(app.url)
    other.ask("Theirs", "Theirs heard.")
    expect(shown.filter(has_text="Theirs")).to_be_visible()
    other.delete("Theirs")
    expect(shown).to_have_text(["Mine"])
    other.menu("Mine", "Rename")
    other.page.get_by_role("textbox", name="Rename conversation").fill("Renamed")
    other.page.keyboard.press("Enter")
    expect(shown).to_have_text(["Renamed"])


def test_another_processs_changes_show_on_coming_back(team, visit, sqlite_url):
    tab = visit(team(SUBAGENTS_OWNER="me", SUBAGENTS_STORE=sqlite_url).url)
    add_conversations(sqlite_url, ["From afar"])
    tab.page.evaluate("dispatchEvent(new Event('focus'))")  # Playwright's pages never lose it.
    expect(tab.sidebar.locator(TITLES)).to_have_text(["From afar"])


def test_two_chats_on_a_page_each_reopen(serve, context, model):
    model.script["*"] = lambda question: f"{question} heard."
    page = context.new_page()
    page.goto(serve(APPS / "two_chats.py", env=model.env()).url)
    for name in ("left", "right"):
        box = page.locator(f"#{name}").get_by_role("textbox", name="Chat message")
        expect(page.locator(f"#{name} .shiny-chat-history-trigger")).to_be_visible()
        box.fill(name)
        box.press("Enter")
        expect(page.locator(f"#{name}")).to_contain_text(f"{name} heard.")
    expect(page).to_have_url(re.compile(r"conversation_id=\w+,\w+$"))
    for _ in range(2):
        page.reload()
        for name in ("left", "right"):
            expect(page.locator(f"#{name}")).to_contain_text(f"{name} heard.")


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
