"""A conversation: its live work and its saved records."""

from collections.abc import Container
from dataclasses import dataclass, replace

from .._threads import in_thread
from ..agents import LiveWork, Steerable
from ..records import CONVERSATION_KEY, DelegationRecord, Encoded, Scope
from ..runtime import Change, Delegation, Kept
from ._access import Access
from ._file_keeping import InRecords
from ._reader import Reader, Source
from ._result_stores import ResultsApart, read_result
from ._results import to_keep
from ._saved import SavedRecords


@dataclass(frozen=True)
class Saving:
    """What may be saved, as plain values."""

    access: Access | None  # None if the policy refused
    max_bytes: int

    def moved_to(self, conversation_id: str) -> "Saving":
        if self.access is None:
            return self
        scope = self.access.scope | {CONVERSATION_KEY: conversation_id}
        return replace(self, access=replace(self.access, scope=scope))


class Conversation:
    """As it stands, one that the app's own Chat stores: it only fills that Chat's `values`."""

    def __init__(self, id: str | None, work: LiveWork) -> None:
        self.id = id  # None until the app has named it
        self.work = work
        self.records = SavedRecords()
        self.saving: Saving | None = None  # as at the last save
        self.files = InRecords()
        self.results: ResultsApart | None = None
        self.leases: set[str] = set()  # the work that is alive in any process, as last read

    def delegations(self) -> list[Delegation]:
        """Those that live in this process, in start order."""
        return self.work.of(self.id)

    def add_records(self, saving: Saving) -> None:
        """Add what is new in its live work to its saved records. Never raises."""
        self.saving = saving
        self.records.add(self.delegations(), saving.access, saving.max_bytes)
        if saving.access:
            self.records.state.add(self.work.state_changes(self.id), saving.access)

    def reader(
        self, access: Access, *, every_scope: bool = False, only: Container[str] | None = None
    ) -> Reader:
        """`every_scope` is for an operator, who cannot know under which ones the app saved."""
        archive, live = self.records.archive, self.delegations()
        scopes = self._scopes() if every_scope else [access.scope]
        saved = [item for scope in scopes for item in self._saved(scope)]
        source = Source(
            conversation_id=self.id,
            saved=[item for item in saved if only is None or item.id in only],
            live=live,
            left_out=sum(map(archive.left_out, scopes)),
            problems=self.records.problems(scopes),
            fetch_result=self.fetch_result,
            files=self.files,
            local_files=lambda: self.work.files_of(self.id),
        )
        return Reader(access, source)

    async def keep_result(self, holder: DelegationRecord, access: Access) -> Kept | None:
        kept = await in_thread(lambda: to_keep(holder, access))
        return kept if kept and await self._put_result(kept) else None

    async def fetch_result(self, sha256: str) -> str | None:
        return (
            await read_result(self.results, self.id, sha256) if self.results and self.id else None
        )

    def saved_record(self, delegation_id: str) -> DelegationRecord | None:
        access = self.saving.access if self.saving else None
        items = self._saved(access.scope) if access else []
        return next((item.record for item in items if item.id == delegation_id), None)

    def has_saved_files(self) -> bool:
        items = (item for scope in self._scopes() for item in self._saved(scope))
        return any(item.outline.outcome.files for item in items)

    def saved_outlines(self) -> list[DelegationRecord]:
        access = self.saving.access if self.saving else None
        return [item.outline for item in self._saved(access.scope)] if access else []

    def saved_state(self) -> list[Change]:
        access = self.saving.access if self.saving else None
        return self.records.state.changes(access.scope) if access else []

    def in_a_job(self, delegation_id: str) -> Steerable | None:
        return None

    async def _put_result(self, kept: Kept) -> bool:
        if self.results and self.id:
            await self.results.put(self.id, kept.reference.sha256, kept.stored)
        return bool(self.results and self.id)

    def _scopes(self) -> list[Scope]:
        return self.records.archive.scopes_of(self.id or "")

    def _saved(self, scope: Scope) -> list[Encoded]:
        own = {delegation.id for delegation in self.delegations()}
        return self.records.current(scope, own, self.leases)
