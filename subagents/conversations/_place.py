"""Where one owner's conversations are kept, and how."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from chatlas import Turn
from shinychat.types import (
    ConversationMeta,
    ConversationPartition,
    ConversationRecord,
    ConversationStore,
)

from ._job_table import job_table_of
from ._revisions import revisions_of

BROWSER = "browser:"  # starts the name of an owner who is not signed in

Mark = Literal["running", "waiting", "unseen"]

# A copy of a record that also holds those of the turns that it lacks.
WithTurns = Callable[[ConversationRecord, Sequence[Turn]], ConversationRecord]


@dataclass(frozen=True)
class Place:
    store: ConversationStore
    partition: ConversationPartition  # It names the chat and the owner.

    async def latest(self, count: int, words: str = "") -> list[ConversationMeta]:
        """By last activity, of those whose title holds `words`."""
        found = await revisions_of(self.store).latest(self.partition, words, count)
        return sorted(found, key=lambda meta: meta.updated_at, reverse=True)

    async def total_size(self) -> int:
        return await revisions_of(self.store).total_size(self.partition)

    async def marks(self) -> dict[str, Mark]:
        """What the sidebar says of conversations, by id. It may name other owners' too."""
        revisions = revisions_of(self.store)
        marks: dict[str, Mark] = dict.fromkeys(await revisions.get_unseen(self.partition), "unseen")
        leases = [lease.partition(" ") for lease in await revisions.get_leases()]
        marks |= {key: "running" for key, _, holder in leases if holder}
        jobs = job_table_of(self.store)
        states = await jobs.states(self.partition) if jobs else []
        marks |= {key: "running" for key, _ in states}
        marks |= {key: "waiting" for key, _, holder in leases if holder == WAITING}
        marks |= {key: "waiting" for key, state in states if state in ("asking", "parked")}
        return marks


# A reply's lease is its conversation's id and its holder. This stands in for the holder too,
# while a call waits for approval.
WAITING = "waiting"


def is_only_a_browser(owner: str) -> bool:
    return owner.startswith(BROWSER)


def as_it_is(record: ConversationRecord, turns: Sequence[Turn]) -> ConversationRecord:
    """For a conversation in which no reply is made."""
    return record
