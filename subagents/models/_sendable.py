"""Turns in a form that any provider accepts. The originals are left unchanged.

A saved conversation may have been held with another provider, or been cut off anywhere.
"""

import re
from collections.abc import Callable, Sequence

from chatlas import AssistantTurn, ContentToolRequest, ContentToolResult, Turn, UserTurn
from chatlas.types import (
    Content,
    ContentCitation,
    ContentImage,
    ContentText,
    ContentThinking,
    ContentToolRequestFetch,
    ContentToolRequestSearch,
    ContentToolResponseFetch,
    ContentToolResponseSearch,
)

from ..tools import files_in, sendable_name, unfinished
from ._chatlas import with_results_joined
from ._remarks import holds_sealed_reasoning, is_remark

TakesBack = Callable[[Content], bool]

OUR_ID = "unnamed_"  # starts the id of a call that came without one
REPLAYED = "replayed_"  # starts that of one made again from a record, which has no signature

_ACTIVITY = (
    *(ContentToolRequestSearch, ContentToolResponseSearch, ContentCitation),
    *(ContentToolRequestFetch, ContentToolResponseFetch),
)
_ONLY_FOR_ITS_MAKER = (ContentThinking, ContentImage, *_ACTIVITY)
_PLAIN_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
_PLAIN_NAME = re.compile(r"[A-Za-z0-9_.:-]{1,128}")


def is_activity(content: Content) -> bool:
    """A search, a fetch or a citation by the provider itself."""
    return isinstance(content, _ACTIVITY) and not is_remark(content)


def is_reasoning(content: Content) -> bool:
    return isinstance(content, ContentThinking) and not is_remark(content)


def without_reasoning(turn: Turn) -> Turn:
    """And without its signatures, some of which are on calls."""
    contents: list[Content] = []
    for content in turn.contents:
        if isinstance(content, ContentToolRequest):
            contents.append(content.model_copy(update={"extra": {}}))
        elif not (is_reasoning(content) or holds_sealed_reasoning(content)):
            contents.append(content)
    return _with_contents(turn, contents)


def with_replay_closed(turns: Sequence[Turn]) -> list[Turn]:
    """For Gemini, which wants its signature on every call since the user last spoke."""
    for index in reversed(range(len(turns))):
        results = [c for c in turns[index].contents if isinstance(c, ContentToolResult)]
        if turns[index].role == "user" and not results:
            break
        if results and results[0].id.startswith(REPLAYED):
            pause = [AssistantTurn("(The work was paused here.)"), UserTurn("Go on.")]
            return [*turns[: index + 1], *pause, *turns[index + 1 :]]
    return list(turns)


class CallIds:
    """Replaces ids that are repeated or oddly spelled, the same way in every request."""

    def __init__(self, allowed: re.Pattern[str] = _PLAIN_ID) -> None:
        self._allowed = allowed
        self._used: set[str] = set()

    def for_call(self, given: str) -> str:
        if given in self._used or not self._allowed.fullmatch(given):
            given = f"call{len(self._used):05d}"
        self._used.add(given)
        return given


def sendable(
    turns: Sequence[Turn], *, takes_back: TakesBack = is_reasoning, ids: CallIds | None = None
) -> list[Turn]:
    """None is empty, and results come right after their calls.

    Of reasoning, remarks, and what the provider itself made or did, a model gets only what it
    `takes_back`.
    """
    result: list[Turn] = []
    calls: dict[str, ContentToolRequest] = {}  # of the last turn, as sent, by the ids given
    for turn in turns:
        if any(isinstance(content, ContentToolResult) for content in turn.contents):
            result += _results_then_files(turn, calls)
            calls = {}
            continue
        contents: list[Content] = [*turn.contents]
        if turn.role == "assistant":
            contents = _taken_back(turn, takes_back)
        if not contents:
            continue
        if calls:  # Turns from a plain chatlas Chat can end in calls that were cut off.
            result.append(UserTurn([unfinished(call) for call in calls.values()]))
        calls = {}
        for index, content in enumerate(contents):
            if isinstance(content, ContentToolRequest):
                contents[index] = calls[content.id] = _sendable_call(content, ids)
        result.append(_with_contents(turn, contents))
    return result


def _taken_back(turn: Turn, takes_back: TakesBack) -> list[Content]:
    contents: list[Content] = []
    for content in turn.contents:
        if not isinstance(content, _ONLY_FOR_ITS_MAKER) or takes_back(content):
            contents.append(content)
        elif isinstance(content, ContentImage):
            contents.append(ContentText(text="[You made an image here.]"))
    while contents and is_reasoning(contents[-1]):  # It must lead to something.
        contents.pop()
    return contents


def _sendable_call(call: ContentToolRequest, ids: CallIds | None) -> ContentToolRequest:
    """A model may write a call that its own provider would refuse to be sent."""
    changes: dict[str, object] = {}
    sendable_id = ids.for_call(call.id) if ids else call.id
    if sendable_id != call.id:
        changes["id"] = sendable_id
    if not _PLAIN_NAME.fullmatch(call.name) or (ids and not _PLAIN_ID.fullmatch(call.name)):
        changes["name"] = sendable_name(call.name) or "unnamed"
    if not isinstance(call.arguments, dict):
        changes["arguments"] = {"arguments": call.arguments}
    return call.model_copy(update=changes) if changes else call


def _results_then_files(turn: Turn, calls: dict[str, ContentToolRequest]) -> list[Turn]:
    results: list[Content] = []
    rest: list[Content] = []
    for content in turn.contents:
        if not isinstance(content, ContentToolResult):
            rest.append(content)
            continue
        call = calls.get(content.id, content.request)
        if call and (call.id, call.name) != (content.id, content.name):
            content = content.model_copy(update={"request": call})
        parts = content.value if isinstance(content.value, list) else [content.value]
        files = files_in(parts)
        if files:
            text = "\n".join(part for part in parts if isinstance(part, str))
            rest += [ContentText(text=f"The files from tool call {content.id}:"), *files]
            content = content.model_copy(update={"value": f"{text}\nIts files follow.".strip()})
        results.append(content)
    first = _with_contents(turn, results)
    if len(results) > len(calls):  # In a plain chatlas Chat, a generator leaves several.
        first = with_results_joined(first)
    return [first, UserTurn(rest)] if rest else [first]


def _with_contents(turn: Turn, contents: list[Content]) -> Turn:
    return turn if contents == turn.contents else turn.model_copy(update={"contents": contents})
