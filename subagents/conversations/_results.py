"""Large results on their way into a store and out of it, through the policy both ways."""

import hashlib
from collections.abc import Iterator

from ..records import (
    DelegationRecord,
    Entry,
    RedactionFault,
    Reference,
    ToolCall,
    mask_certain,
    mask_secrets,
)
from ..runtime import Kept
from ._access import Access


def to_keep(holder: DelegationRecord, access: Access) -> Kept | None:
    """The one large result in `holder`, as far as it may be saved. Call it in a thread."""
    ((placeholder, original),) = large_results(holder)
    allowed = redacted_text(holder, placeholder, access)
    if allowed is None:
        return None
    stored = mask_secrets(allowed)
    reference = Reference(sha256=sha256_of(stored), characters=len(stored))
    if stored == original:
        return Kept(reference, stored, at_work=stored)
    # What a policy takes out, beyond masking, stays out.
    only_masked = allowed == original or mask_secrets(original) == stored
    return Kept(reference, stored, mask_certain(original if only_masked else allowed))


def large_results(record: DelegationRecord) -> Iterator[tuple[Reference, str]]:
    """Each reference in the record, with the text that stands beside it."""
    if record.outcome.reference:
        yield record.outcome.reference, record.outcome.answer or ""
    for entry in record.transcript:
        if isinstance(entry, ToolCall) and entry.reference:
            yield entry.reference, entry.result or ""


def redacted_text(holder: DelegationRecord, reference: Reference, access: Access) -> str | None:
    try:
        shown = access.redacted(holder)
    except RedactionFault:
        return None
    return dict(large_results(shown)).get(reference) or None


def with_whole_text(
    record: DelegationRecord, reference: Reference, text: str, *, keep_reference: bool
) -> DelegationRecord:
    """A copy with `text` in place of each preview of it."""
    kept = reference if keep_reference else None
    outcome = record.outcome
    if outcome.reference == reference:
        outcome = outcome.model_copy(update={"answer": text, "reference": kept})

    def filled(entry: Entry) -> Entry:
        if isinstance(entry, ToolCall) and entry.reference == reference:
            return entry.model_copy(update={"result": text, "reference": kept})
        return entry

    entries = tuple(map(filled, record.transcript))
    return record.model_copy(update={"outcome": outcome, "transcript": entries})


def sha256_of(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()
