"""What is stored of a background job while it lasts. Its records have passed the save policy."""

from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel
from shinychat.types import ConversationPartition

from .._threads import in_thread
from ..records import DelegationRecord, Entry, Message, Outcome, Settled, Thinking, ToolCall
from ..runtime import Change, bounded, calls_in, has_whole_transcript, is_unfinished
from ._job_table import JobTable

MAX_RESTARTS = 20  # with no step taken in between

RESUMED = "Its process ended here, and another took up the work."
NOT_RESUMABLE = "Its process ended, and this kind of agent cannot go on from its record."
NOT_WHOLE = "Its process ended, and its transcript was not kept whole, so it could not go on."


class Asking(BaseModel):
    """A call that waits for a person."""

    delegation_id: str
    number: int  # among its calls
    is_a_question: bool = False
    error: str | None = None  # in the last decision on it

    @property
    def key(self) -> str:
        return f"{self.delegation_id}:{self.number}"


class Progress(BaseModel):
    format: Literal[1] = 1
    scope: dict[str, Any]
    max_bytes: int
    needs_session: bool  # It acts with the rights of its owner's session.
    groups: frozenset[str] = frozenset()  # its owner's, when it began
    records: list[DelegationRecord]  # Its own is the first.
    is_as_asked: bool = True  # whether that has the whole order, with nothing masked or attached
    asking: list[Asking] = []
    steering: dict[str, list[str]] = {}  # not yet delivered, by delegation
    unresumable: list[str] = []  # the delegations that cannot go on from their records
    seconds: dict[str, float] = {}  # that each has worked, which a wait for a person is not
    state: list[Change] = []  # the conversation's when it began, and its own changes
    restarts: int = 0
    is_at_rest: bool = True  # Otherwise the last stretch was cut off.

    def call_of(self, asking: Asking) -> tuple[str, ToolCall] | None:
        """With its agent's name."""
        for record in self.records:
            if record.delegation_id == asking.delegation_id:
                call = next(iter(calls_in(record.transcript)[asking.number :]), None)
                return (record.agent, call) if call else None
        return None

    def only_waits(self) -> bool:
        """Whether all of it waits for people."""
        running = {r.delegation_id: r for r in self.records if not r.outcome.settled}
        parents = {record.parent_id for record in running.values()}
        asked = {(asking.delegation_id, asking.number) for asking in self.asking}

        def waits(record: DelegationRecord) -> bool:
            reasons = [
                (record.delegation_id, number) in asked or call.delegation_id in running
                for number, call in enumerate(calls_in(record.transcript))
                if is_unfinished(call)
            ]
            return all(reasons) if reasons else record.delegation_id in parents  # as a team does

        return bool(asked) and all(map(waits, running.values()))

    def can_go_on_later(self) -> bool:
        """Whether these records hold all that its models were given."""
        running = [record for record in self.records if not record.outcome.settled]
        said = (e for record in running for e in record.transcript if isinstance(e, Message))
        has_lost_files = not all(f.data or f.stored for message in said for f in message.files)
        return not (self.unresumable or has_lost_files) and all(map(has_whole_transcript, running))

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
    answer = bounded("\n\n".join(said)) or None
    outcome = Outcome(status=status, answer=answer, error=cause, files=record.outcome.files)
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


async def records_in_jobs(
    jobs: JobTable, partition: ConversationPartition, conversation_id: str
) -> list[DelegationRecord]:
    """As last stored, of a conversation's unfinished jobs."""
    rows = [await jobs.get(job_id) for job_id in await jobs.versions(partition, conversation_id)]
    texts = [row.progress for row in rows if row]
    read = await in_thread(lambda: list(map(Progress.model_validate_json, texts)))
    return [record for progress in read for record in progress.records]
