"""Sign-ins are encrypted, with a key that is not in the database."""

import json
from contextlib import closing

import pytest

from subagents._stores import tables_of
from subagents.storage import StoreError, open_store

from ..support.stores import query

SIGN_IN = {"refresh_token": "the-refresh-token"}


def stored(url, folder):
    files = b"".join(path.read_bytes() for path in folder.glob("*.db*") if path.suffix != ".key")
    return str(query(url, "SELECT * FROM subagents_credentials")).encode() + files


async def read(url, owner="a"):
    with closing(open_store(url)) as store:
        return await tables_of(store).get_credentials(owner, "gmail")


async def test_new_and_released_ones_are_encrypted(store, store_url, tmp_path):
    await tables_of(store).set_credentials("a", "gmail", SIGN_IN)
    assert b"the-refresh-token" not in stored(store_url, tmp_path)
    plain = f"INSERT INTO subagents_credentials VALUES ('b', 'gmail', '{json.dumps(SIGN_IN)}')"
    query(store_url, plain)
    assert [await read(store_url, owner) for owner in "ab"] == [SIGN_IN, SIGN_IN]
    assert b"the-refresh-token" not in stored(store_url, tmp_path)
    for key in tmp_path.glob("*.key"):
        assert key.stat().st_mode & 0o077 == 0
        assert key.read_bytes() not in stored(store_url, tmp_path)

    query(store_url, "UPDATE subagents_credentials SET owner = 'c' WHERE owner = 'a'")
    with pytest.raises(StoreError):
        await read(store_url, "c")


async def test_the_key_can_be_changed_and_a_wrong_one_loses_nothing(store, store_url, monkeypatch):
    await tables_of(store).set_credentials("a", "gmail", SIGN_IN)
    monkeypatch.setenv("SUBAGENTS_SECRET_KEY", "a slip")
    assert await read(store_url) == SIGN_IN
    monkeypatch.setenv("SUBAGENTS_SECRET_KEY", "first")
    assert await read(store_url) == SIGN_IN
    await tables_of(store).set_credentials("a", "gmail", SIGN_IN)
    monkeypatch.setenv("SUBAGENTS_SECRET_KEY", "second")
    with pytest.raises(StoreError, match="SUBAGENTS_OLD_SECRET_KEY"):
        await read(store_url)
    monkeypatch.setenv("SUBAGENTS_OLD_SECRET_KEY", "first")
    assert await read(store_url) == SIGN_IN
    monkeypatch.delenv("SUBAGENTS_OLD_SECRET_KEY")
    assert await read(store_url) == SIGN_IN
