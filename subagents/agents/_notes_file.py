"""Notes in one JSON file, for scripts that have no store."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from filelock import FileLock

from .._decoding import file_text
from .._errors import Refusal
from .._threads import in_thread

VERSION = 1
MAX_FILE_BYTES = 64 * 1024**2
LOCK_SECONDS = 5

Stored = list[dict[str, Any]]
Owners = dict[str, dict[str, Stored]]


class NotesFile:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path).expanduser().resolve()

    async def get_notes(self, owner: str) -> dict[str, Stored]:
        return (await in_thread(self._read)).get(owner, {})

    async def change_notes(
        self, owner: str, agent: str, change: Callable[[Stored], Stored]
    ) -> None:
        def work() -> None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{self._path}.lock", timeout=LOCK_SECONDS):
                owners = self._read()
                agents = owners.setdefault(owner, {})
                agents[agent] = change(agents.get(agent, []))
                self._write(owners)

        await in_thread(work)

    async def get_credentials(self, owner: str, service: str) -> None:
        return None

    async def set_credentials(self, owner: str, service: str, data: object) -> None:
        raise TypeError("A notes file cannot keep sign-ins. Give Memory open_store(url).")

    def _read(self) -> Owners:
        try:
            with self._path.open("rb") as file:
                text = file_text(file.read(MAX_FILE_BYTES))
        except FileNotFoundError:
            return {}
        if text is not None and not text.strip():
            return {}
        try:
            found = json.loads(text or "")
            owners: Owners = found["owners"]
            lists = all(type(n) is list for agents in owners.values() for n in agents.values())
            if found["version"] == VERSION and lists:
                return owners
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            pass
        raise Refusal(
            f"{self._path} is damaged, too large or from a newer release. It was left as is."
        )

    def _write(self, owners: Owners) -> None:
        """Beside it first, so that a crash leaves the old file whole."""
        new = self._path.with_name(f"{self._path.name}.new")
        with open(new, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            json.dump({"version": VERSION, "owners": owners}, file, indent=1)
            file.flush()
            os.fsync(file.fileno())
        new.replace(self._path)
