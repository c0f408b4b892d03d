import sys
from contextlib import closing

import pytest
import sqlalchemy as sa

from subagents._stores import tables_of
from subagents.storage import StoreError, open_store

from ..support.stores import MINE, conversation, query

CUT = (
    "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity "
    "WHERE application_name = 'shiny-subagents' AND datname = current_database()"
)


@pytest.fixture
def store_url(postgres_url):
    return postgres_url


async def test_a_connection_that_is_dropped_idle_or_in_mid_save_goes_unnoticed(store, store_url):
    await store.put(MINE, conversation(n=1))
    assert query(store_url, CUT) == [(True,)]
    revision = await tables_of(store).get_revision(MINE, "c1")

    cuts = []

    @sa.event.listens_for(tables_of(store).database.engine, "before_cursor_execute")
    def cut_once(_db, _cursor, statement, *_):
        if statement.startswith("DELETE") and not cuts:
            cuts.extend(query(store_url, CUT))

    assert await tables_of(store).put_if_revision(MINE, conversation(n=2), revision)
    assert (cuts, (await store.get(MINE, "c1")).values) == ([(True,)], {"n": 2})


async def test_the_store_works_again_when_its_server_returns(store, postgres):
    await store.put(MINE, conversation(n=1))
    postgres.stop()
    try:
        with pytest.raises(StoreError, match="could not be written"):
            await store.put(MINE, conversation(n=2))
    finally:
        postgres.start()
    assert (await store.get(MINE, "c1")).values == {"n": 1}


async def test_an_error_quotes_no_data(store, store_url):
    query(store_url, "ALTER TABLE subagents_conversations ADD CHECK (scope <> 'me')")
    with pytest.raises(StoreError, match="check constraint") as refusal:
        await store.put(MINE, conversation("the-title"))
    assert "the-title" not in str(refusal.value)


async def test_a_url_works_as_people_write_it(store_url):
    query(store_url, "CREATE SCHEMA own")
    for scheme in ("postgres", " postgresql+psycopg2", "PostgreSQL"):
        url = store_url.replace("postgresql", scheme)
        with closing(open_store(f"{url}?sslmode=disable&options=-csearch_path%3Down\n")) as store:
            await store.put(MINE, conversation(scheme))
    assert query(store_url, "SELECT count(*) FROM own.subagents_conversations") == [(3,)]


def test_a_bad_url_is_refused_with_its_cause_and_without_its_password(postgres, store_url):
    place = f"127.0.0.1:{postgres.port}"
    for url, cause in {
        f"postgresql://app:hunter2@{place}/postgres": "password authentication failed",
        f"postgresql://app:x@hunter2@{place}/postgres": "write @ as %40",
        f"postgresql://app:hunter2/x@{place}/postgres": "/ as %2F",
        f"postgresql://app:%hunter2@{place}/postgres": "% as %25",
        f"{store_url}?pasword=hunter2": "unknown parameter",
        postgres.url("typo"): 'database "typo" does not exist',
        f"{store_url}?options=-cdefault_transaction_read_only%3Don": "read-only",
    }.items():
        with pytest.raises(StoreError, match=cause) as refusal:
            open_store(url)
        assert not any(word in str(refusal.value) for word in ("hunter2", "p%40ss", "p@ss", "\n"))


def test_a_missing_driver_names_its_install_command(store_url, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(StoreError, match=r'pip install "psycopg\[binary\]"'):
        open_store(store_url)
