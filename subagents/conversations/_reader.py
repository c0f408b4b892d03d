"""The one way from records, stored or live, to anyone's eyes."""

from collections.abc import Awaitable, Callable, Iterable, KeysView, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from .._threads import in_thread
from ..files import LocalFiles
from ..records import (
    DelegationRecord,
    DisclosureError,
    Encoded,
    File,
    RedactionFault,
    Reference,
    fit,
    outline_of,
    without_file_data,
)
from ..runtime import Branch, Delegation
from ._access import REFUSED, Access
from ._file_keeping import InRecords, Opened
from ._file_policy import as_allowed
from ._results import large_results, redacted_text, with_whole_text

# In a read of all the records, large results past this many characters keep only their previews.
MAX_WHOLE_CHARS = 32_000_000

REFUSED_FILE = "You may not open this file."


@dataclass(frozen=True)
class Status:
    """What the open conversation's saved text holds. The counts are None if access is refused."""

    conversation_id: str | None
    saved: int | None = 0
    running: int | None = 0
    without_transcript: int | None = 0
    left_out: int | None = 0
    problem: str | None = None


@dataclass(frozen=True, kw_only=True)
class Source:
    """A conversation's records at one moment, before any policy."""

    conversation_id: str | None
    saved: Sequence[Encoded] = ()
    live: Sequence[Delegation] = ()
    left_out: int = 0
    problems: Sequence[str] = ()
    fetch_result: Callable[[str], Awaitable[str | None]] | None = None  # by its hash
    files: InRecords = field(default_factory=InRecords)
    local_files: Callable[[], LocalFiles] = LocalFiles


@dataclass(frozen=True)
class Reading:
    """Records that have passed the policy, and why any did not."""

    records: list[DelegationRecord]
    problems: list[str]


@dataclass(frozen=True)
class Unread:
    """A record as it stood when it was picked. Two are equal if it did not change in between."""

    _record: DelegationRecord = field(repr=False)
    _access: Access = field(compare=False)
    _with_transcript: bool

    def is_on(self, branch: Branch) -> bool:
        return self._record.anchor in branch

    def is_of(self, record: DelegationRecord) -> bool:
        return self._record is record or self._record == record

    def read(self) -> Reading:
        """Redacting can be slow, so it may be called in a thread."""
        record = self._record if self._with_transcript else outline_of(self._record)
        return _read([record], self._access)


