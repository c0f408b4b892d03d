"""The turns that a transcript stands for, so that a model can go on from a record."""

import json
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple, cast, get_args

from chatlas import AssistantTurn, ContentToolRequest, ContentToolResult, Turn, UserTurn
from chatlas.types import Content, ContentImageInline, ContentText, ImageContentTypes

from .._errors import Refusal
from ..files import stand_in
from ..models import REPLAYED
from ..records import DelegationRecord, Entry, File, Message, ToolCall
from ..tools import failure, plain, unfinished, with_note
from ._large import refer
from ._marks import is_question, mark
from ._tool_run import files_note

NOT_KEPT = "[The file {name} was given here, and is no longer available.]"


class Replay(NamedTuple):
    turns: list[Turn]
    # The calls that the last turn made, by their place in the transcript. It has no results yet.
    last_calls: dict[int, ContentToolRequest]


def has_whole_transcript(record: DelegationRecord) -> bool:
    return record.retention.transcript == "included" and bool(record.transcript)


def is_unfinished(entry: Entry) -> bool:
    return isinstance(entry, ToolCall) and entry.result is None and entry.error is None


def calls_in(transcript: Sequence[Entry]) -> list[ToolCall]:
    return [entry for entry in transcript if isinstance(entry, ToolCall)]


def replay(transcript: Sequence[Entry], delegation_id: str) -> Replay:
    """Reasoning is left out, since its signatures are not kept. So are notes for readers."""
    turns: list[Turn] = []
    calls: dict[int, ContentToolRequest] = {}
    numbers = count()
    for place, entry in enumerate(transcript):
        if isinstance(entry, ToolCall):
            if not entry.parallel:
                turns += results_turn(transcript, calls)
                calls = {}
            calls[place] = _request_of(entry, f"{REPLAYED}{delegation_id}_{next(numbers)}")
            _add(turns, AssistantTurn([calls[place]]))
        elif isinstance(entry, Message) and not entry.notice and entry.steering != "undelivered":
            turns += results_turn(transcript, calls)
            calls = {}
            contents = _contents_of(entry)
            _add(turns, UserTurn(contents) if entry.role == "user" else AssistantTurn(contents))
    return Replay(turns, calls)


def turns_of(record: DelegationRecord) -> list[Turn]:
    """All of it, closed so that a user's message can follow."""
    turns, last_calls = replay(record.transcript, record.delegation_id)
    turns += results_turn(record.transcript, last_calls)
    if turns[-1].role == "user":
        turns.append(AssistantTurn("(The work ended here.)"))
    return turns


def results_turn(transcript: Sequence[Entry], calls: dict[int, ContentToolRequest]) -> list[Turn]:
    results = [result_of(transcript[place], call) for place, call in calls.items()]
    return [UserTurn(results)] if results else []


def result_of(entry: Entry, request: ContentToolRequest) -> ContentToolResult:
    assert isinstance(entry, ToolCall)
    if entry.error is not None:
        return failure(request, Refusal(entry.error))
    if entry.result is None:
        return unfinished(request)
    files = [_content_of(file) for file in entry.files if not file.sha256]
    value = [entry.result, *files] if files else entry.result
    result = plain(ContentToolResult(value=value, request=request))
    made = [file for file in entry.files if file.sha256]
    if made:
        result = with_note(result, files_note(made))
    if entry.approval and entry.approval.arguments:
        result = with_note(result, f"A person changed the arguments to {entry.approval.arguments}")
    return refer(result, entry.reference) if entry.reference else result


def _request_of(entry: ToolCall, call_id: str) -> ContentToolRequest:
    try:
        arguments = json.loads(entry.arguments)
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):  # They were masked, or the model's own were broken.
        arguments = {"arguments": entry.arguments}
    request = ContentToolRequest(id=call_id, name=entry.name, arguments=arguments)
    if entry.delegation_id:
        mark(request, delegation_id=entry.delegation_id)
    return request


def _contents_of(message: Message) -> list[Content]:
    given = message.files if message.role == "user" else ()
    return [ContentText(text=message.text or "(no text)"), *map(_content_of, given)]


def _content_of(file: File) -> Content:
    if file.sha256:
        return stand_in(file)
    if file.data and file.media_type in get_args(ImageContentTypes):
        kind = cast(ImageContentTypes, file.media_type)
        return ContentImageInline(image_content_type=kind, data=file.data)
    return ContentText(text=NOT_KEPT.format(name=file.name))


def _add(turns: list[Turn], turn: Turn) -> None:
    """It joins the last turn, if the same side spoke there."""
    is_same_side = turns and turns[-1].role == turn.role
    if is_same_side and (turn.role == "assistant" or is_question(turns[-1])):
        turns[-1].contents += turn.contents
    else:
        turns.append(turn)
