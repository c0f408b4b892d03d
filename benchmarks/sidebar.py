"""An owner with 5,000 conversations, against one with 50."""

import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from time import perf_counter

from shinychat.types import ConversationPartition, ConversationRecord

from subagents.storage import open_store
from tests.support.apps import App

from .method import at_most, heading, medians, ms, show
from .users import visiting

SIZES = (50, 5_000)


async def fill(url):
    with closing(open_store(url)) as store:
        for size in SIZES:
            for number in range(size):
                then = datetime.now(UTC) - timedelta(hours=number)
                times = {"created_at": then, "updated_at": then}
                record = ConversationRecord(id=f"c{number}", title=f"Chat {number}.", **times)
                await store.put(ConversationPartition("chat", f"user:{size}"), record)


async def load(app, size):
    start = perf_counter()
    async with visiting(app, str(size)):
        return perf_counter() - start


async def reply(app, size):
    async with visiting(app, str(size)) as user:
        return await user.ask("2 + 2", "= 4")


async def search(app, size):
    """For the oldest, which only a search can bring."""
    async with visiting(app, str(size)) as user:
        return await user.search_titles(f"chat {size - 1}.")


async def run():
    heading("The sidebar, with 50 and 5,000 conversations")
    with tempfile.TemporaryDirectory() as folder:
        app = App(Path(folder), env={"SUBAGENTS_TRUST_PROXY": "true"})
        await fill(app.env["SUBAGENTS_STORE"])
        app.start()
        try:
            for work in (load, reply, search):
                taken = await medians({size: partial(work, app, size) for size in SIZES}, 15)
                show(work.__name__, " and ".join(map(ms, taken.values())))
                if work is not search:
                    at_most(f"{work.__name__}, as a ratio", taken[5_000] / taken[50], 1.25)
        finally:
            app.stop()
