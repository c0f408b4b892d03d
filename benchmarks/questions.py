"""A search and the audit page's first view, over 100,000 delegations of 1,000 owners."""

import itertools
import random
import statistics
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path
from pydoc_data.topics import topics
from time import perf_counter

from subagents.audit import indexer_of
from subagents.storage import open_store
from tests.support.apps import App
from tests.support.filed import THEN, conversation_of, place_of, worked
from tests.support.postgres import Postgres

from .method import at_most, heading, judge, medians, ms, show
from .users import visiting

OWNERS, CONVERSATIONS, DELEGATIONS = 1_000, 10, 10
TARGET_SECONDS = 0.3
PROSE = " ".join(topics.values())  # Python's language reference

SETTINGS = {"SUBAGENTS_TRUST_PROXY": "true", "SUBAGENTS_AUDIT_GROUPS": "auditors"}
# Each is a panel, a request, and how many hits or rows it must give.
QUESTIONS = {
    "An owner's search, a common word": ("subagents", {"words": "the"}, 20),
    "An owner's search, a rare word": ("subagents", {"words": "order_7_3_5"}, 1),
    "Across owners, a common word": ("audit", {"words": "the"}, 20),
    "Across owners, a phrase": ("audit", {"words": '"generator function"'}, 20),
    "Across owners, a rare word": ("audit", {"words": "order_700_3_5"}, 1),
    "Across owners, failed calls of a tool": ("audit", {"status": "failed", "tool": "look_up"}, 20),
    "The audit page's first view": (
        "audit",
        {"kind": "usage", "by": "owner", "since": f"{THEN:%F}"},
        500,
    ),
}


def prose(chars):
    start = random.randrange(len(PROSE) - chars)
    return PROSE[start : start + chars]


def delegation(name):
    status = "failed" if random.random() < 0.05 else "completed"
    task = f"Check order_{name}. {prose(100)}"
    return worked(
        prose(1_500), task=task, answer=prose(400), status=status, day=random.random() * 7
    )


async def fill(store):
    for owner, number in itertools.product(range(OWNERS), range(CONVERSATIONS)):
        records = [delegation(f"{owner}_{number}_{each}") for each in range(DELEGATIONS)]
        name = f"user:{owner}"
        await store.put(place_of(name), conversation_of(name, records, id=f"c{owner}-{number}"))


async def timed(user, panel, message, expected):
    seconds, answer = await user.request(panel, **{"kind": "search"} | message)
    assert (len(answer.get("hits") or answer["rows"]), "not indexed" in str(answer["notes"])) == (
        expected,
        False,
    ), answer
    return seconds


async def ask_all(folder, url):
    app = App(Path(folder), env={"SUBAGENTS_STORE": url, **SETTINGS}).start()
    try:
        async with visiting(app, "7", groups=["auditors"]) as user:
            runs = {name: partial(timed, user, *asked) for name, asked in QUESTIONS.items()}
            for name, seconds in (await medians(runs, rounds=7)).items():
                judge(name, f"{ms(seconds)} (target: under 300)", seconds < TARGET_SECONDS)
    finally:
        app.stop()


async def saves(store, numbers, passes=None):
    """Of a reply with two delegations, on top of 50. Given `passes`, the store is indexed."""
    name = f"user:saver{next(numbers)}"
    records = [delegation(each) for each in range(50)]
    await store.put(place_of(name), conversation_of(name, records))
    if passes is not None:
        await indexer_of(store).catch_up(name, None)
    seconds = 0
    for step in range(8):
        records += [delegation(step)] if step in (3, 5) else []
        conversation = conversation_of(name, records, answered=f"Step {step}.")
        start = perf_counter()
        await store.put(place_of(name), conversation)
        seconds += perf_counter() - start
    if passes is not None:
        start = perf_counter()
        assert await indexer_of(store).catch_up(name, None)
        passes.append(perf_counter() - start)
    return seconds


async def on_engine(engine, folder, url):
    heading(f"{OWNERS * CONVERSATIONS * DELEGATIONS:,} delegations of {OWNERS:,} owners: {engine}")
    with closing(open_store(url)) as store:
        await fill(store)
        start = perf_counter()
        assert await indexer_of(store).catch_up(None, None)
        show("Indexing them all", f"{perf_counter() - start:.0f} s")
        with closing(open_store(url)) as unwatched:
            numbers, passes = itertools.count(), []
            runs = {
                "off": partial(saves, unwatched, numbers),
                "on": partial(saves, store, numbers, passes),
            }
            taken = await medians(runs, rounds=21)
        assert await indexer_of(store).catch_up(None, None)
    show("A reply's eight saves, index off and on", " and ".join(map(ms, taken.values())))
    at_most("Saves with the index on", taken["on"] / taken["off"], 1.1)
    show("The pass that follows them", ms(statistics.median(passes)))
    await ask_all(folder, url)


async def run():
    with tempfile.TemporaryDirectory() as folder:
        await on_engine("SQLite", folder, f"sqlite:///{folder}/a.db")
        with Postgres(durable=True) as postgres:
            await on_engine("PostgreSQL", folder, postgres.new_database())
