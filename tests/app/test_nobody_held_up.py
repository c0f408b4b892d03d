"""One user's socket or store holds up no other. The users here speak Shiny's protocol."""

import asyncio
from contextlib import closing

import psycopg
import pytest

from benchmarks.stalled import stalled
from benchmarks.users import visiting
from subagents.history import _outbox

from ..support.waiting import eventually


async def test_a_client_that_stops_reading_holds_up_neither_users_nor_the_end(serve):
    app = await asyncio.to_thread(serve, env={"SUBAGENTS_TRUST_PROXY": "1"})
    with closing(await asyncio.to_thread(stalled, app, "slow")):
        async with visiting(app, "quick") as user:
            await user.ask("6 * 7", "42")
        app.process.terminate()
        await asyncio.to_thread(app.process.wait, 20)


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
