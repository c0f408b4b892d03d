"""The shipped app's CPU for a reply and a page load, beside release 0.1's, and in a long chat."""

import asyncio
import itertools
import subprocess
import tempfile
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path

from tests.support.apps import ROOT

from .load import WORK
from .method import at_most, cpu_of, heading, medians, ms, show
from .model import question, running_model
from .serving import serving, shipped_env
from .users import visiting

RELEASE = "d9f1813"
REPLIES = 5  # in each chat
QUIET_SECONDS = 10.5  # in which the index catches up
QUICK = WORK | {"wait": 0, "pace": 0}

visitors = (f"user{number}" for number in itertools.count())


def release_in(folder):
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=True)
    Path(folder, RELEASE).mkdir()
    subprocess.run(["tar", "-xC", f"{folder}/{RELEASE}"], input=archive.stdout, check=True)
    return f"{folder}/{RELEASE}"


async def ask(model, user, work):
    await user.ask(asked := question(**work))
    model.check(asked)


async def cpu_for_a_reply(app, model, user, replies):
    before = cpu_of(app)
    for _ in range(replies):
        await ask(model, user, WORK)
    await asyncio.sleep(QUIET_SECONDS)
    return (cpu_of(app) - before) / replies


async def cpu_in_a_new_chat(app, model):
    async with visiting(app, next(visitors)) as user:
        await asyncio.sleep(0.5)
        seconds = await cpu_for_a_reply(app, model, user, REPLIES)
        assert len(user.rows) == REPLIES * WORK["agents"]
        return seconds


async def cpu_for_a_page(app):
    """Of the session's start, nearly all of which is under Shiny's lock."""
    before = cpu_of(app)
    async with visiting(app, next(visitors)):
        await asyncio.sleep(0.2)
        return cpu_of(app) - before


async def beside_the_release(folder, model, ours):
    env = shipped_env(model, f"sqlite:///{folder}/old.db") | {"PYTHONPATH": release_in(folder)}
    with serving("shipped", folder, env) as old:
        apps = {"now": ours, RELEASE: old}
        for title, measure, rounds, target in [
            ("a reply with two delegations", partial(cpu_in_a_new_chat, model=model), 5, 0.2),
            ("a page load", cpu_for_a_page, 21, 0.1),
        ]:
            heading(f"CPU for {title}")
            cpu = await medians({name: partial(measure, apps[name]) for name in apps}, rounds)
            show(f"now, and at {RELEASE}", f"{ms(cpu['now'])}, {ms(cpu[RELEASE])}")
            at_most(f"CPU for {title}", cpu["now"] / cpu[RELEASE], target)


async def in_a_long_chat(model, app):
    heading("CPU for a reply, around the 10th message of a chat and the 300th")
    async with AsyncExitStack() as stack:
        runs = {}
        for length in (10, 300):
            user = await stack.enter_async_context(visiting(app, next(visitors)))
            for _ in range(length - 8):
                await ask(model, user, QUICK)
            runs[length] = partial(cpu_for_a_reply, app, model, user, 2)
        cpu = await medians(runs, rounds=5)
    show("the 10th, and the 300th", f"{ms(cpu[10])}, {ms(cpu[300])}")
    at_most("The 300th message, against the 10th", cpu[300] / cpu[10], 2)


async def run():
    with tempfile.TemporaryDirectory() as folder, running_model() as model:
        env = shipped_env(model, f"sqlite:///{folder}/a.db")
        with serving("shipped", folder, env) as app:
            await beside_the_release(folder, model, app)
            await in_a_long_chat(model, app)
