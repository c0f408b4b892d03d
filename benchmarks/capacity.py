"""What a visit, a reply and a background job each ask of PostgreSQL, by the server's own counts."""

import asyncio
import tempfile
from contextlib import AsyncExitStack, asynccontextmanager

import psutil
import psycopg

from tests.support.postgres import Postgres
from tests.support.stores import query

from .jobs import site_on
from .load import WORK
from .method import heading, ms, show
from .model import running_model
from .replies import QUIET_SECONDS, ask
from .serving import serving, shipped_env
from .users import visiting

USERS = 20
REPLIES = 8
JOBS = 20


def counts_of(server, url):
    sizes = "SELECT pg_current_wal_lsn() - '0/0', pg_database_size(current_database())"
    ((logged, stored),) = query(url, sizes)
    log = server.log.read_text()
    main = psutil.Process(server.pid)
    cpu = sum(main.cpu_times()[:4]) + sum(sum(each.cpu_times()[:2]) for each in main.children())
    return log.count("LOG:  statement:") + log.count("LOG:  execute"), int(logged), stored, cpu


@asynccontextmanager
async def measuring(title, server, url, times):
    before = counts_of(server, url)
    yield
    await asyncio.sleep(QUIET_SECONDS)
    pairs = zip(counts_of(server, url), before, strict=True)
    statements, logged, stored, cpu = ((now - then) / times for now, then in pairs)
    ours = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'shiny-subagents'"
    heading(title)
    show("statements, with BEGIN and COMMIT", f"{statements:.1f}")
    show("KB of write-ahead log, and of growth", f"{logged / 1e3:.1f}, {stored / 1e3:.1f}")
    show("the server's CPU, logging each statement", ms(cpu))
    show("connections of the process", query(url, ours)[0][0])


def logged_database(server):
    url = server.new_database()
    with psycopg.connect(url, autocommit=True) as db:
        db.execute(f"ALTER DATABASE {db.info.dbname} SET log_statement = 'all'")
        db.execute(f"ALTER DATABASE {db.info.dbname} SET log_parameter_max_length = 0")
    return url


async def chatting(server, folder):
    async def converse(number, user):
        await asyncio.sleep(number)
        for _ in range(REPLIES):
            await ask(model, user, WORK)
            await asyncio.sleep(USERS)

    url = logged_database(server)
    with running_model() as model, serving("shipped", folder, shipped_env(model, url)) as app:
        async with AsyncExitStack() as stack:
            async with measuring("A page load", server, url, USERS):
                visits = (visiting(app, f"user{number}") for number in range(USERS))
                users = [await stack.enter_async_context(visit) for visit in visits]
            async with measuring("An open tab, for ten idle seconds", server, url, USERS):
                pass
            async with measuring("A reply with two delegations", server, url, USERS * REPLIES):
                await asyncio.gather(*(converse(*pair) for pair in enumerate(users)))


async def working(server):
    url = logged_database(server)
    with site_on(url) as site:
        app = await site.add_process()
        await site.start_job(app)
        await site.check()
        async with measuring("The job engine, for ten idle seconds", server, url, 1):
            pass
        async with measuring("A job of nine calls, with its visit and reply", server, url, JOBS):
            for _ in range(JOBS):
                await site.start_job(app)
        await site.check()


async def run():
    with tempfile.TemporaryDirectory() as folder, Postgres(durable=True) as server:
        await chatting(server, folder)
        await working(server)
