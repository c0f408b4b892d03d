"""One user's socket or store holds up no other. The users here speak Shiny's protocol."""

import asyncio
import json
import signal
import socket
from contextlib import closing

import psycopg
import pytest
from websockets.sync.client import connect

from benchmarks.users import visiting
from subagents.history import _outbox

from ..support.visitors import signed_in
from ..support.waiting import eventually


def stalled(app, name):
    """A client that asks for a long reply, and reads none of it."""
    raw = socket.socket()
    raw.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    raw.connect(("127.0.0.1", app.port))
    url = f"ws://127.0.0.1:{app.port}/websocket/"
    options = {"max_queue": 1, "compression": None, "ping_interval": None, "close_timeout": 0}
    client = connect(url, sock=raw, legacy=True, additional_headers=signed_in(name), **options)
    inputs = {"chat_history_browser_token": name, "chat_history_url_id": ""}
    client.send(json.dumps({"method": "init", "data": inputs}))
    for seq in range(8):
        # The page gets its own draft back, which fills the socket with no model's help.
        client.send(json.dumps({"method": "update", "data": {"draft": str(seq) * 2_000_000}}))
    return client


async def test_a_client_that_stops_reading_holds_up_neither_users_nor_the_end(serve):
    app = await asyncio.to_thread(serve, env={"SUBAGENTS_TRUST_PROXY": "1"})
    with closing(await asyncio.to_thread(stalled, app, "slow")):
        async with visiting(app, "quick") as user:
            await user.ask("6 * 7", "42")
        app.process.terminate()
        assert await asyncio.to_thread(app.process.wait, 20) in (0, -signal.SIGTERM)


async def test_a_store_that_hangs_holds_up_only_those_who_need_it(serve, postgres_url):
    env = {"SUBAGENTS_TRUST_PROXY": "1", "SUBAGENTS_STORE": postgres_url}
    app = await asyncio.to_thread(serve, env=env)
    app.meets_faults = True
    async with visiting(app, "one") as one, visiting(app, "two") as two:
        await one.ask("1 + 1", "= 2")
        (first,) = await asyncio.to_thread(app.conversations)
        with psycopg.connect(postgres_url) as db:
            db.execute("LOCK TABLE subagents_conversations")
            await one.send("chat_history_new", 1)
            await one.send("chat_history_select", {"id": first.id})
            # The lock is given up only after this, so no wait for the store can be in its way.
            await two.say("6 * 7", "42")
        await eventually(lambda: len(app.conversations()) == 2)


@pytest.mark.parametrize("limit", ["MAX_BACKLOG_CHARS", "STALL_SECONDS"])
async def test_a_client_that_falls_too_far_behind_is_dropped(monkeypatch, limit):
    monkeypatch.setattr(_outbox, limit, {"MAX_BACKLOG_CHARS": 1_000, "STALL_SECONDS": 0.01}[limit])
    sent, reads_again, closed = [], asyncio.Event(), asyncio.Event()

    async def send(message):
        await reads_again.wait()
        sent.append(message["type"])

    class Session:
        async def close(self):
            closed.set()

    outbox = _outbox.Outbox(send, Session(), None)
    for _ in range(10):
        await outbox({"type": "websocket.send", "text": "x"})
    await closed.wait()
    reads_again.set()
    await eventually(lambda: sent == ["websocket.close"])
