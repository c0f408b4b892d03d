"""What a policy has allowed one requester, at one moment."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

from ..records import DelegationDisclosure, DelegationRecord, Scope, redacted

REFUSED = "You may not see this conversation's subagents."


@dataclass(frozen=True)
class Access:
    policy: DelegationDisclosure
    requester: Any = None
    scope: Scope = field(default_factory=dict)  # of the saved records
    saved: bool = False
    live: bool = False
    # The redactor runs inside this, since in a page it may read reactive values.
    context: Callable[[], AbstractContextManager[None]] = nullcontext

    def redacted(self, record: DelegationRecord) -> DelegationRecord:
        """Raises `RedactionFault`. It may be called in a thread."""
        with self.context():
            return redacted(self.policy, record, self.requester)
