"""This process's copies of one conversation's files, by hash. Whatever reads or writes blocks."""

import atexit
import functools
import hashlib
import os
import secrets
import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from .._errors import Refusal
from ..records import File
from ._artifact import MAX_FILE_BYTES, Artifact, too_large
from ._kinds import size_in_words

MAX_LOCAL_BYTES = 2 * 10**9

_PREFIX = "shiny-subagents-files-"

_making = threading.RLock()


class LocalFiles:
    def __init__(self) -> None:
        # For tools: the hash of a file as it was made, by that of its masked form.
        self.originals: dict[str, str] = {}
        self.attached: dict[str, File] = {}  # by code, to a task
        self.chosen_names: set[str] = set()  # for files that came with none
        self._root: Path | None = None
        self._sizes: dict[str, int] = {}

    @property
    def size(self) -> int:
        return sum(list(self._sizes.values()))

    def folder(self, name: str) -> Path:
        with _making:
            if self._root is None:
                self._root = _folder_of_process() / secrets.token_hex(8)
                weakref.finalize(self, shutil.rmtree, self._root, ignore_errors=True)
        folder = self._root / name
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def path_of(self, sha256: str | None) -> Path | None:
        if self._root is None or sha256 is None or sha256 not in self._sizes:
            return None
        return self._root / "copies" / sha256

    def add(self, path: Path) -> tuple[str, int]:
        """Link to a file of ours, which nothing may change. Returns its hash and its size."""
        size = path.stat().st_size
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        with _making:
            if self.path_of(sha256) is None:
                if self.size + size > MAX_LOCAL_BYTES:
                    limit = size_in_words(MAX_LOCAL_BYTES)
                    raise Refusal(f"This conversation has {limit} of files in use already.")
                copy = self.folder("copies") / sha256
                copy.unlink(missing_ok=True)
                copy.hardlink_to(path)
                self._sizes[sha256] = size
        return sha256, size

    def add_bytes(self, data: bytes) -> tuple[str, int]:
        with self.scratch() as path:
            path.write_bytes(data)
            return self.add(path)

    def add_artifact(self, artifact: Artifact) -> File:
        data = artifact.data
        if isinstance(data, Path) and not data.is_file():
            raise Refusal(f"The path that was given for {artifact.name} is not a file.")
        if (data.stat().st_size if isinstance(data, Path) else len(data)) > MAX_FILE_BYTES:
            raise too_large(artifact.name)
        with self.scratch() as path:
            if isinstance(data, Path):
                shutil.copyfile(data, path)
            else:
                path.write_bytes(data)
            sha256, size = self.add(path)
        return File(name=artifact.name, media_type=artifact.media_type, size=size, sha256=sha256)

    @contextmanager
    def scratch(self, suffix: str = "") -> Iterator[Path]:
        """A path to write to. What has not been added by the end is deleted."""
        path = self.folder("scratch") / f"{secrets.token_hex(8)}{suffix}"
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    def remove(self, sha256: str) -> None:
        if self._sizes.pop(sha256, None) is not None:
            (self.folder("copies") / sha256).unlink(missing_ok=True)

    def clear(self) -> None:
        self._sizes = {}
        if self._root:
            shutil.rmtree(self._root, ignore_errors=True)


@functools.cache
def _folder_of_process() -> Path:
    """Only its owner can read it. Its lock tells other processes that it is in use."""
    _sweep()
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
    lock = FileLock(folder / "lock", thread_local=False)
    lock.acquire()
    (folder / "locked").touch()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    atexit.register(lock.release)
    return folder


def _sweep() -> None:
    """Delete what killed processes have left."""
    for mark in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/locked"):
        folder = mark.parent
        with suppress(OSError):
            is_ours = not hasattr(os, "getuid") or folder.lstat().st_uid == os.getuid()
            if is_ours and not folder.is_symlink():
                with FileLock(folder / "lock", blocking=False):
                    shutil.rmtree(folder, ignore_errors=True)
