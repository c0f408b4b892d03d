"""A conversation: its live work and its saved records."""

from dataclasses import dataclass, replace

from ..agents import LiveWork
from ..records import CONVERSATION_KEY
from ..runtime import Delegation
from ._access import Access
from ._reader import Reader, Source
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
        self.leases: set[str] = set()  # the work that is alive in any process, as last read

    def delegations(self) -> list[Delegation]:
        """Those that live in this process, in start order."""
        return self.work.of(self.id)

    def add_records(self, saving: Saving) -> None:
        """Add what is new in its live work to its saved records. Never raises."""
        self.saving = saving
        self.records.add(self.delegations(), saving.access, saving.max_bytes)

    def reader(self, access: Access, *, every_scope: bool = False) -> Reader:
        """`every_scope` is for an operator, who cannot know under which ones the app saved."""
        archive, live = self.records.archive, self.delegations()
        scopes = archive.scopes_of(self.id or "") if every_scope else [access.scope]
        own = {delegation.id for delegation in live}
        source = Source(
            conversation_id=self.id,
            saved=[item for s in scopes for item in self.records.current(s, own, self.leases)],
            live=live,
            left_out=sum(map(archive.left_out, scopes)),
            problems=self.records.problems(scopes),
            fetch_result=self.fetch_result,
        )
        return Reader(access, source)

    async def fetch_result(self, sha256: str) -> str | None:
        return None
