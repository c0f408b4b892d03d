"""The folder in which one agent's tools find the conversation's files, and leave new ones.

Each agent has its own copies. So what appears there is known to be its work, and nothing that it
does to a file reaches another agent's, or a record's.
"""

import os
import secrets
import shutil
import stat
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from .._errors import Refusal
from ..files import Artifact
from ..records import File, well_formed
from ._tree_files import TreeFiles, is_plain_path

MAX_NEW_FILES = 100  # from one call
MAX_ENTRIES = 10_000
BACKDATE_SECONDS = 10

Signature = tuple[int, int, int]


class Workspace:
    """Its methods block."""

    def __init__(self, files: Callable[[], TreeFiles]) -> None:
        self.users: set[int] = set()  # the calls under way that have asked for it
        self.missing: list[str] = []  # the files that could not be put in it when it was opened
        self._files = files
        self._folder: Path | None = None
        self._known: dict[str, Signature | None] = {}  # as we left or last saw each
        self._hashes: dict[str, str | None] = {}
        self._lock = threading.Lock()

    def open(self) -> Path:
        files = self._files()
        with self._lock:
            self._folder = self._folder or files.local.folder(f"work-{secrets.token_hex(8)}")
            self.missing = []
            for name, file in list(files.by_name.items()):
                try:
                    self._put_out(self._folder, name, files.path_of(file))
                except OSError:
                    self.missing.append(name)
            return self._folder

    def close(self) -> None:
        if self._folder:
            options = {"ignore_errors": True}
            threading.Thread(target=shutil.rmtree, args=[self._folder], kwargs=options).start()

    def holds_a_way_out(self, path: Path) -> bool:
        """Whether `path` is in here only by its spelling."""
        folder = self._folder
        return bool(folder and path.is_relative_to(folder) and not _is_inside(path, folder))

    def collect(self) -> tuple[list[File], list[str]]:
        """What tools have written since the last look, and why any of it is left out."""
        assert self._folder
        found: list[File] = []
        problems: list[str] = []
        with self._lock:
            for path in _visible_in(self._folder):
                name = path.relative_to(self._folder).as_posix()
                if _signature_of(path) == self._known.get(name):
                    continue
                if len(found) == MAX_NEW_FILES:
                    problems.append(f"Only {MAX_NEW_FILES} new files are kept from one call.")
                    break
                try:
                    found.append(self._taken(path, name))
                except (Refusal, OSError) as fault:
                    problems.append(not_kept(well_formed(name), fault))
                    self._known[name] = _signature_of(path)
        return found, problems

    def _put_out(self, folder: Path, name: str, source: Path | None) -> None:
        path = folder / name
        signature = _signature_of(path)
        is_being_written = signature != self._known.get(name)
        is_latest = source is None or self._hashes.get(name) == source.name
        if signature and (is_being_written or is_latest):
            return
        if source is None or not _is_inside(path.parent, folder):
            raise FileNotFoundError
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        shutil.copyfile(source, path)
        self._note(path, name, source.name)

    def _taken(self, path: Path, name: str) -> File:
        status = path.lstat()
        if not stat.S_ISREG(status.st_mode) or status.st_nlink > 1:
            raise Refusal("It is a link, or not a plain file.")
        if not is_plain_path(name):
            raise Refusal("Its name is too long, or has a character that some systems refuse.")
        file = self._files().local.add_artifact(Artifact(name, path))
        self._note(path, name, file.sha256)
        return file.model_copy(update={"name": name})

    def _note(self, path: Path, name: str, sha256: str | None) -> None:
        # So that even a write in the same instant changes its signature.
        os.utime(path, (path.stat().st_mtime - BACKDATE_SECONDS,) * 2)
        self._known[name], self._hashes[name] = _signature_of(path), sha256


def not_kept(name: str, fault: Refusal | OSError) -> str:
    """An OSError's own text would name a path of the server."""
    return f"{name} was not kept. {fault.strerror if isinstance(fault, OSError) else fault}"


def _is_inside(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder)


def _signature_of(path: Path) -> Signature | None:
    try:
        status = path.lstat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


def _visible_in(folder: Path) -> Iterator[Path]:
    """Whatever starts with a dot is a tool's own scratch. No link is followed."""
    entries = 0
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__pycache__")))
        links = [name for name in folders if Path(parent, name).is_symlink()]
        yield from (Path(parent, name) for name in sorted(names + links) if name[0] != ".")
        entries += len(folders) + len(names)
        if entries > MAX_ENTRIES:
            return
