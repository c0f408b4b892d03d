"""A signed-in user, who speaks Shiny's websocket protocol as the page does."""

import asyncio
import json
from base64 import b64encode
from collections import Counter
from contextlib import asynccontextmanager
from time import perf_counter

from websockets.asyncio.client import connect

from subagents.ui._transfers import PIECE_BYTES
from tests.support.visitors import signed_in

from .model import ANSWER

PATIENCE = 120


class User:
    def __init__(self, socket):
        self.rows = {}  # the panel's
        self.flushes = 0  # Shiny's own messages
        self._socket = socket
        self._seen = Counter()
        self._text = ""
        self._answer = None
        self._attachments = []
        self._news = asyncio.Event()

    async def ask(self, question, expected=ANSWER, attachments=()):
        """The seconds until the reply has been shown and saved."""
        start = perf_counter()
        await self.say(question, expected, attachments)
        await self.until(lambda: self._seen["saved"])
        return perf_counter() - start

    async def say(self, question, expected, attachments=()):
        """As `ask`, with no wait for the save."""
        self._text = ""
        message = {"text": question, "attachments": attachments}
        await self._set("chat_user_input:shinychat.userInput", message, "chunk_end")
        assert expected in self._text, self._text

    async def upload(self, name, data):
        """Returns the attachment that the app puts in the message box."""
        for start in range(0, len(data), PIECE_BYTES):
            piece = b64encode(data[start : start + PIECE_BYTES]).decode()
            step = {"number": 1, "name": name, "size": len(data), "data": piece}
            await self._set("subagents-panel_file", step, "subagents-file")
        return self._attachments[-1]

    async def search_titles(self, words):
        start = perf_counter()
        await self._set("subagents-panel_titles", {"words": words}, "history_update")
        return perf_counter() - start

    async def request(self, panel, **message):
        """The seconds that the answer took, and the answer."""
        start = perf_counter()
        await self._set(f"{panel}-panel_request", message | {"number": start}, "subagents-answer")
        assert "error" not in self._answer, self._answer
        return perf_counter() - start, self._answer

    async def send(self, name, value):
        await self._socket.send(json.dumps({"method": "update", "data": {name: value}}))

    async def delegate(self, task):
        """In apps/either_store.py: one delegation and its save, with no request by the lead."""
        await self._set("task", task, "stored")

    async def ping(self):
        start = perf_counter()
        await self._set("ping", self._seen["pong"], "pong")
        return perf_counter() - start

    async def until(self, condition):
        async with asyncio.timeout(PATIENCE):
            while not condition():
                self._news.clear()
                await self._news.wait()

    async def _set(self, name, value, answer):
        before = self._seen[answer]
        await self.send(name, value)
        await self.until(lambda: self._seen[answer] > before)

    async def _listen(self):
        async for frame in self._socket:
            message = json.loads(frame)
            self.flushes += "values" in message
            assert not message.get("errors"), message
            assert message.get("notification", {}).get("type") != "show", message
            for kind, content in message.get("custom", {}).items():
                self._take(kind, content)
        raise ConnectionError("The app hung up.")

    def _take(self, kind, content):
        if kind == "shinyChatMessage":
            kind = content["action"]["type"]
        if kind == "chunk":
            self._text += content["action"]["content"]
        elif kind in ("chunk_end", "history_update"):  # shinychat lists again after each save.
            self._seen["saved"] = kind == "history_update"
        elif kind == "update_input":
            self._attachments += content["action"].get("attachments", ())
        elif kind == "subagents-answer":
            self._answer = content
        elif kind == "subagents-list":
            self.rows |= content["rows"]
        self._seen[kind] += 1
        self._news.set()


@asynccontextmanager
async def visiting(app, name, conversation_id="", groups=()):
    url = f"{app.url.replace('http', 'ws', 1)}websocket/"
    options = {"proxy": None, "max_size": None, "open_timeout": PATIENCE, "ping_interval": None}
    inputs = {"chat_history_browser_token": name, "chat_history_url_id": conversation_id}
    async with (
        connect(url, additional_headers=signed_in(name, *groups), **options) as socket,
        asyncio.TaskGroup() as tasks,
    ):
        user = User(socket)
        listening = tasks.create_task(user._listen())
        await socket.send(json.dumps({"method": "init", "data": inputs}))
        await user.until(lambda: user._seen["history_update"])
        yield user
        listening.cancel()
