"""What one requester gets of some records."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ..records import DelegationDisclosure, DelegationRecord, Reference, Retention, ToolCall
from ..records._disclosure import RedactionFault, redacted
from ..records._fit import Encoded, fit


@dataclass(frozen=True)
class Reading:
    records: list[DelegationRecord]
    problem: str | None = None


def read(
    records: Iterable[DelegationRecord],
    policy: DelegationDisclosure,
    requester: object,
    *,
    transcript: bool,
) -> Reading:
    shown, problem = [], None
    for record in records:
        try:
            shown.append(redacted(policy, record if transcript else _outcome(record), requester))
        except RedactionFault as fault:
            problem = f"Some subagents are not shown: {fault}."
    if policy.max_bytes is not None:
        kept = [item.record for item in fit(list(map(Encoded, shown)), policy.max_bytes) if item]
        if len(kept) < len(shown):
            problem = f"{len(shown) - len(kept)} subagent(s) did not fit in one read."
        shown = kept
    return Reading(shown, problem)


def as_interrupted(stub: DelegationRecord) -> DelegationRecord:
    outcome = stub.outcome.model_copy(update={"status": "interrupted"})
    return stub.model_copy(update={"outcome": outcome})


def large_results(record: DelegationRecord) -> Iterator[tuple[Reference, str]]:
    """Each reference in the record, with the text that stands beside it."""
    if record.outcome.reference:
        yield record.outcome.reference, record.outcome.answer or ""
    for entry in record.transcript:
        if isinstance(entry, ToolCall) and entry.reference:
            yield entry.reference, entry.result or ""


def with_full_text(record: DelegationRecord, reference: Reference, text: str) -> DelegationRecord:
    def filled(part: Any, field: str) -> Any:
        holds = getattr(part, "reference", None) == reference
        return part.model_copy(update={field: text}) if holds else part

    entries = tuple(filled(entry, "result") for entry in record.transcript)
    outcome = filled(record.outcome, "answer")
    return record.model_copy(update={"outcome": outcome, "transcript": entries})


def _outcome(record: DelegationRecord) -> DelegationRecord:
    if not record.transcript:
        return record
    retention = Retention(transcript="not_requested")
    return record.model_copy(update={"transcript": (), "retention": retention})
