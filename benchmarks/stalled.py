"""One user's round trip while ten other clients have stopped reading their sockets."""

import asyncio
import json
import socket
import statistics
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from websockets.sync.client import connect

from benchmarks.method import heading, judge, ms, show
from benchmarks.users import visiting
from tests.support.apps import App
from tests.support.visitors import signed_in

ROUNDS = 15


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


async def round_trip(app):
    seconds = []
    for number in range(ROUNDS):
        async with visiting(app, f"quick{number}") as user:
            seconds.append(await user.ask("6 * 7", "42"))
    return statistics.median(seconds)


async def run():
    heading("A reply, shown and saved, beside ten stalled clients")
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        app = App(Path(folder), env={"SUBAGENTS_TRUST_PROXY": "1"}).start()
        stack.callback(app.kill)
        alone = await round_trip(app)
        for number in range(10):
            stack.enter_context(closing(await asyncio.to_thread(stalled, app, f"slow{number}")))
        beside = await round_trip(app)
        assert "was dropped" not in app.log, "They were not stalled throughout."
        show("alone, and beside them", f"{ms(alone)}, {ms(beside)}")
        judge("growth", f"{ms(beside - alone)} (target: under 100 ms)", beside - alone < 0.1)
