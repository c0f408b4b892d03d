"""The folder in which one agent's tools find the conversation's files, and leave new ones.

Each agent has its own, so that what appears there is known to be its work. Small files are
copied into it. Large ones are hard links, which cost nothing, but which agents then share.
"""

import os
import secrets
import shutil
import stat
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .._errors import Refusal
from ..files import MAX_FILE_BYTES, Signature, backdate, media_type_of, signature_of, too_large
from ..records import File, well_formed
from ._tree_files import TreeFiles, is_plain_path

MAX_NEW_FILES = 100  # from one call
MAX_ENTRIES = 10_000
MAX_COPIED_BYTES = 1_000_000  # of one file
MAX_COPIED_AT_ONCE = 20_000_000  # An async tool waits for that on the event loop.


class Workspace:
    def __init__(self, files: TreeFiles) -> None:
        self.users: set[int] = set()  # the calls under way that have asked for it
        self._files = files
        self._name = f"work-{secrets.token_hex(8)}"
        self._known: dict[str, Signature | None] = {}  # as we left or last saw each
        self._hashes: dict[str, str] = {}
        self._lock = threading.Lock()

    def open(self) -> Path:
        folder, room = self._files.local.folder(self._name), MAX_COPIED_AT_ONCE
        with self._lock:
            for name, file in reversed(list(self._files.by_name.items())):
                source = self._files.path_of(file)
                if source and self._is_out_of_date(folder, name, source):
                    size = file.size or 0
                    copies = size <= min(room, MAX_COPIED_BYTES)
                    room -= size * copies
                    with suppress(OSError):  # A tool has put a folder or a file in the way.
                        self._place(folder, name, source, copies=copies)
        return folder

    def holds_a_way_out(self, path: Path) -> bool:
        """Whether `path` is in here only by its spelling."""
        folder = self._files.local.folder(self._name)
        return path.is_relative_to(folder) and not path.resolve().is_relative_to(folder)

    def collect(self) -> tuple[list[File], list[str]]:
        """What tools have written since the last look, and why any of it is left out. It blocks."""
        folder = self._files.local.folder(self._name)
        found: list[File] = []
        problems: list[str] = []
        with self._lock:
            for path in _visible_in(folder):
                name, signature = path.relative_to(folder).as_posix(), signature_of(path)
                if signature is None or signature == self._known.get(name):
                    continue
                if len(found) == MAX_NEW_FILES:
                    problems.append(f"Only {MAX_NEW_FILES} new files are kept from one call.")
                    break
                try:
                    found += self._taken(path, name, signature)
                except (Refusal, OSError) as fault:
                    reason = fault.strerror if isinstance(fault, OSError) else fault
                    problems.append(f"{well_formed(name)} was not kept. {reason}")
                self._known[name] = signature_of(path)
        return found, problems

    def _is_out_of_date(self, folder: Path, name: str, source: Path) -> bool:
        signature = signature_of(folder / name)
        is_being_written = signature != self._known.get(name)
        return signature is None or not (is_being_written or self._hashes.get(name) == source.name)

    def _place(self, folder: Path, name: str, source: Path, *, copies: bool) -> None:
        path = folder / name
        if path.parent.resolve().is_relative_to(folder):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            (shutil.copy2 if copies else os.link)(source, path)
            self._known[name], self._hashes[name] = signature_of(path), source.name

    def _taken(self, path: Path, name: str, signature: Signature) -> list[File]:
        local, status = self._files.local, path.lstat()
        is_linked_outside = status.st_nlink > 1 and not local.has_inode(signature)
        if not stat.S_ISREG(status.st_mode) or (is_linked_outside and name not in self._known):
            raise Refusal("It is a link, or not a plain file.")
        if not is_plain_path(name):
            raise Refusal("Its name is too long, or has a character that some systems refuse.")
        if status.st_size > MAX_FILE_BYTES:
            raise too_large("It")
        had = self._files.by_name.get(name)
        copy = had and self._files.path_of(had)
        if copy and signature_of(copy) == signature:  # Another agent changed it in place.
            return []
        is_small = status.st_size <= MAX_COPIED_BYTES
        sha256, size = local.add_bytes(path.read_bytes()) if is_small else local.add(path)
        if path.stat().st_nlink == 1:
            backdate(path)
        self._hashes[name] = sha256
        return [File(name=name, media_type=media_type_of(name), size=size, sha256=sha256)]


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
