"""Ten times the work, against itself."""

import gc
import itertools
import tempfile
import time
import tracemalloc
from contextlib import closing
from functools import partial

from shinychat.types import ConversationPartition

from subagents.storage import open_store

from .conversations import WHERE, Visit
from .method import at_most, heading, medians, ms, show
from .model import question, running_model
from .systems.with_subagents import make


async def cpu_of(work):
    gc.collect()
    start = time.process_time()
    await work()
    return time.process_time() - start


async def memory_of(work):
    gc.collect()
    tracemalloc.start()
    await work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


async def tenfold(name, work, size):
    heading(f"{size:,} and {10 * size:,} {name}")
    works = {n: partial(work, n) for n in (size, 10 * size)}
    cpu = await medians({n: partial(cpu_of, w) for n, w in works.items()}, rounds=7)
    peak = await medians({n: partial(memory_of, w) for n, w in works.items()}, 1, warm_up=0)
    for n in works:
        show(f"{n:,}", f"{ms(cpu[n])} of CPU, {peak[n] / 1e6:.1f} MB at the peak")
    at_most(f"Time, for {name}", cpu[10 * size] / cpu[size], 12)
    at_most(f"Memory, for {name}", peak[10 * size] / peak[size], 12)


async def run():
    with (
        running_model() as model,
        tempfile.TemporaryDirectory() as folder,
        closing(open_store(f"sqlite:///{folder}/a.db")) as store,
    ):
        ask, numbers = make(model.url), itertools.count()

        async def reply(**work):
            await ask(asked := question(**work))
            model.check(asked)

        async def saved_and_reopened(delegations):
            visit, later = Visit(), Visit().saved
            await visit.delegate(delegations)
            await store.put(WHERE, visit.save())
            later.on_restore((await store.get(WHERE, "c1")).values)
            assert len(later.restored()) == delegations
            await store.delete(WHERE, "c1")

        small = (await Visit().fill(1)).record

        async def saved_and_listed(conversations):
            where = ConversationPartition("chat", f"owner {next(numbers)}")
            for number in range(conversations):
                await store.put(where, small.model_copy(update={"id": f"c{number}"}))
            assert len(await store.list(where)) == conversations

        await tenfold("delegations in a reply", lambda n: reply(agents=n), 25)
        await tenfold("chunks in an answer", lambda n: reply(agents=1, chunks=n), 5_000)
        await tenfold("delegations saved and reopened", saved_and_reopened, 50)
        await tenfold("conversations saved and listed", saved_and_listed, 100)
