"""Notes that an agent keeps about one owner, across conversations."""

import os
from collections.abc import Callable, Collection, Container, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple, Protocol

import orjson
from pydantic import AwareDatetime, BaseModel, ConfigDict

from .._store_timeout import in_time
from .._stores import HasTables, tables_of
from .._threads import in_thread
from ..records import mask_secrets, well_formed
from ..runtime import new_id
from ._notes_file import NotesFile

MAX_NOTES = 100  # for one owner and agent, by default
MOST_NOTES = 10_000
MAX_NOTE_CHARS = 2_000
MAX_SERVICE_CHARS = 100
MAX_CREDENTIAL_BYTES = 100_000

CUES = "cues"  # a note's extra field: more words by which to find it
# No agent has such a name, and what is kept under it is not a note.
_CHOICES = " choices"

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


class Kept(NamedTuple):
    notes: list[Note]  # oldest first
    is_automatic: bool  # False if the owner has turned off what `remembers="auto"` does


class Revision(NamedTuple):
    added: list[Note]
    removed: list[Note]  # A note that was renewed is in both, as it is and as it was.


class Memory:
    """One owner's notes. Agents with `remembers=True` each keep their own in it.

    Args:
        store: What `open_store` returned, or for a script the path of a JSON file.
        owner: Whose notes these are, or a function that says.
        max_notes: How many each agent may keep, up to 10,000.

    Example:
        >>> LeadAgent(client, remembers=True, memory=Memory(open_store(url), owner="me"))
    """

    def __init__(
        self,
        store: HasTables | str | os.PathLike[str],
        owner: str | Callable[[], str],
        *,
        max_notes: int = MAX_NOTES,
    ) -> None:
        if type(max_notes) is not int or not 0 < max_notes <= MOST_NOTES:
            raise ValueError(f"max_notes must be from 1 to {MOST_NOTES:,}, not {max_notes!r}.")
        self._max_notes = max_notes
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
        return (await self._read(agent)).notes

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
        revision = await self._revise(agent, [new_note(agent, text, importance)], ())
        return revision.added[0]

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

    async def _read(self, agent: str | None) -> Kept:
        stored = await in_time(self._store.get_notes(self._owner()))

        def read() -> list[Note]:
            found = (note for name in stored if agent in (None, name) for note in stored[name])
            return sorted(filter(None, map(_readable, found)), key=lambda note: note.written_at)

        return Kept(await in_thread(read), {"automatic": False} not in stored.get(_CHOICES, ()))

    async def _revise(self, agent: str, new: Sequence[Note], outdated: Container[str]) -> Revision:
        """Add some notes and delete others, in one step."""
        revision = Revision([], [])

        def revise(before: list[Note]) -> list[Note]:
            nonlocal revision
            by_text = {_plain(note.text): note for note in before if note.id not in outdated}
            added = {_plain(n.text): _renewing(by_text.get(_plain(n.text)), n) for n in new}
            others = [note for text, note in by_text.items() if text not in added]
            others.sort(key=lambda n: (n.importance, n.uses, n.written_at), reverse=True)
            # A lower limit than before stops the notes from growing, and deletes no more than that.
            room = max(self._max_notes, len(before)) - len(added)
            others = others[: max(room, 0)]
            kept = {note.id for note in others}
            revision = Revision([*added.values()], [n for n in before if n.id not in kept])
            return [*others, *added.values()]

        await self._change(agent, revise)
        return revision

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


async def read_notes(memory: Memory, agent: str) -> Kept:
    return await memory._read(agent)  # noqa: SLF001


async def revise_notes(
    memory: Memory, agent: str, new: Sequence[Note], outdated: Container[str]
) -> Revision:
    return await memory._revise(agent, new, outdated)  # noqa: SLF001


async def undo(memory: Memory, agent: str, revision: Revision) -> None:
    touched = {note.id for note in (*revision.added, *revision.removed)}
    await memory._change(  # noqa: SLF001
        agent, lambda now: [*(note for note in now if note.id not in touched), *revision.removed]
    )


async def count_uses(memory: Memory, agent: str, used: Collection[str]) -> None:
    def counted(note: Note) -> Note:
        return note.model_copy(update={"uses": note.uses + 1}) if note.id in used else note

    if used:
        await memory._change(agent, lambda now: list(map(counted, now)))  # noqa: SLF001


async def is_automatic(memory: Memory) -> bool:
    return (await read_notes(memory, _CHOICES)).is_automatic


async def set_automatic(memory: Memory, is_on: bool) -> None:
    choices: Stored = [] if is_on else [{"automatic": False}]
    await in_time(memory._store.change_notes(memory._owner(), _CHOICES, lambda _: choices))  # noqa: SLF001


def new_note(agent: str, text: str, importance: int, cues: str | None = None) -> Note:
    if not isinstance(text, str) or not 0 < len(text.strip()) <= MAX_NOTE_CHARS:
        raise ValueError(f"A note must be text of 1 to {MAX_NOTE_CHARS:,} characters.")
    if importance not in range(1, 6):
        raise ValueError(f"importance must be from 1 to 5, not {importance!r}.")
    text, now = mask_secrets(well_formed(text.strip())), datetime.now(UTC)
    more: dict[str, Any] = {CUES: mask_secrets(well_formed(cues))} if cues else {}
    return Note(id=new_id(), agent=agent, text=text, importance=importance, written_at=now, **more)


def _renewing(same: Note | None, new: Note) -> Note:
    if same is None:
        return new
    renewed = {"importance": max(new.importance, same.importance), "written_at": new.written_at}
    return same.model_copy(update=renewed)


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
