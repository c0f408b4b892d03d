"""What we keep in a conversation's `values` beside the records, since no turn can hold it."""

from contextlib import suppress
from datetime import UTC, datetime

from pydantic import TypeAdapter, ValidationError
from shinychat.types import ConversationRecord

from ..records import Usage

TITLE_USAGE_KEY = "subagents_title_usage"
TIMES_KEY = "subagents_times"

_Times = TypeAdapter(dict[str, datetime])


class OwnValues:
    """shinychat makes `values` anew for each save, so they are put back each time."""

    def __init__(self, stored: ConversationRecord | None = None) -> None:
        self.title_usage = title_usage_in(stored) if stored else Usage()
        self._times = _times_in(stored) if stored else {}
        self._known = set(stored.nodes if stored else ())  # An older release's have no times.

    def put_in(self, record: ConversationRecord) -> None:
        new = [name for name in record.nodes if name not in self._known]
        self._times |= dict.fromkeys(new, datetime.now(UTC).replace(microsecond=0))
        self._known.update(new)
        if self._times:
            record.values[TIMES_KEY] = _Times.dump_python(self._times, mode="json")
        if self.title_usage.requests:
            record.values[TITLE_USAGE_KEY] = self.title_usage.model_dump()


def title_usage_in(record: ConversationRecord) -> Usage:
    with suppress(ValidationError):  # Most conversations have none.
        return Usage.model_validate(record.values.get(TITLE_USAGE_KEY))
    return Usage()


def turn_times(record: ConversationRecord) -> list[datetime | None]:
    """For each turn of the open branch, when it was asked or its reply ended."""
    times = _times_in(record)
    return [times.get(name) for name in record.path_node_ids() for _ in record.nodes[name].turns]


def _times_in(record: ConversationRecord) -> dict[str, datetime]:
    with suppress(ValidationError):
        return _Times.validate_python(record.values.get(TIMES_KEY))
    return {}
