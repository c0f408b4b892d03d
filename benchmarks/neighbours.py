"""What one user's saves of a 15 MiB conversation cost another user of the same process."""

import asyncio
import tempfile
from contextlib import AsyncExitStack, closing
from functools import partial

from .conversations import MIB, WHERE, Visit, count_in
from .method import at_most, heading, medians, ms, show
from .model import question, running_model
from .serving import serving
from .storing import stores_in
from .users import visiting

ROUNDS = 11


async def worst_round_trip(work, other):
    working, trips = asyncio.create_task(work()), []
    while not working.done():
        trips.append(await other.ping())
        await asyncio.sleep(0.002)
    await working
    await asyncio.sleep(1.5)  # Whatever follows must not fall in the other store's turn.
    return max(trips)


async def save(user):
    await user.delegate(f"{question(agents=1)} task=0")


async def reply(model, user):
    await user.ask(asked := question(agents=1))
    model.check(asked)


async def run():
    async with AsyncExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        model = stack.enter_context(running_model())
        visit, stores = await Visit().fill(15 * MIB), stores_in(folder)
        stack.enter_context(closing(stores["ours"]))
        saves, replies = {}, {}
        for name, place in {"ours": f"sqlite:///{folder}/a.db", "file": folder}.items():
            await stores[name].put(WHERE, visit.record)
            env = {**model.env(), "STORE": place}
            app = stack.enter_context(serving("either_store", folder, env))
            saver = await stack.enter_async_context(visiting(app, WHERE.scope, "c1"))
            other = await stack.enter_async_context(visiting(app, "other"))
            await saver.until(lambda s=saver: len(s.rows) == visit.count)
            saves[name] = partial(worst_round_trip, partial(save, saver), other)
            replies[name] = partial(worst_round_trip, partial(reply, model, saver), other)

        heading("Another user's worst round trip, while a delegation is saved on top of 15 MiB")
        worst = await medians(saves, ROUNDS)
        show("this store, and the file store", f"{ms(worst['ours'])}, {ms(worst['file'])}")
        at_most("Round trip, against the file store", worst["ours"] / worst["file"], 0.1)
        worst = await medians(replies, ROUNDS)
        show("the same, over a whole reply", f"{ms(worst['ours'])}, {ms(worst['file'])}")
        for store in stores.values():
            assert await count_in(store) == visit.count + 2 * (ROUNDS + 1)
