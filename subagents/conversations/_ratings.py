"""An owner's thumb and note on a reply or a delegation. They are kept beside the record."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import NamedTuple, Protocol

from shinychat.types import ConversationPartition

from .._errors import Refusal
from .._stores import HasTables, tables_of
from ..records import well_formed
from ._place import Place

MAX_NOTE_CHARS = 2_000


class Rating(NamedTuple):
    thumb: str  # "up" or "down"
    note: str


class FeedbackTable(Protocol):
    async def set(
        self,
        partition: ConversationPartition,
        conv_id: str,
        item: str,
        fields: Mapping[str, str] | None,
    ) -> bool: ...

    async def of(
        self, partition: ConversationPartition, conv_id: str
    ) -> list[tuple[str, str, str]]: ...


def _table_of(place: Place) -> FeedbackTable | None:
    return tables_of(place.store).feedback if isinstance(place.store, HasTables) else None


async def ratings_in(place: Place, conversation_id: str) -> dict[str, Rating]:
    """By a delegation's id, or by the key of the question that a reply answers."""
    table = _table_of(place)
    rows = await table.of(place.partition, conversation_id) if table else []
    return {item: Rating(thumb, note) for item, thumb, note in rows}


async def rate(
    place: Place, conversation_id: str, item: str, rating: Rating | None, agent: str, model: str
) -> None:
    """None takes it back. It is counted under `agent` and `model`."""
    fields = None
    if rating:
        if rating.thumb not in ("up", "down"):
            raise Refusal("A thumb is up or down.")
        if len(rating.note) > MAX_NOTE_CHARS:
            raise Refusal(f"A note may have at most {MAX_NOTE_CHARS:,} characters.")
        fields = {"thumb": rating.thumb, "note": well_formed(rating.note.strip())}
        fields |= {"day": f"{datetime.now(UTC):%F}", "agent": agent, "model": model}
    table = _table_of(place)
    if not (table and await table.set(place.partition, conversation_id, item, fields)):
        raise Refusal("The conversation is not in the store.")
