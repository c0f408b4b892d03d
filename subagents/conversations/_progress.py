"""What is stored of a background job while it lasts. Its records have passed the save policy."""

from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel

from ..records import DelegationRecord, Entry, Message, Outcome, Settled, Thinking, ToolCall
from ..runtime import bounded, has_whole_transcript, is_unfinished

MAX_RESTARTS = 20  # with no step taken in between

RESUMED = "Its process ended here, and another took up the work."
NOT_RESUMABLE = "Its process ended, and this kind of agent cannot go on from its record."
NOT_WHOLE = "Its process ended, and its transcript was not kept whole, so it could not go on."


class Asking(BaseModel):
    """A call that waits for a person."""

    delegation_id: str
    place: int  # in that transcript
    error: str | None = None  # in the last decision on it

    @property
    def key(self) -> str:
        return f"{self.delegation_id}:{self.place}"


class Progress(BaseModel):
    format: Literal[1] = 1
    scope: dict[str, Any]
    max_bytes: int
    needs_session: bool  # It acts with the rights of its owner's session.
    records: list[DelegationRecord]  # Its own is the first.
    is_as_asked: bool = True  # whether that has the whole order, with nothing masked or attached
    asking: list[Asking] = []
    steering: dict[str, list[str]] = {}  # not yet delivered, by delegation
    unresumable: list[str] = []  # the delegations that cannot go on from their records
    seconds: float = 0  # at work, which a wait at rest is not
    restarts: int = 0
    is_at_rest: bool = True  # Otherwise the last stretch was cut off.

    def call_of(self, asking: Asking) -> tuple[str, ToolCall] | None:
        """With its agent's name."""
        for record in self.records:
            if record.delegation_id == asking.delegation_id:
                entry = next(iter(record.transcript[asking.place :]), None)
                return (record.agent, entry) if isinstance(entry, ToolCall) else None
        return None

    def can_rest(self) -> bool:
        """Whether all of it waits for people, and could go on from these records."""
        running = {r.delegation_id: r for r in self.records if not r.outcome.settled}
        asked = {(asking.delegation_id, asking.place) for asking in self.asking}

        def only_waits(record: DelegationRecord) -> bool:
            waits = [
                (record.delegation_id, place) in asked or entry.delegation_id in running
                for place, entry in enumerate(record.transcript)
                if isinstance(entry, ToolCall) and is_unfinished(entry)
            ]
            can_go_on = (
                has_whole_transcript(record) and record.delegation_id not in self.unresumable
            )
            return can_go_on and bool(waits) and all(waits)

        return bool(asked) and all(map(only_waits, running.values()))

    def to_go_on_from(self) -> list[DelegationRecord]:
        """The records for a new stretch. Those that cannot go on have ended, and say why."""
        records: dict[str, DelegationRecord] = {}
        for record in self.records:  # A parent comes before its children.
            parent = records.get(record.parent_id or "")
            if record.delegation_id in self.unresumable or (parent and parent.outcome.settled):
                record = ended(record, "interrupted", NOT_RESUMABLE)
            elif not (has_whole_transcript(record) or record.retention.reason == "unfinished"):
                record = ended(record, "interrupted", NOT_WHOLE)
            elif not (record.outcome.settled or self.is_at_rest) and record.transcript:
                record = _cut_back(record)
            records[record.delegation_id] = record
        return list(records.values())


def ended(record: DelegationRecord, status: Settled, cause: str | None) -> DelegationRecord:
    if record.outcome.settled:
        return record
    said = [e.text for e in record.transcript if isinstance(e, Message) and e.role == "assistant"]
    outcome = Outcome(status=status, answer=bounded("\n\n".join(said)) or None, error=cause)
    return record.model_copy(update={"outcome": outcome, "ended_at": datetime.now(UTC)})


def _cut_back(record: DelegationRecord) -> DelegationRecord:
    """Without the turn that its model was still writing, which it will write again."""
    entries = list(record.transcript)
    while isinstance(entries[-1], Thinking) or _is_said(entries[-1]):
        entries.pop()
    notice = Message(role="user", text=RESUMED, notice=True)
    if entries[-1] != notice:
        entries.append(notice)
    return record.model_copy(update={"transcript": tuple(entries)})


def _is_said(entry: Entry) -> bool:
    return isinstance(entry, Message) and entry.role == "assistant"
