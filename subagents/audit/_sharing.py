"""Read-only links. A link names what there was when it was made, and is read through the policy."""

import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from chatlas import Turn
from pydantic import AwareDatetime, BaseModel
from shinychat.types import ConversationRecord, ConversationStore

from .._errors import Refusal
from ..conversations import TIMES_KEY, Access, Place, is_only_a_browser
from ..files import is_of_a_frame
from ..records import (
    DelegationRecord,
    Scope,
    counted,
    redacted,
    well_formed,
    with_files,
    without_transcript,
)
from ..reports import Report, read_report
from ..runtime import Branch
from ._tables import Key, tables_in
from ._visitor import Visitor, load, note_looks

Shows = Literal["none", "outcomes", "full"]
Audience = Literal["anyone", "signed_in", "named"]

SHARED_KEY = "shared"  # in the scope that the policy is asked about
MAX_LINKS = 20  # for one conversation
MAX_NAMES = 50
MAX_DAYS = 3_650

# The same words for each cause, so that a link tells nothing to those it is not for.
NO_SUCH_LINK = "This link has been revoked, has expired, or is not for you."
_LEFT_OUT = "This link does not show the subagents' work."


class Link(BaseModel):
    """The stored terms of one."""

    made_at: AwareDatetime
    until: AwareDatetime | None
    shows: Shows
    audience: Audience
    names: list[str]
    title: str
    leaf: str
    scope: Scope
    delegation_ids: list[str]
    unfinished: int  # those that were left out for that

    @property
    def has_expired(self) -> bool:
        return self.until is not None and self.until <= datetime.now(UTC)

    def is_for(self, name: str) -> bool:
        if self.audience == "anyone":
            return True
        if is_only_a_browser(name):
            return False
        return self.audience == "signed_in" or name.removeprefix("user:") in self.names


def only_outcome(record: DelegationRecord) -> DelegationRecord:
    """A query's result counts as part of the transcript."""
    if record.transcript:
        record = without_transcript(record, "redacted")
    return with_files(record, (file for file in record.outcome.files if not is_of_a_frame(file)))


async def make_link(
    place: Place,
    conversation_id: str,
    owner: Visitor,
    *,
    shows: Shows,
    audience: Audience,
    names: Sequence[str],
    days: int | None,
) -> str:
    """Returns its token. Only a hash of that is stored."""
    if audience == "named" and not 0 < len(names) <= MAX_NAMES:
        raise Refusal(f"Name from 1 to {MAX_NAMES} people.")
    if days is not None and not 0 < days <= MAX_DAYS:
        raise Refusal(f"A link can last from 1 to {MAX_DAYS:,} days, or until it is revoked.")
    if len(await links_to(place, conversation_id)) >= MAX_LINKS:
        raise Refusal(f"A conversation may have {MAX_LINKS} links. Revoke one first.")
    conversation = await load(place.store, (place.partition, conversation_id))
    stored = conversation.record if conversation else None
    if conversation is None or stored is None or stored.current_leaf is None:
        raise Refusal("There is nothing to share yet.")
    if any(lease.startswith(f"{conversation_id} ") for lease in conversation.leases):
        raise Refusal("Wait until the reply has ended.")
    reader = owner.reader(conversation)
    branch = Branch(_turns_of(stored), running=None)
    reading = await reader.read_all(transcripts=False)
    records = [record for record in reading.records if record.anchor in branch]
    settled = [record.delegation_id for record in records if record.outcome.settled]
    now = datetime.now(UTC)
    link = Link(
        made_at=now,
        until=now + timedelta(days=days) if days else None,
        shows=shows,
        audience=audience,
        names=[well_formed(name) for name in names] if audience == "named" else [],
        title=well_formed(stored.title),
        leaf=stored.current_leaf,
        scope=reader.access.scope,
        delegation_ids=settled,
        unfinished=len(records) - len(settled),
    )
    token, shares = secrets.token_urlsafe(24), tables_in(place.store).shares
    terms = link.model_dump(mode="json")
    if not await shares.add(place.partition, conversation_id, _id_of(token), terms):
        raise Refusal("The conversation has been deleted.")
    return token


async def links_to(place: Place, conversation_id: str) -> dict[str, Link]:
    """By id, the oldest first."""
    stored = await tables_in(place.store).shares.of(place.partition, conversation_id)
    links = {key: Link.model_validate(terms) for key, terms in stored.items()}
    return dict(sorted(links.items(), key=lambda pair: pair[1].made_at))


async def revoke_link(place: Place, conversation_id: str, link_id: str) -> None:
    await tables_in(place.store).shares.remove(place.partition, conversation_id, link_id)


async def grant_of(
    store: ConversationStore, token: str, visitor: Visitor
) -> tuple[Key, Link, bool]:
    """What it leads to, and whether its subagents may be seen. Raises if it does not hold now."""
    found = await tables_in(store).shares.get(_id_of(token))
    if found is None:
        raise Refusal(NO_SUCH_LINK)
    partition, conversation_id, terms = found
    link = Link.model_validate(terms)
    if link.has_expired or not (visitor.name == partition.scope or link.is_for(visitor.name)):
        raise Refusal(NO_SUCH_LINK)
    sees_work = link.shows != "none" and visitor.may_see(link.scope | {SHARED_KEY: True})
    return (partition, conversation_id), link, sees_work


async def shared_report(store: ConversationStore, token: str, visitor: Visitor) -> Report:
    key, link, sees_work = await grant_of(store, token, visitor)
    conversation = await load(store, key)
    if not (conversation and conversation.record and link.leaf in conversation.record.nodes):
        raise Refusal(NO_SUCH_LINK)

    def redact(record: DelegationRecord, requester: Any) -> DelegationRecord:
        allowed = redacted(visitor.policy, record, requester)
        return allowed if link.shows == "full" else only_outcome(allowed)

    access = Access(
        replace(visitor.policy, redact=redact), visitor.requester, link.scope, sees_work
    )
    reader = conversation.reader(access, only=set(link.delegation_ids))
    stored = _as_it_was(conversation.record, link)
    turns = _turns_of(stored)
    branch = Branch(turns, running=None)
    report = await read_report(reader, stored, turns, branch, transcripts=True, files=True)
    await note_looks(store, visitor.name, "opened a link", [(key, None)])
    if not sees_work:
        return replace(report, notes=[_LEFT_OUT])
    unfinished = f"{counted(link.unfinished, 'subagent')} had not ended when this link was made."
    return replace(report, notes=[*report.notes, unfinished]) if link.unfinished else report


def _as_it_was(stored: ConversationRecord, link: Link) -> ConversationRecord:
    then = stored.model_copy(update={"current_leaf": link.leaf, "title": link.title})
    then.nodes = {name: stored.nodes[name] for name in then.path_node_ids()}
    then.values = {TIMES_KEY: stored.values.get(TIMES_KEY)}
    return then


def _turns_of(stored: ConversationRecord) -> list[Turn]:
    return [Turn.model_validate(turn) for turn in stored.path_turns()]


def _id_of(token: str) -> str:
    return hashlib.sha256(token.encode("utf-8", "replace")).hexdigest()
