"""Saving, reopening and listing conversations of 15 MiB, beside shinychat's file store."""

import json
import os
import tempfile
from contextlib import closing
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median
from time import perf_counter

import psutil
from shinychat.types import FileConversationStore

from subagents._stores import tables_of
from subagents.conversations import snapshot
from subagents.storage import open_store
from tests.support.stores import bytes_in, statements_of

from .conversations import MIB, WHERE, Visit, count_in
from .method import at_least, at_most, heading, medians, ms, show

LISTED = 100


def stores_in(folder):
    return {"ours": open_store(f"sqlite:///{folder}/a.db"), "file": FileConversationStore(folder)}


def compare(name, seconds, target):
    show("this store", ms(seconds["ours"]))
    show("the file store", ms(seconds["file"]))
    at_least(name, seconds["file"] / seconds["ours"], target)


async def save_one_more(visit, store):
    """This store is written as `subagent_chat` writes it: over the revision that it last wrote."""
    await visit.delegate()
    start = perf_counter()
    if isinstance(store, FileConversationStore):
        await store.put(WHERE, visit.save())
    else:
        tables = tables_of(store)
        revision = visit.revision or await tables.get_revision(WHERE, "c1")
        visit.revision = await tables.put_if_revision(WHERE, snapshot(visit.save()), revision)
        assert visit.revision
    return perf_counter() - start


async def checked_save(visit, store):
    seconds = await save_one_more(visit, store)
    assert await count_in(store) == visit.count
    return seconds


async def bytes_sent(visit, store):
    with statements_of(store) as sent:
        await save_one_more(visit, store)
    return bytes_in(sent)


async def bytes_written(visit, store):
    before = psutil.Process().io_counters().write_chars
    await save_one_more(visit, store)
    return psutil.Process().io_counters().write_chars - before


async def reopen(store, count, profile):
    """Up to all that the panel's list needs: each outcome, through the policy, and the status."""
    saved = Visit().saved
    times = [perf_counter()]
    values = (await store.get(WHERE, "c1")).values
    times.append(perf_counter())
    saved.on_restore(values)
    times.append(perf_counter())
    records, status = saved.restored(transcript=False), saved.status()
    times.append(perf_counter())
    assert (len(records), status.saved, status.problem) == (count, count, None)
    profile.append([end - start for start, end in pairwise(times)])
    return times[-1] - times[0]


async def read_and_parse(store, count):
    start = perf_counter()
    parsed = json.loads((await store.get(WHERE, "c1")).values["subagents"])
    seconds = perf_counter() - start
    assert len(parsed["delegations"]) == count
    return seconds


async def saving_and_reopening(folder, accents):
    kind = "text with accents and emoji" if accents else "ASCII text"
    visit, stores = await Visit(accents=accents).fill(15 * MIB), stores_in(folder)
    with closing(stores["ours"]) as ours:
        for store in stores.values():
            await store.put(WHERE, visit.record)
        count = visit.count
        heading(f"Reopening {visit.size() / MIB:.1f} MiB of {kind} ({count} delegations)")
        runs = {
            "ours": partial(reopen, ours, count, profile := []),
            "file": partial(read_and_parse, stores["file"], count),
        }
        compare(f"Reopening {kind}", await medians(runs, rounds=21), 3)
        stages = [ms(median(stage)) for stage in zip(*profile, strict=True)]
        show("its get, on_restore and masked list", ", ".join(stages))

        heading(f"on_save and put, with one new delegation on top of that {kind}")
        runs = {name: partial(checked_save, visit, store) for name, store in stores.items()}
        compare(f"Saving {kind}", await medians(runs, rounds=11), 10)


async def writing(folder):
    heading("Bytes, to save one new delegation of 30 KB")
    sizes = {"1.5 MiB": 1.5 * MIB, "15 MiB": 15 * MIB}
    stores = {name: open_store(f"sqlite:///{folder}/{name}.db") for name in sizes}
    given = {name: (await Visit().fill(sizes[name]), stores[name]) for name in sizes}
    sent = await medians({n: partial(bytes_sent, *given[n]) for n in sizes}, rounds=11)
    written = await medians({n: partial(bytes_written, *given[n]) for n in sizes}, rounds=11)
    for name, store in stores.items():
        figures = f"{sent[name] / 1000:.0f} KB to SQLite, which writes {written[name] / 1000:.0f}"
        show(f"on top of {name}", figures)
        store.close()
    at_most("Bytes sent, on top of ten times as much", sent["15 MiB"] / sent["1.5 MiB"], 1.1)


async def list_cold(folder, name):
    """By a store that has just been opened, with its files out of the system's cache."""
    forget_files(folder)
    store = (stores := stores_in(folder))[name]
    with closing(stores["ours"]):
        start = perf_counter()
        assert len(await store.list(WHERE)) == LISTED
        return perf_counter() - start


def forget_files(folder):
    os.sync()
    for path in filter(Path.is_file, Path(folder).rglob("*")):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


async def listing(folder):
    heading(f"Listing {LISTED} conversations of 15 MiB, cold")
    visit, stores = await Visit().fill(15 * MIB), stores_in(folder)
    with closing(stores["ours"]):
        for number in range(LISTED):
            for store in stores.values():
                await store.put(WHERE, visit.record.model_copy(update={"id": f"c{number}"}))
    runs = {name: partial(list_cold, folder, name) for name in stores}
    compare("Listing", await medians(runs, rounds=3, warm_up=0), 100)


async def run():
    plain, accented = (partial(saving_and_reopening, accents=a) for a in (False, True))
    for part in (plain, accented, writing, listing):
        with tempfile.TemporaryDirectory() as folder:
            await part(folder)
