"""Short runs of the load and crash benchmarks. Nothing here is timed."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks import jobs
from benchmarks.crashes import crash
from benchmarks.load import crowd


def run(work):
    # Not on the shared loop, which both would block.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, work).result()


def test_every_acknowledged_save_outlives_a_kill(either_url):
    acknowledged, inside = run(crash(either_url, kills=12))
    assert acknowledged >= 12
    assert inside > 0


@pytest.mark.parametrize(("url", "processes"), [("sqlite_url", 1), ("postgres_url", 2)])
def test_a_crowd_keeps_its_own_records_and_leaves_no_session_behind(request, url, processes):
    url = request.getfixturevalue(url)
    report = run(crowd(url, users=12, processes=processes, replies=2, pause=0.2))
    assert len(report.seconds) == 24


def test_background_work_outlives_kills_with_no_effect_twice(either_url):
    _, _, recoveries = run(jobs.kill(either_url, kills=2))
    assert len(recoveries) == 2


def test_a_thawed_process_does_nothing_to_the_job_that_it_lost(either_url):
    assert run(jobs.freeze(either_url, SHORT_LEASES="1")) > 0
