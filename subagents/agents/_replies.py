"""The lead's side of a conversation, reply by reply, read from its turns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from chatlas import ContentToolRequest, ContentToolResult, Turn
from chatlas.types import Content, ContentText

from ..models import NO_TEXT, shown_by
from ..records import Message, ToolCall, Usage, well_formed
from ..runtime import Transcript, decision_on, delegation_id_of, is_marked, questions, read_mark
from ..tools import plain
from ._handoff_turns import ADDED, SPEAKER
from ._lead_usage import lead_usage_in
from ._roster import attachments_in, label_of


class Said(NamedTuple):
    speaker: str | None  # an agent that spoke for the lead
    entry: Message | ToolCall


@dataclass(frozen=True)
class LeadReply:
    key: str  # what `reply_key` gives for the anchors of its delegations
    turns: Sequence[Turn]  # the question, and those that answer it

    @property
    def question(self) -> str:
        return question_text(self.turns[0])

    @property
    def attached(self) -> list[str]:
        return [label_of(attachment) for attachment in attachments_in(self.turns[:1])]

    @property
    def usage(self) -> Usage:
        return lead_usage_in(self.turns)

    def shown(self) -> Iterator[Said | str]:
        """What the chat showed of it, in order. A delegation's card is its id."""
        return shown_in(self.turns[1:])


def shown_in(answers: Sequence[Turn]) -> Iterator[Said | str]:
    for turn in answers:
        first = turn.contents[0] if turn.contents else None
        yield from _notes_in(turn.contents[:1])
        if turn.role == "assistant" and turn.text.strip():
            call = first if isinstance(first, ContentToolRequest) else None
            message = Message(role="assistant", text=well_formed(turn.text))
            yield Said(read_mark(call, SPEAKER), message)
        yield from _notes_in(turn.contents[1:])
        for content in turn.contents:
            if isinstance(content, ContentToolRequest):
                yield from filter(None, [delegation_id_of(content)])
                added = read_mark(content, ADDED)
                if added:
                    yield Said(None, Message(role="user", text=added, steering="delivered"))
            elif isinstance(content, ContentToolResult) and _is_own_call(content):
                yield Said(None, _call(content))


def replies_in(turns: Sequence[Turn]) -> list[LeadReply]:
    starts = list(questions(turns))
    ends = [*(index for index, _ in starts[1:]), len(turns)]
    return [LeadReply(key, turns[at:end]) for (at, key), end in zip(starts, ends, strict=False)]


def typed_text(question: Turn) -> str:
    attachments = attachments_in([question])
    typed = "".join(
        c.text for c in question.contents if isinstance(c, ContentText) and c not in attachments
    )
    return "" if attachments and typed == NO_TEXT else well_formed(typed)


def question_text(question: Turn) -> str:
    """What the user typed, or else the name of what they attached."""
    names = map(label_of, attachments_in([question]))
    return typed_text(question) or well_formed(next(names, ""))


def _notes_in(contents: Sequence[Content]) -> list[Said]:
    notes = filter(None, map(shown_by, contents))
    return [Said(None, Message(role="assistant", text=note.strip())) for note in notes]


def _is_own_call(result: ContentToolResult) -> bool:
    return result.request is not None and not is_marked(result.request)


def _call(result: ContentToolResult) -> ToolCall:
    assert result.request
    transcript = Transcript("", ())
    transcript.add(result.request)
    entry = transcript.finished_call(plain(result), None)
    assert isinstance(entry, ToolCall)
    return entry.model_copy(update={"approval": decision_on(result.request)})
