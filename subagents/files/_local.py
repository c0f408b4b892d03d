"""This process's copies of one conversation's files, by hash. Whatever reads or writes blocks.

A workspace may hold a hard link to one, which a tool can change in place. So each is checked
before it is trusted.
"""

import atexit
import functools
import hashlib
import os
import secrets
import shutil
import tempfile
import threading
import time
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
BACKDATE_SECONDS = 10

_PREFIX = "shiny-subagents-files-"

Signature = tuple[int, int, int]

_making = threading.RLock()


class LocalFiles:
    def __init__(self) -> None:
        # For tools: the hash of a file as it was made, by that of its masked form.
        self.originals: dict[str, str] = {}
        self._root: Path | None = None
        self._signatures: dict[str, Signature] = {}

    @property
    def size(self) -> int:
        return sum(size for _, _, size in list(self._signatures.values()))

    def folder(self, name: str) -> Path:
        with _making:
            if self._root is None:
                self._root = _folder_of_process() / secrets.token_hex(8)
                weakref.finalize(self, shutil.rmtree, self._root, ignore_errors=True)
        folder = self._root / name
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def path_of(self, sha256: str | None) -> Path | None:
        if sha256 not in self._signatures or self._root is None:
            return None
        path = self._root / "copies" / sha256
        return path if signature_of(path) == self._signatures.get(sha256) else None

    def has_inode(self, signature: Signature) -> bool:
        return any(inode == signature[0] for inode, _, _ in list(self._signatures.values()))

    def add(self, path: Path) -> tuple[str, int]:
        """Link to a file of ours. Returns its hash and its size."""
        size = path.stat().st_size
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        with _making:
            if self.path_of(sha256) is None:
                if self.size + size > MAX_LOCAL_BYTES:
                    limit = size_in_words(MAX_LOCAL_BYTES)
                    raise Refusal(f"This conversation has {limit} of files in use already.")
                backdate(path)
                copy = self.folder("copies") / sha256
                copy.unlink(missing_ok=True)
                copy.hardlink_to(path)
                self._signatures[sha256] = signature_of(copy) or (0, 0, 0)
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
        if self._signatures.pop(sha256, None):
            (self.folder("copies") / sha256).unlink(missing_ok=True)

    def clear(self) -> None:
        self._signatures = {}
        if self._root:
            shutil.rmtree(self._root, ignore_errors=True)


def backdate(path: Path) -> None:
    """So that even a write in the same instant changes its signature."""
    os.utime(path, (time.time() - BACKDATE_SECONDS,) * 2)


def signature_of(path: Path) -> Signature | None:
    try:
        status = path.lstat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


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
