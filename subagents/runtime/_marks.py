"""Marks in the lead's turns that tie delegations to their place in the conversation.

chatlas turns have no ids. A tool call's `extra` is saved with them and is never sent to a
model, so each `delegate` call carries its delegation's id and its reply's anchor there.
"""

import hashlib
import secrets
from collections.abc import Iterator, Sequence

from chatlas import ContentToolRequest, ContentToolResult, Turn

from ..records import Approval

_KEY = "subagents"


def new_id() -> str:
    return secrets.token_hex(8)


def mark(request: ContentToolRequest, **marks: str | None) -> None:
    earlier = request.extra.get(_KEY)
    request.extra[_KEY] = earlier | marks if isinstance(earlier, dict) else marks


def mark_anchor(request: ContentToolRequest, anchor: str | None) -> None:
    """For a tool of the app's own that delegates. It does not become one of ours by this."""
    request.extra[f"{_KEY}_anchor"] = anchor


def anchors_in(turns: Sequence[Turn]) -> set[str]:
    requests = [c for turn in turns for c in turn.contents if isinstance(c, ContentToolRequest)]
    ours = (read_mark(request, "anchor") for request in requests)
    others = (request.extra.get(f"{_KEY}_anchor") for request in requests)
    return {anchor for anchor in (*ours, *others) if isinstance(anchor, str)}


def mark_decision(request: ContentToolRequest, decision: Approval) -> None:
    """The lead has no record, so its turns keep the decisions on its own calls."""
    request.extra[f"{_KEY}_approval"] = decision.model_dump(mode="json", exclude_none=True)


def decision_on(request: ContentToolRequest) -> Approval | None:
    marked = request.extra.get(f"{_KEY}_approval")
    return Approval.model_validate(marked) if marked else None


def is_marked(request: ContentToolRequest | None) -> bool:
    """Whether the call is to one of our tools, which hold what the disclosure policy guards."""
    return request is not None and _KEY in request.extra


def delegation_id_of(request: ContentToolRequest | None) -> str | None:
    return read_mark(request, "delegation_id")


def failed_calls(turns: Sequence[Turn]) -> Iterator[str]:
    """The delegation ids of the calls that got an error, and no summary."""
    results = (c for turn in turns for c in turn.contents if isinstance(c, ContentToolResult))
    ids = (delegation_id_of(result.request) for result in results if result.error)
    return filter(None, ids)


def is_question(turn: Turn) -> bool:
    """Whether the user wrote this turn. Tool results travel in user turns too."""
    return turn.role == "user" and not all(isinstance(c, ContentToolResult) for c in turn.contents)


def new_anchor(turns: Sequence[Turn]) -> str:
    """Names the last question of `turns`, and one reply to it among those of all branches."""
    *_, (_, question) = questions(turns)
    return f"{question}-{secrets.token_hex(4)}"


def reply_key(anchor: str | None) -> str:
    """The part of an anchor that names the question. Empty for work that code started."""
    return (anchor or "").partition("-")[0]


class Branch:
    """The anchors that are on a sequence of turns."""

    def __init__(self, turns: Sequence[Turn], running: str | None) -> None:
        self._replies = {*anchors_in(turns), running, None}
        # A reply that was killed may have left only its question. The question being
        # answered now is not one of those, even if an edit gave it the same words.
        last = len(turns) - 1
        self._unanswered = {
            question
            for index, question in questions(turns)
            if (running is None if index == last else turns[index + 1].role == "user")
        }

    def __contains__(self, anchor: str | None) -> bool:
        return anchor in self._replies or reply_key(anchor) in self._unanswered


def questions(turns: Sequence[Turn]) -> Iterator[tuple[int, str]]:
    """Each question's index, and a digest of the questions up to it."""
    digest = hashlib.sha256()
    for index, turn in enumerate(turns):
        if is_question(turn):
            digest.update(turn.text.encode("utf-8", "replace") + b"\0")
            yield index, digest.hexdigest()[:8]


def read_mark(request: ContentToolRequest | None, name: str) -> str | None:
    marks = request.extra.get(_KEY) if request else None
    value = marks.get(name) if isinstance(marks, dict) else None
    return value if isinstance(value, str) else None
