"""What one requester gets of some records."""

from collections.abc import Container, Iterable
from dataclasses import dataclass

from ..records import DelegationRecord
from ..records._disclosure import RedactionFault, redacted
from ..records._encoded import Encoded, outline_of
from ..records._fit import fit
from ._access import Access


@dataclass(frozen=True)
class Reading:
    records: list[DelegationRecord]
    problem: str | None = None


def read(
    records: Iterable[DelegationRecord],
    access: Access,
    *,
    transcript: bool,
) -> Reading:
    policy, requester = access.policy, access.requester
    shown, problem = [], None
    for record in records:
        try:
            shown.append(redacted(policy, record if transcript else outline_of(record), requester))
        except RedactionFault as fault:
            problem = f"Some subagents are not shown: {fault}."
    if policy.max_bytes is not None:
        kept = [item.record for item in fit(list(map(Encoded, shown)), policy.max_bytes) if item]
        if len(kept) < len(shown):
            problem = f"{len(shown) - len(kept)} subagent(s) did not fit in one read."
        shown = kept
    return Reading(shown, problem)


def as_interrupted(item: Encoded, alive: Container[str] = ()) -> Encoded:
    """A stub reads as interrupted, unless some process says that it is `alive`."""
    if item.outline.outcome.settled or item.id in alive:
        return item
    outcome = item.outline.outcome.model_copy(update={"status": "interrupted"})
    return Encoded(item.record.model_copy(update={"outcome": outcome}))
