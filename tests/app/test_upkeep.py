"""`subagents copy`, `delete-owner` and `prune`."""

import hashlib
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from shinychat.types import ConversationPartition, FileConversationStore

from subagents._stores import tables_of
from subagents.conversations._revisions import revisions_of
from subagents.history._owner import browser_owner
from subagents.runtime._threads import wait_for
from subagents.storage import open_store, write_sign_in

from ..support.stores import ODD, conversation, query

A, B = (ConversationPartition("chat", f"user:{name}") for name in "ab")
on_both = pytest.mark.parametrize("engine", ["sqlite", "postgres"])


@pytest.fixture
def engine():
    return "sqlite"


@pytest.fixture
def store_url(request, engine):
    return request.getfixturevalue(f"{engine}_url")


@pytest.fixture
def filled(store):
    async def fill():
        for partition, name, days in ((A, "old", 100), (A, "new", 1), (B, "other", 100)):
            record = conversation(name, text=ODD * 500)
            record.updated_at = datetime.now(UTC) - timedelta(days=days)
            await store.put(partition, record)
            await tables_of(store).put_result(partition, name, "hash", f"large {name} {ODD}")
            await tables_of(store).change_notes(
                partition.scope, "worker", lambda notes: [*notes, {"a": ODD}]
            )

    wait_for(fill())
    write_sign_in(tables_of(store).database, A.scope, "gmail", {"a": "b"})


def contents(url, *partitions):
    async def read(store):
        found = {}
        for where in partitions or (A, B):
            for meta in await store.list(where):
                large = await tables_of(store).get_result(where, meta.id, "hash")
                found[meta.id] = await store.get(where, meta.id), large
            if notes := await tables_of(store).get_notes(where.scope):
                found[where.scope] = (
                    notes,
                    await tables_of(store).get_credentials(where.scope, "gmail"),
                )
        return found

    with closing(open_store(url)) as store:
        return wait_for(read(store))


def test_copy_takes_files_and_deleting_leaves_none(
    cli, filled, store, store_url, postgres_url, tmp_path
):
    data, path = b"the-bytes" * 300_000, tmp_path / "file"
    path.write_bytes(data)
    digest = hashlib.sha256(data).hexdigest()
    assert wait_for(tables_of(store).files.put(A, "new", digest, path, (9, 10**9))) == "stored"
    path.unlink()
    cli("copy", store_url, postgres_url)
    with closing(open_store(postgres_url)) as target:
        assert wait_for(tables_of(target).files.get(A, "new", digest, path))
    assert path.read_bytes() == data
    cli("delete-owner", "user:a", "--yes", "--store", store_url)
    assert not any(b"the-bytes" in file.read_bytes() for file in tmp_path.glob("store.db*"))


def test_copy_names_the_background_work_that_it_leaves(cli, filled, store, store_url, tmp_path):
    wait_for(tables_of(store).jobs.add(A, "new", "job", b"{}", most=1))
    output = cli("copy", store_url, f"sqlite:///{tmp_path}/target.db", code=1)
    assert "Copied 3 conversations." in output
    assert "new: its unfinished background work is left out" in output


def test_copy_takes_everything_to_postgres_and_can_be_run_again(
    cli, filled, store, store_url, postgres_url
):
    assert "Would copy 3 conversations." in cli("copy", store_url, postgres_url, "--dry-run")
    assert query(postgres_url, "SELECT * FROM pg_tables WHERE schemaname = 'public'") == []
    assert "Copied 3 conversations." in cli("copy", store_url, postgres_url)
    assert contents(postgres_url) == contents(store_url)
    assert "Copied 0 conversations; 3 there already." in cli("copy", store_url, postgres_url)

    wait_for(store.put(A, conversation("new", text="changed")))
    assert "new: different in the target" in cli("copy", store_url, postgres_url, code=1)
    assert "1 replaced" in cli("copy", store_url, postgres_url, "--overwrite", "--dry-run")
    assert contents(postgres_url) != contents(store_url)
    cli("copy", store_url, postgres_url, "--overwrite")
    assert contents(postgres_url) == contents(store_url)


def test_a_damaged_conversation_is_named_and_the_rest_are_copied(cli, filled, store_url, tmp_path):
    query(store_url, "UPDATE subagents_conversations SET root = 'x' WHERE conversation_id = 'old'")
    query(store_url, "UPDATE subagents_results SET data = x'ff'")  # These are copied as they are.
    output = cli("copy", store_url, f"sqlite:///{tmp_path}/to.db", code=1)
    assert "Copied 2 conversations; 1 unreadable." in output
    assert "old: The conversation is damaged" in output


