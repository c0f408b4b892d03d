"""Who is looking, and the app's policy on what they see."""

from dataclasses import dataclass

from shiny import Session

from ..files import is_of_a_frame
from ..history import USER, owner_of, user_of, user_owner
from ..records import (
    DelegationDisclosure,
    DelegationRecord,
    Scope,
    mask_secrets,
    with_files,
    without_transcript,
)
from ._settings import Settings


@dataclass(frozen=True)
class Viewer:
    owner: str
    sees: str  # a value of the disclosure setting

    @property
    def name(self) -> str | None:
        """For the record of their decisions."""
        return self.owner.removeprefix(USER) if self.owner.startswith(USER) else None


def viewer_of(session: Session, chat_id: str, settings: Settings) -> Viewer:
    user = user_of(session) if settings.trust_proxy else None
    sees = "full" if user and user.groups & settings.inspect_groups else settings.disclosure
    if settings.owner and not user:
        return Viewer(user_owner(settings.owner), sees)
    return Viewer(owner_of(session, chat_id, user), sees)


def _owns(viewer: Viewer, scope: Scope) -> bool:
    return bool(viewer.owner == scope["owner"])


def _redact(record: DelegationRecord, viewer: Viewer) -> DelegationRecord:
    if viewer.sees != "full" and record.transcript:
        record = without_transcript(record, "redacted")
    if viewer.sees != "full":
        record = with_files(record, (f for f in record.outcome.files if not is_of_a_frame(f)))
    return mask_secrets(record)


# What is stored is whole, whatever this viewer may see of it.
SAVING = DelegationDisclosure(authorize=_owns, redact=mask_secrets)
VIEWING = DelegationDisclosure(
    authorize=lambda viewer, scope: viewer.sees != "none" and _owns(viewer, scope), redact=_redact
)
