import stat
from contextlib import closing
from types import SimpleNamespace

import psutil
import pytest

from subagents._stores import tables_of
from subagents.storage import StoreError, open_store
from subagents.storage._open import open_database

from ..support.stores import MINE, conversation, query


@pytest.fixture
def store_url(sqlite_url):
    return sqlite_url


def mount(monkeypatch, *mounts):
    table = [SimpleNamespace(mountpoint=str(at), fstype=kind, opts="rw") for at, kind in mounts]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: table)


@pytest.mark.parametrize("disk", ["ext4", "nfs4"])
async def test_delete_leaves_no_trace_in_the_files(store_url, tmp_path, monkeypatch, disk):
    mount(monkeypatch, ("/", disk))
    with closing(open_store(store_url)) as store:
        await store.put(MINE, conversation(text="the-marker"))
        assert await tables_of(store).put_result(MINE, "c1", "hash", "the-marker" * 9_000)
        await store.delete(MINE, "c1")
        assert all(b"the-marker" not in path.read_bytes() for path in list(tmp_path.iterdir()))


def test_wal_is_used_only_on_a_disk_that_one_host_has(store_url, tmp_path, monkeypatch):
    def journal(**options):
        open_database(store_url, **options).close()
        return query(store_url, "PRAGMA journal_mode")[0][0]

    for kind in ("nfs", "nfs4", "cifs", "fuse.sshfs", "lustre", "unheard-of"):
        mount(monkeypatch, ("/", "ext4"), (f"{tmp_path}-beside", kind))
        assert journal() == "wal"
        mount(monkeypatch, ("/", "ext4"), (tmp_path, "xfs"), (tmp_path, kind))
        assert journal() == "delete"
    mount(monkeypatch, ("/", "ext4"))
    assert journal(create=False) == "delete"
    monkeypatch.setenv("RSTUDIO_PRODUCT", "CONNECT")
    assert journal() == "delete"


def test_any_path_will_do_and_the_file_is_private(tmp_path):
    path = tmp_path / "new folder" / "50% é?#.db"
    open_store(f"sqlite:///{path}").close()
    assert (path.stat().st_size > 0, stat.S_IMODE(path.stat().st_mode)) == (True, 0o600)


def test_what_cannot_be_a_store_is_refused_with_the_cause(tmp_path):
    (tmp_path / "notes").write_text("These are not a database. " * 50)
    for url, cause in {
        f"sqlite:///{tmp_path}/notes": "not a database",
        f"sqlite:///{tmp_path}/notes/a.db": "Cannot create",
        f"sqlite:///{tmp_path}": "unable to open",
        "mysql://app:hunter2@127.0.0.1/a": "or postgresql://",
        "chats.db": "sqlite:///path",
    }.items():
        with pytest.raises(StoreError, match=cause) as refusal:
            open_store(url)
        assert "hunter2" not in str(refusal.value)