def test_copy_reads_shinychats_file_store_whole(cli, store_url, tmp_path):
    files = FileConversationStore(tmp_path / "files")
    token, hidden = "0f8fad5b-d9cb-469f-a165-70867728950e", "é" * 50
    owners = ["user:first.last@example.com", "plain", token, hidden]
    records = {}
    for n, owner in enumerate(owners):
        records[f"c{n}"] = record = conversation(f"c{n}", subagents="a\u2028b")
        record.append_linear([{"role": "user", "contents": [{"text": "a\u2028\x85b"}]}])
        where = ConversationPartition("module-chat", owner)
        guarded = revisions_of(files).put_if_revision
        wait_for(files.put(where, record) if n else guarded(where, record, None))

    def copied(*names):
        found = contents(store_url, *(ConversationPartition("module-chat", n) for n in names))
        return {key: record for key, (record, _) in found.items()}

    output = cli("copy", tmp_path / "files", code=1)
    assert all(text in output for text in ("Copied 3", "--name", "--for-app"))
    cli("copy", tmp_path / "files", "--name", hidden)
    assert copied(*owners) == records
    assert "--for-app" not in cli("copy", tmp_path / "files", "--name", hidden, "--for-app")
    assert list(copied("user:plain", browser_owner(token))) == ["c1", "c2"]
    assert "of plain and user:plain" in cli("delete-owner", "plain", "--yes")
    assert copied("plain", "user:plain") == {}


@on_both
def test_delete_owner_asks_first_and_leaves_nothing_of_them(cli, filled, store, store_url):
    wait_for(tables_of(store).spend(A.scope, "2026-01-01", lambda spent: spent._replace(replies=1)))
    before = contents(store_url)
    assert "Would delete 2 conversations and 2 notes" in cli("delete-owner", "a", "--dry-run")
    cli("delete-owner", "a", input="n\n", code=1)
    assert contents(store_url) == before
    assert "Deleted 2 conversations and 2 notes of user:a" in cli("delete-owner", "a", input="y\n")
    assert contents(store_url) == {key: before[key] for key in ("other", B.scope)}
    assert query(store_url, "SELECT count(*) FROM subagents_results") == [(1,)]
    assert "holds nothing of 'a'" in cli("delete-owner", "a", "--yes", code=1)


@on_both
def test_prune_deletes_by_the_last_change(cli, filled, store_url):
    before = contents(store_url)
    for age in ("90", "90d", " 90 Days", "12w", "48h"):
        assert "Would delete 2 conversations" in cli("prune", "--older-than", age, "--dry-run")
    assert "No conversation" in cli("prune", "--older-than", "101d", "--yes")
    assert contents(store_url) == before
    assert "Deleted 2 conversations" in cli("prune", "--older-than", "90d", "--yes")
    assert set(contents(store_url)) == {"new", A.scope, B.scope}


def test_prune_spares_a_conversation_that_changes_while_it_asks(cli, filled, store, monkeypatch):
    record = conversation("old").model_copy(update={"updated_at": datetime.now(UTC)})
    monkeypatch.setattr("click.confirm", lambda *_, **__: wait_for(store.put(A, record)) or True)
    assert "Deleted 1 conversation " in cli("prune", "--older-than", "90d")


@pytest.mark.parametrize("age", ["0", "-5", "3m", "30s", "1.5d", "", "9" * 20])
def test_prune_refuses_an_age_that_it_could_misread(cli, age):
    assert "--older-than" in cli("prune", f"--older-than={age}", "--yes", code=2)


def test_a_source_that_is_no_store_is_one_line(cli, tmp_path):
    assert "neither a folder" in cli("copy", tmp_path, code=1)
    assert "There is no store at" in cli("copy", f"sqlite:///{tmp_path}/typo.db", code=1)
    assert list(tmp_path.iterdir()) == []


def test_an_empty_url_is_refused_and_a_source_is_only_read(cli, filled, store_url, postgres_url):
    assert "URL is empty" in cli("copy", store_url, "", code=1)
    cli("copy", store_url, postgres_url)
    read_only = f"{postgres_url}?options=-cdefault_transaction_read_only%3Don"
    assert "3 there already" in cli("copy", read_only, store_url)
    for version, cause in (("0002", "older release"), ("9999", "newer release")):
        query(store_url, f"UPDATE subagents_schema SET version_num = '{version}'")
        assert cause in cli("copy", store_url, postgres_url, code=1)
        assert query(store_url, "SELECT * FROM subagents_schema") == [(version,)]
