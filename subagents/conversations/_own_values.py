"""What we keep in a conversation's `values` beside the records, since no turn can hold it."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError
from shinychat.types import ConversationRecord

from ..records import Usage

TITLE_USAGE_KEY = "subagents_title_usage"
TIMES_KEY = "subagents_times"
ORIGINS_KEY = "subagents_origins"

_Origins = TypeAdapter(list[tuple[str, int]])
_Times = TypeAdapter(dict[str, datetime])


class TurnPlace(NamedTuple):
    node: str  # its key
    at: datetime | None  # when it was asked, or its reply ended


class OwnValues:
    """shinychat makes `values` anew for each save, so they are put back each time."""

    def __init__(self, stored: ConversationRecord | None = None) -> None:
        self.title_usage = title_usage_in(stored) if stored else Usage()
        self._times = _Times.dump_python(times_in(stored), mode="json") if stored else {}
        self._known = set(stored.nodes if stored else ())  # An older release's have no times.

    def put_in(self, record: ConversationRecord) -> None:
        new = [name for name in record.nodes if name not in self._known]
        self._times |= dict.fromkeys(new, _now())
        self._known.update(new)
        if self._times:
            record.values[TIMES_KEY] = dict(self._times)
        if self.title_usage.requests:
            record.values[TITLE_USAGE_KEY] = self.title_usage.model_dump()

    def time_unfinished(self, checkpoint: ConversationRecord) -> None:
        """Should it be the last save, its reply has ended now."""
        unfinished = checkpoint.nodes.keys() - self._known
        if unfinished:
            checkpoint.values[TIMES_KEY] = self._times | dict.fromkeys(unfinished, _now())


def _now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


def title_usage_in(record: ConversationRecord) -> Usage:
    with suppress(ValidationError):  # Most conversations have none.
        return Usage.model_validate(record.values.get(TITLE_USAGE_KEY))
    return Usage()


def node_key(name: str) -> str:
    """What a node is called both in a checkpoint, which adds a digest, and after it."""
    return "_".join(name.split("_")[:2])


def turn_places(record: ConversationRecord) -> list[TurnPlace]:
    """For each turn of the open branch."""
    times, names = times_in(record), record.path_node_ids()
    return [TurnPlace(node_key(n), times.get(n)) for n in names for _ in record.nodes[n].turns]


def origins_in(record: ConversationRecord) -> list[tuple[str, int]]:
    """What it is a copy of, the first original first, each with the first node not shared."""
    with suppress(ValidationError):
        return _Origins.validate_python(record.values.get(ORIGINS_KEY))
    return []


def origin_of(record: ConversationRecord, key: str | None) -> str:
    """The conversation in which a node was made. With no `key`, the first original."""
    digits = (key or "").removeprefix("n_")
    number = int(digits) if digits.isdecimal() else 0
    return next((origin for origin, end in origins_in(record) if number < end), record.id)


def times_in(record: ConversationRecord) -> dict[str, datetime]:
    with suppress(ValidationError):
        return _Times.validate_python(record.values.get(TIMES_KEY))
    return {}
