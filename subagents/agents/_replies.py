"""The lead's side of a conversation, reply by reply, read from its turns."""

from collections.abc import Sequence
from dataclasses import dataclass

from chatlas import AssistantTurn, ContentToolRequest, ContentToolResult, Turn
from chatlas.types import ContentText

from ..models import shown_by
from ..records import Message, ToolCall, Usage, well_formed
from ..runtime import Transcript, is_marked, questions, read_mark, total, usage_of
from ..tools import plain
from ._handoff_turns import SPEAKER
from ._roster import attachments_in, label_of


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
        """A request that was cut off left no figures."""
        own = [t for t in self.turns if isinstance(t, AssistantTurn) and t.tokens is not None]
        calls = (c for turn in own for c in turn.contents if isinstance(c, ContentToolRequest))
        return total([Usage(tool_calls=sum(1 for _ in calls)), *map(usage_of, own)])

    def said(self) -> list[tuple[str | None, Message | ToolCall]]:
        """What the chat showed of it, with the name of any agent that spoke for the lead."""
        shown: list[tuple[str | None, Message | ToolCall]] = []
        for turn in self.turns[1:]:
            first = turn.contents[0] if turn.contents else None
            if first and shown_by(first):
                shown.append((None, Message(role="assistant", text=shown_by(first).strip())))
            if turn.role == "assistant" and turn.text.strip():
                call = first if isinstance(first, ContentToolRequest) else None
                message = Message(role="assistant", text=well_formed(turn.text))
                shown.append((read_mark(call, SPEAKER), message))
            notes = filter(None, map(shown_by, turn.contents[1:]))
            shown += [(None, Message(role="assistant", text=note.strip())) for note in notes]
            results = (c for c in turn.contents if isinstance(c, ContentToolResult))
            shown += [(None, _call(r)) for r in results if r.request and not is_marked(r.request)]
        return shown


def replies_in(turns: Sequence[Turn]) -> list[LeadReply]:
    starts = list(questions(turns))
    ends = [*(index for index, _ in starts[1:]), len(turns)]
    return [LeadReply(key, turns[at:end]) for (at, key), end in zip(starts, ends, strict=False)]


def question_text(question: Turn) -> str:
    """What the user typed, or else the name of what they attached."""
    attachments = attachments_in([question])
    typed = "".join(
        c.text for c in question.contents if isinstance(c, ContentText) and c not in attachments
    )
    if attachments and typed in ("", "[empty string]"):  # chatlas's stand-in for no text
        typed = label_of(attachments[0])
    return well_formed(typed)


def _call(result: ContentToolResult) -> ToolCall:
    assert result.request
    transcript = Transcript("", ())
    transcript.add(result.request)
    entry = transcript.finished_call(plain(result), None)
    assert isinstance(entry, ToolCall)
    return entry
