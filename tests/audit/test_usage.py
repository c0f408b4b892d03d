"""Usage is counted once, and outlives its conversation. So does the access log."""

import asyncio
import csv
import io
import json
from contextlib import closing
from datetime import date

from subagents._stores import tables_of
from subagents.audit import indexer_of
from subagents.conversations import Place, Rating, rate, ratings_in
from subagents.conversations._progress import Progress
from subagents.records import Usage
from subagents.runtime._threads import wait_for
from subagents.storage import open_store

from ..support.filed import auditor, file, place_of, worked
from ..support.stores import query


async def two_owners(store):
    unpriced = Usage(requests=1, input_tokens=5, cached_tokens=5)
    await file(store, "user:a", worked("pear"), worked(status="failed", day=1, agent="=poet"))
    await file(store, "user:b", worked(usage=unpriced, model="P/own"))


async def totals(store, by, **only):
    return {f.key: (f.total_tokens, f.cost) for f in await auditor(store).usage(by, **only)}


async def test_by_each_group_and_within_each_filter(store):
    await two_owners(store)
    most, other = await auditor(store).usage("owner")
    assert (most.key, most.requests, most.total_tokens, most.cost) == ("user:a", 5, 180, 1.5)
    assert (most.delegations, most.failures, most.seconds) == (2, 1, 4)
    assert (other.cost, other.known_cost) == (None, 1)
    assert await totals(store, "agent", owner="user:a") == {
        "lead": (100, 1),
        "worker": (40, 0.25),
        "=poet": (40, 0.25),
    }
    assert await totals(store, "model", agent="lead") == {"P/large": (200, 2)}
    assert await totals(store, "day", model="P/small", since=date(2026, 3, 3)) == {
        "2026-03-03": (40, 0.25)
    }


async def test_work_is_counted_once_however_often_it_is_read(store, store_url):
    running = worked(status="running", usage=Usage(requests=1, input_tokens=7, cost=0.1))
    await file(store, "user:a", running)
    assert await totals(store, "owner") == {"user:a": (107, 1.1)}
    before = query(store_url, "SELECT * FROM subagents_usage ORDER BY id")
    await file(store, "user:a", worked(delegation_id=running.delegation_id))
    with closing(open_store(store_url)) as other:
        await asyncio.gather(*(indexer_of(each).catch_up(None, None) for each in (store, other)))
    (figures,) = await auditor(store).usage()
    assert (figures.total_tokens, figures.cost, figures.delegations) == (140, 1.25, 1)
    assert query(store_url, "SELECT * FROM subagents_usage ORDER BY id")[: len(before)] == before


async def test_a_conversation_that_is_deleted_at_once_still_counts(store, store_url):
    indexer_of(store)
    await file(store, "user:a", worked("pear", task="A secret plan"))
    await store.delete(place_of("user:a"), "c1")
    assert await totals(store, "owner") == {"user:a": (140, 1.25)}
    assert "secret" not in str(query(store_url, "SELECT * FROM subagents_usage"))


async def test_so_does_its_unfinished_job(store):
    indexer_of(store)
    await file(store, "user:a")
    job = Progress(
        scope={}, max_bytes=1024, needs_session=False, records=[worked(status="waiting")]
    )
    await tables_of(store).jobs.add(
        place_of("user:a"), "c1", "j", job.model_dump_json().encode(), 1
    )
    assert await totals(store, "owner") == {"user:a": (100, 1)}
    await store.delete(place_of("user:a"), "c1")
    assert await totals(store, "owner") == {"user:a": (140, 1.25)}


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_the_commands(store, cli):
    wait_for(two_owners(store))
    by_owner = rows_of(cli("usage", "--format", "csv"))
    assert [(r["owner"], r["requests"], r["total_tokens"], r["cost"]) for r in by_owner] == [
        ("user:a", "5", "180", "1.5"),
        ("user:b", "2", "110", ""),
    ]
    by_agent = cli("usage", "--by", "agent", "--owner", "a", "--format", "csv")
    assert [row["agent"] for row in rows_of(by_agent)] == ["lead", "'=poet", "worker"]
    assert "holds nothing of 'z'" in cli("usage", "--owner", "z", code=1)
    assert cli("access-log") == "Nobody has looked.\n"

    assert "[pear]" in cli("search", "PEAR", "--tool", "look_up", "--until", "2026-03-02")
    assert cli("search", "pear", "--disclosure", "outcomes") == "Nothing was found.\n"
    cli("show", "c1", "--owner", "a")
    cli("export", "c1", "--owner", "b")
    looks = json.loads(cli("access-log", "--format", "json"))
    assert sorted((k["who"].partition(":")[0], k["action"], k["owner"]) for k in looks) == [
        ("operator", "exported", "user:b"),
        ("operator", "found", "user:a"),
        ("operator", "opened", "user:a"),
    ]
    cli("reindex")
    assert rows_of(cli("usage", "--format", "csv")) == by_owner
    assert "[pear]" in cli("search", "pear")


def test_deleting_keeps_the_figures_and_an_owners_name_goes(store, cli):
    wait_for(two_owners(store))
    cli("show", "c1", "--owner", "a")
    cli("delete-owner", "a", "--yes")
    cli("prune", "--older-than", "1d", "--yes")
    rows = rows_of(cli("usage", "--format", "csv"))
    assert {r["owner"]: r["total_tokens"] for r in rows} == {"(deleted)": "180", "user:b": "110"}
    assert [row["owner"] for row in rows_of(cli("access-log", "--format", "csv"))] == ["(deleted)"]


def test_a_copy_of_the_store_has_the_logs_and_the_feedback(store, store_url, cli, tmp_path):
    wait_for(two_owners(store))
    rating = Rating("down", "Wrong.")
    wait_for(rate(Place(store, place_of("user:a")), "c1", "n_0001", rating, "lead", "P/large"))
    cli("search", "pear")
    wait_for(store.delete(place_of("user:b"), "c1"))
    target = f"sqlite:///{tmp_path}/target.db"
    for _ in range(2):
        cli("copy", store_url, target)
        for command in (["usage"], ["usage", "--by", "day"], ["access-log"]):
            assert cli(*command, "--store", target) == cli(*command)
    cli("delete-owner", "b", "--yes")
    cli("copy", store_url, target)
    assert cli("usage", "--by", "day", "--store", target) == cli("usage", "--by", "day")
    with closing(open_store(target)) as copy:
        assert wait_for(ratings_in(Place(copy, place_of("user:a")), "c1")) == {"n_0001": rating}
