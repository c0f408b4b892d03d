"""Notes that an agent keeps about one owner, across conversations."""

import os
import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any, Protocol

import orjson
from pydantic import AwareDatetime, BaseModel, ConfigDict

from .._store_timeout import in_time
from .._stores import HasTables, tables_of
from ..records import mask_secrets, well_formed
from ..runtime import new_id
from ._notes_file import NotesFile

MAX_NOTES = 100  # for one owner and agent
MAX_NOTE_CHARS = 2_000
MAX_RECALLED = 10
MAX_SERVICE_CHARS = 100
MAX_CREDENTIAL_BYTES = 100_000

Stored = list[dict[str, Any]]


class MemoryStore(Protocol):
    async def get_notes(self, owner: str) -> dict[str, Stored]:
        """The owner's notes, as JSON values, by agent."""

    async def change_notes(
        self, owner: str, agent: str, change: Callable[[Stored], Stored]
    ) -> None:
        """Replace an agent's notes with what `change` makes of them, in one transaction."""

    async def get_credentials(self, owner: str, service: str) -> dict[str, Any] | None: ...

    async def set_credentials(
        self, owner: str, service: str, data: dict[str, Any] | None
    ) -> None: ...


class Note(BaseModel):
    """One thing that an agent remembers.

    Attributes:
        importance: From 1 to 5.
        uses: How often the agent has recalled it.
    """

    # Fields from a later release are carried along.
    model_config = ConfigDict(frozen=True, extra="allow")

    id: str
    agent: str
    text: str
    importance: int = 3
    uses: int = 0
    written_at: AwareDatetime


