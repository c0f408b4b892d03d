"""Many users at once, each delegating in a conversation of their own, and then leaving."""

import asyncio
import os
import random
import statistics
import tempfile
import time
import traceback
from collections import defaultdict
from contextlib import ExitStack, closing
from dataclasses import dataclass

import httpx
import psutil
from shinychat.types import ConversationPartition

from subagents.storage import open_store
from tests.support.apps import records_in
from tests.support.postgres import Postgres
from tests.support.stores import query

from .method import at_most, heading, judge, ms, show
from .model import question, running_model, words
from .serving import serving, shipped_env
from .users import PATIENCE, visiting

# Two subagents, in four rounds of requests: about 1.3 s at the model.
WORK = {"agents": 2, "chunks": 20, "wait": 0.2, "pace": 0.015}


@dataclass
class Report:
    alone: float  # the seconds that a reply takes with nobody else there
    seconds: list[float]
    took: float
    at_once: int  # the most replies that were under way
    cpu: float
    memory: dict[str, int]  # resident, of all the app's processes


async def crowd(url, *, users, processes, replies, pause, quiet=0):
    """Raises at any error, missing record or visitor that stays in memory.

    Each user waits `pause` seconds on average before each message. The app is left alone for
    `quiet` seconds before it is weighed empty, since it gives memory back only when idle.
    """
    with tempfile.TemporaryDirectory() as folder, running_model() as model, ExitStack() as stack:
        env = shipped_env(model, url)
        env["PYTHONMALLOC"] = os.environ.get("PYTHONMALLOC", "malloc")  # as scripts/run has it
        apps = [stack.enter_context(serving("shipped", folder, env)) for _ in range(processes)]
        watched = [psutil.Process(app.process.pid) for app in apps]
        asked, seconds, memory = defaultdict(list), [], {}
        busy, in_flight = set(), []

        def weigh(moment):
            memory[moment] = sum(process.memory_info().rss for process in watched)

        async def settle(moment):
            await asyncio.sleep(quiet)
            for app in apps:
                await asyncio.to_thread(until_all_left, app)
            weigh(moment)

        def cpu():
            return sum(sum(process.cpu_times()[:2]) for process in watched)

        async def reply(name, user):
            asked[name].append(question(**WORK))
            busy.add(name)
            in_flight.append(len(busy))
            seconds = await user.ask(asked[name][-1])
            busy.remove(name)
            return seconds

        async def visit(number):
            name, chance = f"user{number}", random.Random(number)
            await asyncio.sleep(chance.uniform(0, pause))
            async with visiting(apps[number % processes], name) as user:
                for _ in range(replies):
                    await asyncio.sleep(chance.uniform(0, 2 * pause))
                    seconds.append(await reply(name, user))
                await user.until(lambda: len(user.rows) == replies * WORK["agents"])
                if await finished.wait() == 0:
                    weigh("full")
                    assert sum(map(leads_in, apps)) >= users
                await weighed.wait()
                if number < users // 10:
                    await asyncio.sleep(quiet)
                    weigh("some")

        for number, app in enumerate(apps):
            async with visiting(app, name := f"first{number}") as user:
                alone = [await reply(name, user) for _ in range(2)][-1]
        await settle("start")
        start = time.monotonic()
        finished, weighed, before = asyncio.Barrier(users), asyncio.Barrier(users), cpu()
        async with asyncio.TaskGroup() as tasks:
            for number in range(users):
                tasks.create_task(visit(number))
        used, took = cpu() - before, time.monotonic() - start
        await settle("end")

        for questions in asked.values():
            for one in questions:
                model.check(one)
    await check_records(url, asked)
    return Report(alone, seconds, took, max(in_flight), used, memory)


def leads_in(app):
    return httpx.get(f"{app.url}leads", trust_env=False, timeout=PATIENCE).json()


def until_all_left(app):
    deadline = time.monotonic() + PATIENCE / 2
    while held := leads_in(app):
        assert time.monotonic() < deadline, f"{held} visitors are still in memory."
        time.sleep(1)


async def check_records(url, asked):
    """Each owner has one conversation, which holds all of their work and nobody else's."""
    assert query(url, "SELECT count(*) FROM subagents_conversations") == [(len(asked),)]
    answer = "".join(words(WORK["chunks"]))
    with closing(open_store(url)) as store:
        for name, questions in asked.items():
            where = ConversationPartition("chat", f"user:{name}")
            (listed,) = await store.list(where)
            conversation = await store.get(where, listed.id)
            assert len(conversation.path_node_ids()) == 2 * len(questions)
            found = [
                (r.task, r.outcome.answer, len(r.transcript)) for r in records_in(conversation)
            ]
            tasks = [f"{one} task={n}" for one in questions for n in range(WORK["agents"])]
            assert found == [(task, answer, 3) for task in tasks], name


async def measure(title, url, *, users, **options):
    heading(title)
    report = await crowd(url, users=users, replies=8, pause=20, quiet=16, **options)
    replies, memory = len(report.seconds), report.memory
    cuts = statistics.quantiles(report.seconds, n=100)
    took = f"{replies} in {report.took:.0f} s, at most {report.at_once} at once"
    show("replies, all whole and under their owner", took)
    show("a reply, alone", ms(report.alone))
    show("a reply, p50 and p99", f"{ms(cuts[49])}, {ms(cuts[98])}")
    over = cuts[98] - report.alone
    judge(f"p99 of {users} users, over a reply alone", f"{ms(over)} (target: 1 s)", over < 1)
    show("CPU for a reply", ms(report.cpu / replies))
    show("MB: start, full, a tenth staying, end", [round(n / 1e6) for n in memory.values()])
    grown, some, kept = (memory[moment] - memory["start"] for moment in ("full", "some", "end"))
    show("memory for a user", f"{grown / users / 1e6:.1f} MB")
    at_most("Memory kept, against what they took", kept / grown, 0.25)
    at_most("The same, with a tenth staying", some / grown, 0.5)


async def run():
    with tempfile.TemporaryDirectory() as folder:
        for users in map(int, os.environ.get("USERS", "100 500").split()):
            title = f"{users} users on one process and SQLite, each pausing for 20 s"
            try:
                await measure(title, f"sqlite:///{folder}/{users}.db", users=users, processes=1)
            except Exception:  # An overloaded process tells its users so, and they give up.
                traceback.print_exc()
                judge(f"{users} users", "The run broke off", False)
    with Postgres(durable=True) as server:
        title = "200 users on two processes and PostgreSQL, each pausing for 20 s"
        await measure(title, server.new_database(), users=200, processes=2)
