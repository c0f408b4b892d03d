"""The page, as a user works it."""

import json
import re
from pathlib import Path

from playwright.sync_api import Error, expect

expect.set_options(timeout=20_000)


class Tab:
    def __init__(self, page, url):
        self.page = page
        self.frames = []
        self.errors = []
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("websocket", lambda ws: ws.on("framereceived", lambda f: self._note(f)))
        self.chat = page.locator("#chat .shiny-chat-messages").first
        self.input = page.get_by_role("textbox", name="Chat message")
        self.sidebar = page.get_by_role("region", name="Conversation history")
        self.rows = page.locator("[data-delegation-id]")
        self.panel = page.locator(".subagents-panel")
        self.transcript = page.get_by_role("region", name="Transcript")
        self.notice = page.locator(".shiny-notification")
        self.go(url)

    def _note(self, frame):
        is_sockjs = frame[:2] == "a["
        self.frames += json.loads(frame[1:]) if is_sockjs else [frame]

    def go(self, url):
        self.page.bring_to_front()
        seen = len(self.frames)
        try:
            self.page.goto(url)
        except Error as error:
            # A page whose app has restarted reloads itself, once, and that cancels ours.
            if not re.search("ERR_ABORTED|interrupted by another navigation", error.message):
                raise
            self.wait_for_frame('"history_update"', seen)
            seen = len(self.frames)
            self.page.goto(url)
        self.wait_for_frame('"history_update"', seen)

    def reload(self):
        self.go(self.page.url)

    def wait_for_frame(self, text, start=0, seconds=30):
        for _ in range(seconds * 50):
            if any(text in frame for frame in self.frames[start:]):
                return
            self.page.wait_for_timeout(20)
        raise AssertionError(f"no frame held {text}")

    def send(self, text):
        expect(self.input).to_be_editable()
        self.input.fill(text)
        self.input.press("Enter")

    def ask(self, text, answer):
        """Send a message, and wait until its reply is shown and saved."""
        seen = len(self.frames)
        self.send(text)
        expect(self.chat).to_contain_text(answer)
        self.wait_until_saved(seen)

    def wait_until_saved(self, seen):
        """Another tab's change can bring a list too, so it has to follow the reply's end."""
        self.wait_for_frame('"chunk_end"', seen)
        ended = next(n for n in range(seen, len(self.frames)) if '"chunk_end"' in self.frames[n])
        self.wait_for_frame('"history_update"', ended)

    def attach(self, name, data, media_type="text/plain"):
        file = {"name": name, "mimeType": media_type, "buffer": data}
        self.page.locator("input[type=file]").first.set_input_files(file)

    def click_history(self, name):
        seen = len(self.frames)
        self.sidebar.get_by_role("button", name=name).first.click()
        self.wait_for_frame('"history_update"', seen)

    def new(self):
        self.click_history("New conversation")

    def menu(self, title, action):
        self.page.bring_to_front()
        named = self.page.get_by_text(title, exact=True)
        item = self.sidebar.locator(".shiny-chat-history-item").filter(has=named).first
        item.hover()
        item.get_by_role("button", name="Conversation actions").click()
        self.page.locator(".shiny-chat-history-menu").get_by_text(action).click()

    def delete(self, title):
        self.menu(title, "Delete")
        self.page.get_by_role("button", name="Confirm delete").click()
        titles = self.sidebar.locator(".shiny-chat-history-item-title")
        expect(titles.and_(self.page.get_by_text(title, exact=True))).to_have_count(0)

    def start_edit(self, index, text):
        message = self.chat.locator(".shiny-chat-user-message").nth(index)
        message.hover()
        message.get_by_role("button", name="Edit message").click()
        box = message.get_by_role("textbox")
        expect(box).to_be_focused()
        # Not `fill`: soon after it takes the focus, the editor puts its own selection back.
        box.press("ControlOrMeta+a")
        self.page.keyboard.insert_text(text)
        box.press("Enter")

    def edit(self, index, text, answer):
        seen = len(self.frames)
        self.start_edit(index, text)
        expect(self.chat).to_contain_text(answer)
        self.wait_for_frame('"history_update"', seen)

    def set_input(self, name, value):
        self.page.evaluate(
            "([name, value]) => Shiny.setInputValue(name, value, {priority: 'event'})",
            [name, value],
        )

    def open_panel(self):
        self.page.get_by_role("button", name="Subagents", exact=True).click()
        self.panel.wait_for()

    def pick(self, text):
        self.rows.filter(has_text=text).first.click()
        expect(self.transcript).to_contain_text(text)

    def export(self, format):
        """The downloaded file."""
        self.panel.get_by_text("Export", exact=True).click()
        with self.page.expect_download() as download:
            self.panel.get_by_role("button", name=format).click()
        path = download.value.path().with_suffix(Path(download.value.suggested_filename).suffix)
        download.value.save_as(path)
        return path

    def expect_rows(self, statuses):
        """The panel lists exactly these tasks, in order, with these statuses."""
        expect(self.rows.locator(".subagents-task")).to_have_text(list(statuses))
        for index, status in enumerate(statuses.values()):
            expect(self.rows.nth(index)).to_have_attribute("data-status", status)

    @property
    def conversation_id(self):
        return self.page.url.partition("shinychat_conversation_id=")[2]


def file_in(place, name):
    """An agent's file, in the chat, the panel or an export. It loads once it is in view."""
    found = place.locator(".subagents-file").filter(has=place.page.get_by_text(name, exact=True))
    found.scroll_into_view_if_needed()
    return found


def downloaded(file):
    with file.page.expect_download() as download:
        file.get_by_text("Download", exact=True).click()
    return download.value.path().read_bytes()
