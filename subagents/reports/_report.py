"""A conversation with its subagents, arranged for an export. Its records have passed the policy."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from chatlas import Turn
from shinychat.types import ConversationRecord

from ..agents import Said, files_of_lead, lead_usage_in, question_text, replies_in, shown_in
from ..conversations import Rating, Reader, TurnPlace, turn_places
from ..records import (
    DelegationRecord,
    Entry,
    Message,
    ToolCall,
    Usage,
    map_text,
    mask_secrets,
    well_formed,
)
from ..runtime import Branch, is_question, reply_key
from . import _words
from ._files import Exported, read_files
from ._spending import LeadElsewhere, Spending
from ._tree import Node, forest

OTHER_BRANCHES = "On other branches of the conversation"


class Section(NamedTuple):
    title: str
    asked: bool  # whether the title is the user's message
    steps: list[Said | Node]  # in the order in which they happened
    usage: Usage  # the lead's own
    attached: Sequence[str] = ()  # the names of the message's files
    key: str = ""  # of its question's node
    asked_at: datetime | None = None
    ended_at: datetime | None = None

    @property
    def roots(self) -> list[Node]:
        return [step for step in self.steps if isinstance(step, Node)]


@dataclass(frozen=True)
class Report:
    conversation_id: str
    stored_title: str
    turns: Sequence[Turn]
    branch: Branch
    records: Sequence[DelegationRecord]
    notes: Sequence[str]
    lead_elsewhere: Usage
    files: Sequence[Exported] = ()  # only for a format that holds them
    turn_places: Sequence[TurnPlace] = ()
    ratings: Mapping[str, Rating] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return well_formed(self.stored_title) or "Conversation"

    @property
    def spending(self) -> Spending:
        return Spending(self.records, self.branch, lead_usage_in(self.turns), self.lead_elsewhere)

    def feedback_on(self, item: str) -> dict[str, str] | None:
        rating = self.ratings.get(item)
        return rating._asdict() if rating else None

    def sections(self) -> Iterator[Section]:
        grouped: dict[str | None, list[Node]] = defaultdict(list)
        for root in forest(self.records):
            anchor = root.record.anchor
            grouped[reply_key(anchor) if anchor in self.branch else None].append(root)
        places = dict(zip(map(id, self.turns), self.turn_places, strict=False))
        for reply in replies_in(self.turns):
            steps = _in_order(reply.shown(), grouped.pop(reply.key, []))
            asked, *later = (places.get(id(turn), TurnPlace("", None)) for turn in reply.turns)
            place = asked.node, asked.at, later[-1].at if later else None
            yield Section(reply.question, True, steps, reply.usage, reply.attached, *place)
        roots = grouped.pop("", None)
        if roots:
            yield Section(_words.FROM_CODE, False, [*roots], Usage())
        roots = [root for rest in grouped.values() for root in rest]
        if roots:
            yield Section(OTHER_BRANCHES, False, [*roots], Usage())


def _in_order(shown: Iterable[Said | str], roots: Sequence[Node]) -> list[Said | Node]:
    """Those with no card, such as a follow-up from the panel, come last."""
    unplaced = {root.record.delegation_id: root for root in roots}
    steps: list[Said | Node] = []
    for step in shown:
        if isinstance(step, str):
            steps += [unplaced.pop(step)] if step in unplaced else []
        else:
            steps.append(_masked(step))
    return [*steps, *unplaced.values()]


def _masked(said: Said) -> Said:
    """The lead's own tool calls have no record, so no policy has masked them."""
    if isinstance(said.entry, ToolCall):
        return said._replace(entry=map_text(said.entry, mask_secrets))
    return said


def entries_of_chat(turns: Sequence[Turn]) -> list[Entry]:
    """What an export shows of a question, or of its reply, apart from the subagents."""
    asked = [turn for turn in turns if is_question(turn)]
    said = shown_in([turn for turn in turns if not is_question(turn)])
    questions = [Message(role="user", text=question_text(turn)) for turn in asked]
    return [*questions, *(_masked(each).entry for each in said if isinstance(each, Said))]


class Format(NamedTuple):
    label: str  # in the panel's menu
    extension: str
    media_type: str
    write: Callable[[Report], str]
    holds_files: bool = False


async def read_report(
    reader: Reader,
    stored: ConversationRecord | None,
    turns: Sequence[Turn],
    branch: Branch,
    *,
    transcripts: bool,
    files: bool = False,
) -> Report:
    title, elsewhere = stored.title if stored else "", LeadElsewhere().usage_in(stored)
    notes = _words.status_notes(reader.status())
    reading = await reader.read_all(transcripts=transcripts)
    conversation_id = reader.conversation_id or ""
    notes += reading.problems
    exported = await read_files(reader, reading.records, files_of_lead(turns)) if files else []
    places = turn_places(stored) if stored else []
    return Report(
        conversation_id, title, turns, branch, reading.records, notes, elsewhere, exported, places
    )
