import subprocess
import sys
from contextlib import closing

import pytest

from subagents._stores import tables_of
from subagents.storage import _leases, open_store

from ..support.stores import query
from ..support.waiting import eventually


@pytest.fixture
def other(store_url):
    with closing(open_store(store_url)) as opened:
        yield opened


def expiry(url):
    return query(url, "SELECT expires FROM subagents_leases")


async def test_a_lease_is_renewed_until_it_is_given_up(store, other, store_url, monkeypatch):
    monkeypatch.setattr(_leases, "RENEW_SECONDS", 0.02)
    await tables_of(store).hold_leases("tab 1", {"a", "b"})
    await tables_of(store).hold_leases("tab 2", {"c"})
    assert await tables_of(other).get_leases() == {"a", "b", "c"}
    first = expiry(store_url)
    await eventually(lambda: expiry(store_url) > first)

    for tab in ("tab 1", "tab 2"):
        await tables_of(store).hold_leases(tab, ())
    await eventually(lambda: not expiry(store_url))
    await tables_of(store).hold_leases("tab 1", {"d"})
    assert await tables_of(other).get_leases() == {"d"}
    store.close()
    assert await tables_of(other).get_leases() == set()


async def test_a_dead_process_holds_none_here_and_elsewhere_only_until_they_expire(
    store, other, store_url, monkeypatch
):
    monkeypatch.setattr(_leases, "RENEW_SECONDS", 600)
    await tables_of(store).hold_leases("tab", {"a"})
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:  # noqa: ASYNC220
        pass
    query(store_url, f"UPDATE subagents_leases SET pid = {ended.pid}")
    assert await tables_of(other).get_leases() == set()
    query(store_url, "UPDATE subagents_leases SET host = 'another'")
    assert await tables_of(other).get_leases() == {"a"}
    query(store_url, f"UPDATE subagents_leases SET expires = expires - {_leases.LEASE_SECONDS}")
    assert await tables_of(other).get_leases() == set()
