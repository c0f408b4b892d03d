"""Who is looking, and the app's policy on what they see."""

from dataclasses import dataclass

from shiny import Session

from ..audit import SHARED_KEY, only_outcome
from ..history import USER, owner_of, user_of, user_owner
from ..records import (
    DelegationDisclosure,
    DelegationRecord,
    Scope,
    mask_secrets,
)
from ._offer import Requester
from ._settings import Settings


@dataclass(frozen=True)
class Viewer:
    owner: str
    sees: str  # a value of the disclosure setting
    is_auditor: bool = False

    @property
    def name(self) -> str | None:
        """For the record of their decisions."""
        return self.owner.removeprefix(USER) if self.owner.startswith(USER) else None


def viewer_of(session: Session, chat_id: str, settings: Settings) -> Viewer:
    user = user_of(session) if settings.trust_proxy else None
    sees = "full" if user and user.groups & settings.inspect_groups else settings.disclosure
    if settings.owner and not user:
        return Viewer(user_owner(settings.owner), sees)
    is_auditor = bool(user and user.groups & settings.audit_groups)
    return Viewer(owner_of(session, chat_id, user), sees, is_auditor)


def requester_of(session: Session, settings: Settings) -> Requester:
    user = user_of(session) if settings.trust_proxy else None
    return Requester(user.name, user.groups) if user else Requester(None, frozenset())


def requester_behind(owner: str, groups: frozenset[str], settings: Settings) -> Requester:
    """For work with no tab. All who are not signed in may share an owner with a user's name."""
    name = owner.removeprefix(USER)
    is_signed_in = owner.startswith(USER) and settings.trust_proxy and name != settings.owner
    return Requester(name, groups) if is_signed_in else Requester(None, frozenset())


def _owns(viewer: Viewer, scope: Scope) -> bool:
    return bool(viewer.owner == scope["owner"])


def _may_see(viewer: Viewer, scope: Scope) -> bool:
    is_let_in = viewer.is_auditor or scope.get(SHARED_KEY) is True or _owns(viewer, scope)
    return is_let_in and viewer.sees != "none"


def _redact(record: DelegationRecord, viewer: Viewer) -> DelegationRecord:
    return mask_secrets(record if viewer.sees == "full" else only_outcome(record))


# What is stored is whole, whatever this viewer may see of it.
SAVING = DelegationDisclosure(authorize=_owns, redact=mask_secrets)
VIEWING = DelegationDisclosure(authorize=_may_see, redact=_redact)
