"""Kills a process at random moments of its saves. Each that it acknowledged must reopen whole."""

import asyncio
import itertools
import os
import random
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.method import heading, show
from subagents.records._archive import Archive
from subagents.storage import open_store
from tests.support.apps import ROOT
from tests.support.postgres import Postgres
from tests.support.processes import Forked
from tests.support.records import record
from tests.support.stores import MINE, conversation
from tests.support.waiting import eventually

SAVES = 20  # in each conversation
MAX_BYTES = 300_000  # Later saves pass it, and so also rewrite and remove what was stored.


def states(first=0):
    """Each save's number, and its conversation. They are the same every time."""
    for number in itertools.count(first - first % SAVES):
        if number % SAVES == 0:
            state, archive = conversation(f"c{number // SAVES}"), Archive()
        result = random.Random(number).randbytes(20_000).hex()
        archive.add({}, [record(number, result=result)], max_bytes=MAX_BYTES)
        state.append_linear([{"role": "user", "contents": [{"text": f"message {number}"}]}])
        state.values["subagents"], state.updated_at = archive.value, state.created_at
        if number >= first:
            yield number, state.model_copy(deep=True)


async def keep_saving(url, first):
    store = open_store(url)
    for number, state in states(first):
        os.write(1, b"began %d\n" % number)
        await store.put(MINE, state)
        os.write(1, b"saved %d\n" % number)


async def crash(url, kills):
    """Kill until `kills` have fallen inside a save. Returns how many saves were acknowledged."""
    chance, upcoming = random.Random(1), 0
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        while kills:
            log.write_text("")
            saver = Forked([__file__, url, str(upcoming)], cwd=ROOT, env=dict(os.environ), log=log)
            try:
                await eventually(lambda s=saver: s.poll() is not None or "saved" in log.read_text())
                await asyncio.sleep(chance.uniform(0, 0.03))
                assert saver.poll() is None, log.read_text()
            finally:
                saver.kill()
                saver.wait()
            event, number = log.read_text().split()[-2:]
            kills -= event == "began"
            last = int(number) - (event == "began")
            await check(url, upcoming, last)
            upcoming = last + 1
    await check(url, 0, last)
    return upcoming


async def check(url, first, last):
    """The save that was under way may be there too, but only whole."""
    allowed = {}
    for number, state in itertools.takewhile(lambda s: s[0] <= last + 1, states(first)):
        allowed[state.id] = [*allowed.get(state.id, [None]), state] if number > last else [state]
    with closing(open_store(url)) as store:
        for name, versions in allowed.items():
            assert await store.get(MINE, name) in versions, f"{name}, after save {last}"


async def run():
    heading("200 kill -9 inside a save")
    with tempfile.TemporaryDirectory() as folder, Postgres(durable=True) as server:
        urls = {"SQLite": f"sqlite:///{folder}/a.db", "PostgreSQL": server.new_database()}
        for engine, url in urls.items():
            show(engine, f"all {await crash(url, 200):,} acknowledged saves are whole")


if __name__ == "__main__":
    asyncio.run(keep_saving(sys.argv[1], int(sys.argv[2])))
