"""The open conversation's saved and live records at one moment, for one requester."""

from dataclasses import dataclass, field

from ..records import DelegationRecord
from ..records._encoded import Encoded
from ..runtime import Delegation
from ._access import Access
from ._page_updater import anywhere
from ._reading import Reading, read


@dataclass(frozen=True)
class View:
    """What it holds has been authorized but not redacted. Only `read` gives what may be shown."""

    conversation_id: str | None
    access: Access
    sources: dict[str, Encoded | Delegation] = field(default_factory=dict)

    @property
    def grant(self) -> object:
        """Work that took a while is shown only if this is still the same."""
        return self.conversation_id, self.access.saved, self.access.live

    def unredacted(self, delegation_id: str, *, transcript: bool = True) -> DelegationRecord:
        """Call it on the event loop, where live records change."""
        source = self.sources[delegation_id]
        if isinstance(source, Delegation):
            return source.record(stub=not transcript)
        return source.record if transcript else source.outline

    def running(self, delegation_id: object) -> Delegation | None:
        source = self.sources.get(delegation_id) if isinstance(delegation_id, str) else None
        return source if isinstance(source, Delegation) and not source.ended else None

    def read(self, record: DelegationRecord, *, transcript: bool = True) -> Reading:
        """It may be called in a thread."""
        return anywhere(lambda: read([record], self.access, transcript=transcript))
