"""A large upload: its memory, other users meanwhile, and what it adds to later replies."""

import asyncio
import random
import statistics
import tempfile
import time
from base64 import b64encode
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.method import at_most, heading, judge, ms, show
from benchmarks.users import visiting
from tests.support.apps import App
from tests.support.postgres import Postgres

REGIONS = ("North", "South", "East", "West")
QUERY = "SELECT region, count(*) AS orders, sum(amount) AS total FROM sales GROUP BY 1"
REPLIES = 15


def sales(size):
    chance, lines, written = random.Random(1), [b"id,day,region,customer,amount\n"], 0
    while written < size:
        day = f"2025-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}"
        customer = f"Customer {chance.getrandbits(80):020x} & Sons of {chance.choice(REGIONS)}ton"
        amount = chance.randint(1, 10**6) / 100
        lines.append(f"{len(lines)},{day},{chance.choice(REGIONS)},{customer},{amount}\n".encode())
        written += len(lines[-1])
    return b"".join(lines)


@contextmanager
def app_on(url):
    with tempfile.TemporaryDirectory() as folder:
        env = {"SUBAGENTS_TRUST_PROXY": "1"} | ({"SUBAGENTS_STORE": url} if url else {})
        app = App(Path(folder), env=env).start()
        try:
            yield app
        finally:
            app.stop()


def memory_of(app):
    """Resident, in the app and all that it has started. A shared page counts once."""
    parent, total = psutil.Process(app.process.pid), 0
    for process in (parent, *parent.children(recursive=True)):
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total


async def upload_and_query(url, data):
    """Returns the added bytes at the peak, the seconds of each step, and another's replies."""
    with app_on(url) as app:
        async with visiting(app, "analyst") as user, visiting(app, "other") as other:
            alone = statistics.median([await other.ask("6 * 7", "42") for _ in range(REPLIES)])
            weights, beside = [memory_of(app)], []

            async def weigh():
                while True:
                    weights.append(await asyncio.to_thread(memory_of, app))
                    await asyncio.sleep(0.05)

            async def chat():
                while True:
                    beside.append(await other.ask("6 * 7", "42"))
                    await asyncio.sleep(0.3)

            watchers = [asyncio.create_task(weigh()), asyncio.create_task(chat())]
            began = time.perf_counter()
            attachment = await user.upload("sales.csv", data)
            seconds = [time.perf_counter() - began]
            seconds.append(await user.ask(QUERY, "A table of 4 rows", [attachment]))
            seconds.append(await user.ask(QUERY, "A table of 4 rows"))
            for watcher in watchers:
                assert not watcher.done(), watcher
                watcher.cancel()
    return max(weights) - weights[0], seconds, alone, beside


async def cpu_of_later_replies(attachments):
    with app_on(None) as app:
        async with visiting(app, "user") as user:
            await user.ask("6 * 7", "42", attachments)
            process = psutil.Process(app.process.pid)
            before = sum(process.cpu_times()[:2])
            for _ in range(REPLIES):
                await user.ask("6 * 7", "42")
            return (sum(process.cpu_times()[:2]) - before) / REPLIES


async def run():
    heading("A CSV file of 100 MB, uploaded and queried")
    data = sales(100_000_000)
    with Postgres(durable=True) as server:
        for engine, url in {"SQLite": None, "PostgreSQL": server.new_database()}.items():
            added, seconds, alone, beside = await upload_and_query(url, data)
            show(f"{engine}: upload, first query, next", ", ".join(f"{s:.1f} s" for s in seconds))
            figures = f"{ms(alone)}; {ms(statistics.median(beside))}, {ms(max(beside))}"
            show("another user: alone; median, worst", figures)
            at_most("added memory, over the file's size", added / len(data), 3)

    heading("The CPU of each reply after an attachment of 20 MB")
    without = await cpu_of_later_replies([])
    for name, media_type in {"sales.txt": "text/plain", "scan.pdf": "application/pdf"}.items():
        url = f"data:{media_type};base64,{b64encode(data[:20_000_000]).decode()}"
        attachment = {"name": name, "mime": media_type, "data_url": url}
        more = await cpu_of_later_replies([attachment]) - without
        judge(name, f"{ms(more)} on top of {ms(without)} (target: under 50 ms)", more < 0.05)
