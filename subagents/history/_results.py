"""Large results on their way into a store and out of it, through the policy both ways."""

import hashlib
from collections.abc import Iterator
from typing import Any

from shiny import reactive

from .._threads import in_thread
from ..records import DelegationRecord, DisclosureError, Reference, ToolCall, mask_secrets
from ..records._disclosure import RedactionFault, redacted
from ..records._masking import mask_certain
from ..runtime import Kept
from ._access import REFUSED, Access, Gate
from ._tab_store import TabStore


class Results:
    """The runtime's `ResultStore`, for one tab."""

    def __init__(self, store: TabStore, gate: Gate) -> None:
        self._store = store
        self._gate = gate

    async def keep(self, conversation_id: str, holder: DelegationRecord) -> Kept | None:
        ((placeholder, original),) = large_results(holder)
        with reactive.isolate():
            if (access := self._gate.to_save(conversation_id)) is None:
                return None

            def prepared() -> Kept | None:
                if (allowed := _redacted_text(holder, placeholder, access)) is None:
                    return None
                stored = mask_secrets(allowed)
                reference = Reference(sha256=_sha256(stored), characters=len(stored))
                if stored == original:
                    return Kept(reference, stored, at_work=stored)
                # What a policy takes out, beyond masking, stays out.
                only_masked = allowed == original or mask_secrets(original) == stored
                return Kept(reference, stored, mask_certain(original if only_masked else allowed))

            kept = await in_thread(prepared)
        if kept is None:
            return None
        was_stored = await self._store._put_result(
            conversation_id, kept.reference.sha256, kept.stored
        )
        return kept if was_stored else None

    async def fetch(self, conversation_id: str, sha256: str) -> str | None:
        text = await self._store._get_result(conversation_id, sha256)
        return text if text and await in_thread(lambda: _sha256(text)) == sha256 else None


async def disclosed(
    text: str, holder: DelegationRecord, reference: Reference, access: Access
) -> str:
    """What the redactor takes from a preview, it has to take from the rest too."""
    full = with_text(holder, reference, text)
    with reactive.isolate():
        shown = await in_thread(lambda: _redacted_text(full, reference, access))
    if shown is None:
        raise DisclosureError(REFUSED)
    return shown


def large_results(record: DelegationRecord) -> Iterator[tuple[Reference, str]]:
    """Each reference in the record, with the text that stands beside it."""
    if record.outcome.reference:
        yield record.outcome.reference, record.outcome.answer or ""
    for entry in record.transcript:
        if isinstance(entry, ToolCall) and entry.reference:
            yield entry.reference, entry.result or ""


def _redacted_text(holder: DelegationRecord, reference: Reference, access: Access) -> str | None:
    try:
        shown = redacted(access.policy, holder, access.requester)
    except RedactionFault:
        return None
    return dict(large_results(shown)).get(reference) or None


def with_text(
    record: DelegationRecord, reference: Reference, text: str, *, keep_reference: bool = True
) -> DelegationRecord:
    def filled(part: Any, field: str) -> Any:
        holds = getattr(part, "reference", None) == reference
        return (
            part.model_copy(
                update={field: text, "reference": reference if keep_reference else None}
            )
            if holds
            else part
        )

    entries = tuple(filled(entry, "result") for entry in record.transcript)
    outcome = filled(record.outcome, "answer")
    return record.model_copy(update={"outcome": outcome, "transcript": entries})


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()