class Memory:
    """One owner's notes. Agents with `remembers=True` each keep their own in it.

    Args:
        store: What `open_store` returned, or for a script the path of a JSON file.
        owner: Whose notes these are, or a function that says.

    Example:
        >>> LeadAgent(client, remembers=True, memory=Memory(open_store(url), owner="me"))
    """

    def __init__(
        self, store: HasTables | str | os.PathLike[str], owner: str | Callable[[], str]
    ) -> None:
        if isinstance(store, str | os.PathLike):
            if "://" in str(store):
                raise TypeError("Give Memory the path of a JSON file, or open_store(url).")
            self._store: MemoryStore = NotesFile(store)
        elif isinstance(store, HasTables):
            self._store = tables_of(store)
        else:
            raise TypeError(f"{type(store).__name__} cannot keep notes. Use open_store().")
        self._read_owner = owner
        if not callable(owner):
            self._owner()

    async def notes(self, agent: str | None = None) -> list[Note]:
        """The notes, oldest first. Looking does not count as a use.

        Args:
            agent: Whose notes. By default, every agent's.

        Example:
            >>> [note.text for note in await memory.notes("poet")]
        """
        stored = await in_time(self._store.get_notes(self._owner()))
        found = (note for name in stored if agent in (None, name) for note in stored[name])
        return sorted(filter(None, map(_readable, found)), key=lambda note: note.written_at)

    async def remember(self, agent: str, text: str, importance: int = 3) -> Note:
        """Add a note, with its secrets masked.

        A repeat of a note renews it. When an agent has too many, the least important of its
        earlier ones goes, and among those the least used.

        Args:
            agent: Whose note it is.
            text: Up to 2,000 characters.
            importance: From 1 to 5.

        Example:
            >>> await memory.remember("poet", "They dislike rhyme.", importance=4)
        """
        if not isinstance(text, str) or not 0 < len(text.strip()) <= MAX_NOTE_CHARS:
            raise ValueError(f"A note must be text of 1 to {MAX_NOTE_CHARS:,} characters.")
        if importance not in range(1, 6):
            raise ValueError(f"importance must be from 1 to 5, not {importance!r}.")
        text = mask_secrets(well_formed(text.strip()))
        now = datetime.now(UTC)
        new = Note(id=new_id(), agent=agent, text=text, importance=importance, written_at=now)

        def add(notes: list[Note]) -> list[Note]:
            nonlocal new
            same = next((note for note in notes if _plain(note.text) == _plain(text)), None)
            if same:
                notes.remove(same)
                renewed = {"importance": max(importance, same.importance), "written_at": now}
                new = same.model_copy(update=renewed)
            notes.sort(key=lambda note: (note.importance, note.uses, note.written_at), reverse=True)
            return [*notes[: MAX_NOTES - 1], new]

        await self._change(agent, add)
        return new

    async def forget(self, agent: str, note_id: str | None = None) -> int:
        """Delete one of an agent's notes, or all. Returns how many went.

        Args:
            agent: Whose notes they are.
            note_id: The one to delete. By default, all.

        Example:
            >>> await memory.forget("poet", note.id)
        """
        gone = 0

        def remove(notes: list[Note]) -> list[Note]:
            nonlocal gone
            kept = [note for note in notes if note_id not in (None, note.id)]
            gone = len(notes) - len(kept)
            return kept

        await self._change(agent, remove, carry=note_id is not None)
        return gone

    async def set_credentials(self, service: str, credentials: Mapping[str, Any] | None) -> None:
        """Keep the owner's sign-in to an outside service, for `current_agent().credentials`.

        No model, record or page is given it. It needs `open_store`, which encrypts it.

        Args:
            service: Your name for the service, of up to 100 characters.
            credentials: JSON values, of up to 100,000 bytes. None deletes the sign-in.

        Example:
            >>> await memory.set_credentials("calendar", {"token": token})
        """
        _check_service(service)
        data = None if credentials is None else _as_json(credentials)
        await in_time(self._store.set_credentials(self._owner(), service, data))

    async def _recall(self, agent: str, query: str, *, count: bool) -> list[Note]:
        """The notes that share most words with `query`, and then the most important."""
        words = _words(query)
        notes = await self.notes(agent)
        notes.sort(
            key=lambda n: (len(words & _words(n.text)), n.importance, n.written_at), reverse=True
        )
        found = notes[:MAX_RECALLED]
        used = {note.id for note in found if not words or words & _words(note.text)}
        if count and used:
            await self._change(
                agent,
                lambda now: [n.model_copy(update={"uses": n.uses + (n.id in used)}) for n in now],
            )
        return found

    async def _change(
        self, agent: str, change: Callable[[list[Note]], list[Note]], *, carry: bool = True
    ) -> None:
        def on_stored(stored: Stored) -> Stored:
            damaged = [note for note in stored if carry and not _readable(note)]
            notes = change(list(filter(None, map(_readable, stored))))
            return [*damaged, *(note.model_dump(mode="json") for note in notes)]

        await in_time(self._store.change_notes(self._owner(), agent, on_stored))

    async def _credentials(self, service: str) -> dict[str, Any] | None:
        return await in_time(self._store.get_credentials(self._owner(), service))

    def _owner(self) -> str:
        owner = self._read_owner() if callable(self._read_owner) else self._read_owner
        if not isinstance(owner, str) or not owner:
            raise ValueError(f"owner must be a name, not {owner!r}.")
        return owner


async def recall_notes(memory: Memory, agent: str, query: str, *, count: bool) -> list[Note]:
    return await memory._recall(agent, query, count=count)  # noqa: SLF001


async def credentials_in(memory: Memory, service: str) -> dict[str, Any] | None:
    _check_service(service)
    return await memory._credentials(service)  # noqa: SLF001


def _check_service(service: object) -> None:
    is_name = isinstance(service, str) and service.isprintable()
    if not is_name or not 0 < len(str(service)) <= MAX_SERVICE_CHARS:
        raise ValueError(f"service must be a name of 1 to {MAX_SERVICE_CHARS} characters.")


def _as_json(credentials: object) -> dict[str, Any]:
    if not isinstance(credentials, Mapping):
        raise TypeError(f"credentials must be a mapping, not {type(credentials).__name__}.")
    try:
        data = orjson.dumps(dict(credentials))
    except TypeError as error:
        raise TypeError(f"credentials must hold only JSON values: {error}") from None
    if len(data) > MAX_CREDENTIAL_BYTES:
        raise ValueError(f"credentials may take at most {MAX_CREDENTIAL_BYTES:,} bytes as JSON.")
    return dict(orjson.loads(data))


def _readable(stored: object) -> Note | None:
    try:
        return Note.model_validate(stored)
    except ValueError:
        return None


def _plain(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".")


def _words(text: str) -> set[str]:
    """Cut short, so that "allergy" finds "allergic"."""
    return {word[:5] for word in re.findall(r"\w+", text.casefold())}
