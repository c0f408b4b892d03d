"""Kills a process at random moments of its saves. Each that it acknowledged must reopen whole.

It opens and saves a conversation as a tab of the app does, with no page. KILLS sets how many times
on each engine.
"""

import asyncio
import functools
import itertools
import os
import random
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.method import heading, show
from subagents.agents import LiveWork
from subagents.conversations import Place, registry
from subagents.history._snapshot import with_unsaved_turns
from subagents.records import Archive
from subagents.storage import open_store
from tests.support.apps import ROOT
from tests.support.postgres import Postgres
from tests.support.processes import Forked
from tests.support.records import record
from tests.support.stores import MINE, conversation
from tests.support.waiting import eventually

SAVES = 20  # in each conversation
MAX_BYTES = 300_000  # Later saves pass it, and so also rewrite and remove what was stored.


def add_exchange(number, stored, archive):
    result = random.Random(number).randbytes(20_000).hex()
    archive.add({}, [record(number, result=result)], max_bytes=MAX_BYTES)
    stored.append_linear([{"role": "user", "contents": [{"text": f"message {number}"}]}])


@functools.cache
def after(saves):
    """What each conversation holds after so many."""
    stored, archive = conversation(), Archive()
    for number in range(saves):
        add_exchange(number, stored, archive)
    return stored.nodes, archive.value


def saves_in(stored):
    return len(stored.nodes) - len(conversation().nodes) if stored else 0


def check(stored, acknowledged):
    """The save that was under way may be there too, but only whole."""
    saves = saves_in(stored)
    assert saves - acknowledged in (0, 1), f"{saves} of {acknowledged} saves are there."
    assert not stored or (stored.nodes, stored.values["subagents"]) == after(saves), stored.id


async def keep_saving(url, acknowledged):
    place, (first, saved) = Place(open_store(url), MINE), divmod(acknowledged, SAVES)
    for index in itertools.count(first):
        opened = registry.open(place, f"c{index}", LiveWork(), with_unsaved_turns)
        await opened.load()
        if index == first:
            check(opened.record, saved)
        stored = opened.record or conversation().model_copy(update={"id": opened.id})
        for number in range(saves_in(opened.record), SAVES):
            add_exchange(number, stored, opened.records.archive)
            os.write(1, b"began %d\n" % (index * SAVES + number))
            opened.save(stored, [], by=None)
            await opened.saver.tried()
            assert opened.saver.error is None
            os.write(1, b"saved %d\n" % (index * SAVES + number))


async def crash(url, kills):
    """Returns how many saves were acknowledged, and how many kills fell inside one."""
    chance, acknowledged, inside = random.Random(1), 0, 0
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        for _ in range(kills):
            log.write_text("")
            command = [__file__, url, str(acknowledged)]
            saver = Forked(command, cwd=ROOT, env=dict(os.environ), log=log)
            try:
                await eventually(lambda s=saver: s.poll() is not None or "saved" in log.read_text())
                await asyncio.sleep(chance.uniform(0, 0.03))
                assert saver.poll() is None, log.read_text()
            finally:
                saver.kill()
                saver.wait()
            event, number = log.read_text().split()[-2:]
            inside += event == "began"
            acknowledged = int(number) + (event == "saved")
    with closing(open_store(url)) as store:
        for first in range(0, acknowledged, SAVES):
            check(await store.get(MINE, f"c{first // SAVES}"), min(SAVES, acknowledged - first))
    return acknowledged, inside


async def run():
    kills = int(os.environ.get("KILLS", 200))
    heading(f"{kills:,} kill -9 on each engine")
    with tempfile.TemporaryDirectory() as folder, Postgres(durable=True) as server:
        urls = {"SQLite": f"sqlite:///{folder}/a.db", "PostgreSQL": server.new_database()}
        counts = await asyncio.gather(*(crash(url, kills) for url in urls.values()))
    for engine, (saves, inside) in zip(urls, counts, strict=True):
        show(engine, f"all {saves:,} acknowledged saves are whole; {inside:,} kills were in one")


if __name__ == "__main__":
    asyncio.run(keep_saving(sys.argv[1], int(sys.argv[2])))
