"""Kills and freezes the app's processes in the middle of background work."""

import asyncio
import os
import random
import signal
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.method import heading, judge, show
from benchmarks.users import visiting
from subagents.records import ToolCall
from tests.support.apps import App, records_in
from tests.support.model_server import Call, ModelServer, delegate
from tests.support.postgres import Postgres
from tests.support.stores import query
from tests.support.waiting import eventually

APP = Path(__file__).parent / "apps" / "jobs.py"
AT_ONCE = 3
MOST_SECONDS = 30


def script(message):
    """A job takes nine steps: alone, in parallel, and through a subagent of its own."""
    kind, name = message.split()[-2:]

    def steps(*labels):
        return [Call("step", {"name": f"{name}.{label}"}) for label in labels]

    return {
        "start": [delegate("digger", f"dig {name}"), "begun"],
        "dig": [
            *steps(1, 2),
            [*steps(3, 4), delegate("clerk", f"help {name}")],
            *steps(5, 6),
            "dug",
        ],
        "help": [*steps("a", "b", "c"), "helped"],
    }[kind]


class Site:
    """Some processes on one store, with one folder for their effects."""

    def __init__(self, folder, url, model, **env):
        self.url, self.model, self.apps, self.acknowledged = url, model, [], []
        self._folder = Path(folder)
        self._env = {"SUBAGENTS_STORE": url, "SUBAGENTS_TRUST_PROXY": "1", **model.env(), **env}
        (self._folder / "effects").touch()

    async def add_process(self):
        self.apps.append(App(self._folder, APP, env=self._env))
        return await asyncio.to_thread(self.apps[-1].start)

    async def start_job(self, app):
        name = f"j{len(self.acknowledged)}"
        async with visiting(app, f"user-{name}") as user:
            await user.say(f"start {name}", "begun")
        self.acknowledged.append(name)

    def effects(self):
        lines = (self._folder / "effects").read_text().splitlines()
        return [(name, int(pid)) for name, pid in map(str.split, lines)]

    def stretches(self):
        return dict(query(self.url, "SELECT id, claimed FROM subagents_jobs"))

    def has_stored(self, text):
        rows = query(self.url, "SELECT progress FROM subagents_jobs")
        return any(text.encode() in bytes(progress) for (progress,) in rows)

    def ids(self):
        """Of the unfinished jobs, by name."""
        rows = query(self.url, "SELECT id, progress FROM subagents_jobs")
        return {
            bytes(text).split(b'"task":"dig ')[1].split(b'"')[0].decode(): id for id, text in rows
        }

    async def check(self):
        """Returns how many calls had an unknown outcome."""
        await eventually(lambda: not self.stretches())
        effects = Counter(name for name, _ in self.effects())
        assert max(effects.values()) == 1, f"{effects.most_common(1)} happened twice."
        conversations = await asyncio.to_thread(self.apps[0].conversations)
        records = {record.task: record for each in conversations for record in records_in(each)}
        assert len(conversations) == len(self.acknowledged), "A conversation was lost or copied."
        unknown = 0
        for name in self.acknowledged:
            both = [records[f"dig {name}"], records[f"help {name}"]]
            assert [record.outcome.answer for record in both] == ["dug", "helped"], both
            steps = [s for r in both for s in r.transcript if isinstance(s, ToolCall)]
            assert len(steps) == 10, steps
            for step in (step for step in steps if step.name == "step"):
                unknown += step.result is None
                assert effects[step.result.split()[1]] if step.result else "unknown" in step.error
        return unknown


@contextmanager
def site_on(url, **env):
    with tempfile.TemporaryDirectory() as folder, ModelServer() as model, ExitStack() as stack:
        model.script["*"] = script
        site = Site(folder, url, model, **env)
        stack.callback(lambda: [app.kill() for app in site.apps if app.process])
        yield site


