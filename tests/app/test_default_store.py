"""Where conversations go when no store is named."""

from types import SimpleNamespace

import psutil
import pytest
from shiny.bookmark import _global, set_global_restore_dir_fn, set_global_save_dir_fn
from starlette.testclient import TestClient

from subagents.app import create_app

from ..support.stores import query


@pytest.fixture(autouse=True)
def connect(monkeypatch, tmp_path):
    (tmp_path / "bundle").mkdir()
    monkeypatch.chdir(tmp_path / "bundle")
    monkeypatch.setenv("POSIT_PRODUCT", "CONNECT")
    for name in ("_default_bookmark_save_dir_fn", "_default_bookmark_restore_dir_fn"):
        monkeypatch.setattr(_global, name, None)


def visit(app):
    with TestClient(app) as browser:
        return browser.get("/").status_code


def stores_in(folder):
    return [path.relative_to(folder).parts[0] for path in folder.rglob("conversations.db")]


def test_elsewhere_it_is_in_the_users_data_folder(monkeypatch, tmp_path, caplog):
    monkeypatch.delenv("POSIT_PRODUCT")
    for name in ("HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    assert (visit(create_app()), stores_in(tmp_path), caplog.messages) == (200, ["home"], [])


def test_connects_data_folder_is_used_without_wal(monkeypatch, tmp_path, caplog):
    monkeypatch.setenv("CONNECT_CONTENT_DATA_DIR", str(tmp_path / "data"))
    assert (visit(create_app()), stores_in(tmp_path), caplog.messages) == (200, ["data"], [])
    (path,) = tmp_path.rglob("conversations.db")
    assert query(f"sqlite:///{path}", "PRAGMA journal_mode") == [("delete",)]


def test_bookmark_hooks_count_even_if_they_come_after_the_app_is_loaded(tmp_path, caplog):
    first, redeployed = create_app(), create_app()

    @set_global_save_dir_fn
    def save(name):
        (tmp_path / "bookmarks" / name).mkdir(parents=True)
        return tmp_path / "bookmarks" / name

    set_global_restore_dir_fn(lambda name: (tmp_path / "bookmarks" / name).resolve(strict=True))
    assert (visit(first), visit(redeployed)) == (200, 200)
    assert (stores_in(tmp_path), caplog.messages) == (["bookmarks"], [])


@pytest.mark.parametrize(
    ("product", "data", "disk", "risk"),
    [
        ("CONNECT", False, "ext4", "temporary"),
        ("CONNECT_CLOUD", True, "ext4", "temporary"),
        ("CONNECT", True, "nfs4", "share"),
    ],
)
def test_a_risky_disk_gets_a_warning(monkeypatch, tmp_path, caplog, product, data, disk, risk):
    monkeypatch.setenv("POSIT_PRODUCT", product)
    monkeypatch.setenv("CONNECT_CONTENT_DATA_DIR", str(tmp_path / "data") if data else "")
    root = SimpleNamespace(mountpoint="/", fstype=disk, opts="rw")
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: [root])
    assert visit(create_app()) == 200
    (warning,) = caplog.messages
    assert (risk in warning, "PostgreSQL" in warning) == (True, True)


def test_a_folder_that_cannot_be_used_is_a_503_until_it_can(tmp_path, caplog):
    (tmp_path / "bundle" / ".subagents").touch()
    app = create_app()
    assert (visit(app), "Cannot create the store" in caplog.text) == (503, True)
    (tmp_path / "bundle" / ".subagents").unlink()
    assert visit(app) == 200