class Reader:
    """A requester, a policy and a source. It hands out no record that has not been redacted.

    It serves one request or one redraw: make another, and the policy is asked again.
    """

    def __init__(self, access: Access, source: Source) -> None:
        self.conversation_id = source.conversation_id
        self.access = access
        self._source = source
        self._allowed: dict[str, Encoded | Delegation] = {}
        if access.saved:
            self._allowed |= {item.id: item for item in source.saved}
        if access.live:
            self._allowed |= {delegation.id: delegation for delegation in source.live}

    @property
    def ids(self) -> KeysView[str]:
        return self._allowed.keys()

    def is_running(self, delegation_id: str | None) -> bool:
        found = self._allowed.get(delegation_id or "")
        if isinstance(found, Encoded):
            return not found.outline.outcome.settled
        return found is not None and not found.ended

    def status(self) -> Status:
        source = self._source
        problem = " ".join(source.problems) or None
        if source.conversation_id is None:
            return Status(None, problem=problem)
        if not self.access.saved:
            return Status(source.conversation_id, None, None, None, None, REFUSED)
        settled = [item for item in source.saved if item.outline.outcome.settled]
        return Status(
            source.conversation_id,
            saved=len(settled),
            running=len(source.saved) - len(settled),
            without_transcript=sum(not item.has_transcript for item in settled),
            left_out=source.left_out,
            problem=problem,
        )

    def pick(self, delegation_id: str, *, transcript: bool = True) -> Unread:
        """One of `ids`. Call it on the event loop, where live records change."""
        return Unread(self._record_of(delegation_id, transcript), self.access, transcript)

    def still_has(self, delegation_id: str, outline: Unread) -> bool:
        """Whether it is as it was when it was picked with no transcript."""
        return outline.is_of(self._record_of(delegation_id, transcript=False))

    async def read_one(self, delegation_id: str | None) -> DelegationRecord | None:
        if delegation_id is None or delegation_id not in self._allowed:
            return None
        reading = await in_thread(self.pick(delegation_id).read)
        return next(iter(reading.records), None)

    def read_saved(self, *, transcript: bool, delegation_id: str | None) -> Reading | None:
        """In one read, which the policy's `max_bytes` bounds. None if nothing is saved."""
        if not self.access.saved:
            raise DisclosureError(REFUSED)
        if not self._source.saved and not self._source.left_out:
            return None
        asked = [item for item in self._source.saved if delegation_id in (None, item.id)]
        return _read([item.record if transcript else item.outline for item in asked], self.access)

    async def read_all(self, *, transcripts: bool) -> Reading:
        """Each record in a read of its own. With their transcripts come their large results."""
        picked = [self.pick(key, transcript=transcripts) for key in self.ids]
        readings = await in_thread(lambda: [each.read() for each in picked])
        records = [record for reading in readings for record in reading.records]
        problems = [problem for reading in readings for problem in reading.problems]
        if transcripts:
            records = await self.with_large_results(records)
        return Reading(records, list(dict.fromkeys(problems)))

    async def with_large_results(self, records: list[DelegationRecord]) -> list[DelegationRecord]:
        """Of records that it has read. A result that is left as a preview keeps its reference."""
        room, filled = MAX_WHOLE_CHARS, []
        for record in records:
            whole = record
            for reference in dict(large_results(record)):
                text = None
                if reference.characters <= room:
                    with suppress(DisclosureError):
                        text = await self._large_result(record, reference)
                if text:
                    room -= len(text)
                    whole = with_whole_text(whole, reference, text, keep_reference=False)
            filled.append(whole)
        return filled

    async def open_result(self, delegation_id: str, reference: Reference) -> str | None:
        """Raises `DisclosureError` unless the requester's own view of the record refers to it."""
        holder = await self.read_one(delegation_id)
        if holder is None or reference not in dict(large_results(holder)):
            raise DisclosureError(REFUSED)
        return await self._large_result(holder, reference)

    async def open_file(
        self, delegation_id: str, name: str, sha256: str | None, *, table_bytes: int = 0
    ) -> Opened | None:
        """None if it was not kept. Raises `DisclosureError` unless the requester may see it.

        Given `table_bytes`, a table is cut to that size.
        """
        shown = await self._listed_in(delegation_id, name, sha256)
        maker_id = shown.made_by or delegation_id
        if maker_id != delegation_id:
            shown = await self._listed_in(maker_id, name, sha256)
        maker = self._record_of(maker_id)
        held = next((file for file in maker.outcome.files if file.sha256 == sha256), shown)
        opened = await self.open_file_of_lead(held, table_bytes=table_bytes)
        if opened is None:
            return None
        local = self._source.local_files()
        allowed = await in_thread(lambda: as_allowed(held, opened.path, local, maker, self.access))
        if allowed is None:
            raise DisclosureError(REFUSED_FILE)
        is_changed = allowed.sha256 != held.sha256
        path = local.path_of(allowed.sha256) if is_changed else opened.path
        return opened._replace(file=shown, path=path) if path else None

    async def open_file_of_lead(self, file: File, *, table_bytes: int = 0) -> Opened | None:
        """With no policy, which covers only subagents."""
        return await self._source.files.open(file, self._source.local_files(), table_bytes)

    async def _listed_in(self, delegation_id: str, name: str, sha256: str | None) -> File:
        shown = await self.read_one(delegation_id)
        for file in shown.outcome.files if shown else ():
            if (file.name, file.sha256) == (name, sha256):
                return file
        raise DisclosureError(REFUSED_FILE)

    def _record_of(self, delegation_id: str, transcript: bool = True) -> DelegationRecord:
        found = self._allowed[delegation_id]
        if isinstance(found, Delegation):
            return found.record(stub=not transcript)
        return found.record if transcript else found.outline

    async def _large_result(self, holder: DelegationRecord, reference: Reference) -> str | None:
        fetch = self._source.fetch_result
        text = await fetch(reference.sha256) if fetch else None
        if not text:
            return None
        # What the redactor takes from a preview, it has to take from the rest too.
        whole = with_whole_text(holder, reference, text, keep_reference=True)
        shown = await in_thread(lambda: redacted_text(whole, reference, self.access))
        if shown is None:
            raise DisclosureError(REFUSED)
        return shown


def _read(records: Iterable[DelegationRecord], access: Access) -> Reading:
    shown, problems = [], []
    for record in records:
        try:
            # A file's bytes have yet to pass the policy, which they do when it is opened.
            shown.append(access.redacted(without_file_data(record)))
        except RedactionFault as fault:
            problems = [f"Some subagents are not shown: {fault}."]
    if access.policy.max_bytes is None:
        return Reading(shown, problems)
    fitted = fit(list(map(Encoded, shown)), access.policy.max_bytes)
    kept = [item.record for item in fitted if item]
    if len(kept) < len(shown):
        problems = [f"{len(shown) - len(kept)} subagent(s) did not fit in one read."]
    return Reading(kept, problems)