async def kill(url, kills):
    """Returns the jobs, their unknown calls, and the seconds that each recovery took."""
    chance, recoveries = random.Random(1), []
    with site_on(url) as site:
        await asyncio.gather(site.add_process(), site.add_process())
        while len(recoveries) < kills:
            for _ in range(AT_ONCE - len(site.stretches())):
                await site.start_job(site.apps[0])
            known = len(site.effects())
            await eventually(lambda n=known: len(site.effects()) > n or not site.stretches())
            await asyncio.sleep(chance.uniform(0, 0.5))
            victim = next((a for a in site.apps if a.process.pid == site.effects()[-1][1]), None)
            if victim is None:
                continue
            victim.kill()
            killed_at, stretches, ids = time.monotonic(), site.stretches(), site.ids()
            last_in = {name.split(".")[0]: pid for name, pid in site.effects()}
            its = [id for name, id in ids.items() if last_in.get(name) == victim.process.pid]
            site.apps.remove(victim)
            successor = asyncio.create_task(site.add_process())
            # One that had just been filed has nothing to recover.
            await eventually(lambda a=stretches, its=its: _all_taken_over(its, a, site.stretches()))
            recoveries += [time.monotonic() - killed_at] if its else []
            await successor
        return len(site.acknowledged), await site.check(), recoveries


def _all_taken_over(ids, before, now):
    return all(now.get(id) != before.get(id) or id not in now for id in ids)


async def freeze(url, **env):
    """Returns the seconds until another process had the job."""
    with site_on(url, **env) as site:
        gate, turns = site.model.gate(), script("dig j0")
        site.model.script["dig j0"] = [turns[0], [gate, turns[1]], *turns[2:]]
        frozen, _ = await asyncio.gather(site.add_process(), site.add_process())
        await site.start_job(frozen)
        await asyncio.to_thread(gate.wait)
        await eventually(lambda: site.has_stored("took j0.1"))
        await _freeze_between_writes(frozen, site)
        frozen_at = time.monotonic()
        await eventually(lambda: len(site.model.asked("dig j0")) == 3)
        seconds = time.monotonic() - frozen_at
        gate.open()  # Both processes now have the model's call to a tool.
        await eventually(lambda: len(site.effects()) >= 2)
        os.kill(frozen.process.pid, signal.SIGCONT)
        await site.check()
        await site.start_job(frozen)  # By its end, the thawed one has had time to do harm.
        assert await site.check() == 0
        assert [pid for name, pid in site.effects() if name == "j0.2"] != [frozen.process.pid]
        return seconds


async def _freeze_between_writes(app, site):
    """Frozen inside a write, a process would hold SQLite's one lock for everyone."""
    while True:
        os.kill(app.process.pid, signal.SIGSTOP)
        try:
            return await asyncio.to_thread(query, site.url, "UPDATE subagents_leases SET pid = pid")
        except Exception:
            os.kill(app.process.pid, signal.SIGCONT)
            await asyncio.sleep(0.1)


async def measure(engine, url):
    jobs, unknown, recoveries = await kill(url, 200)
    show(engine, f"all {jobs} jobs completed, no effect twice, {unknown} calls unknown")
    median, longest = sorted(recoveries)[len(recoveries) // 2], max(recoveries)
    figure = f"median {median:.1f} s, longest {longest:.1f} s"
    judge(f"{engine}, recovery from a kill", figure, longest < MOST_SECONDS)


async def run():
    heading("200 kill -9 in background work, and a frozen process")
    with tempfile.TemporaryDirectory() as folder, Postgres(durable=True) as server:

        def urls(name):
            return {"SQLite": f"sqlite:///{folder}/{name}.db", "PostgreSQL": server.new_database()}

        for engine, url in urls("frozen").items():
            seconds = await freeze(url)
            judge(
                f"{engine}, takeover from a frozen one", f"{seconds:.1f} s", seconds < MOST_SECONDS
            )
        await asyncio.gather(*(measure(engine, url) for engine, url in urls("killed").items()))
