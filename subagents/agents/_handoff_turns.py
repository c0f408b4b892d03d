"""What other agents add to an agent's turns: it is saved with them, and its model gets summaries.

Each stretch of another agent's speech, each closing summary, each report from the background, and
whatever joins the user's message is a marked call and its result. So the turns stay valid, and the
marks survive wherever the turns are stored.
"""

from collections.abc import Callable, Iterable, Sequence

from chatlas import AssistantTurn, ContentToolRequest, ContentToolResult, Turn, UserTurn
from chatlas.types import ContentText

from ..records import DelegationRecord, Outcome, clip
from ..runtime import Tree, is_question, mark, new_id, read_mark, summary_of
from ..tools import REFERENCE, with_note

SPEAKER = "speaker"  # the name of the agent that has the conversation
RETURNED = "returned"  # the name of the one that has given it back
REPORTED = "reported"  # the id of background work whose outcome this is
ADDED = "added"  # what the user added to a reply that was under way
RECALLED = "recalled"  # the ids of the notes that came with a message

_STAND_IN = "(Another agent had the conversation here.)"


def speaker_turns(agent: str, anchor: str | None) -> list[Turn]:
    """What the agent says is added to the first of these."""
    return _pair(ContentToolResult(value=f"{agent} spoke."), speaker=agent, anchor=anchor)


def add_speech(turn: Turn, text: str) -> None:
    last = turn.contents[-1]
    if isinstance(last, ContentText):
        last.text += text
    else:
        turn.contents.append(ContentText(text=text))


def leave_open(speech: Turn, record: DelegationRecord) -> None:
    """Mark the end of a reply after which a handoff still has the conversation."""
    call = _call_in(speech)
    assert call
    mark(call, open=record.delegation_id, agent=record.agent, requests=str(record.usage.requests))


def left_open(
    earlier: Sequence[Turn], find: Callable[[str], DelegationRecord | None]
) -> list[Turn]:
    """The return of a handoff that the last reply left open, and that has ended out of sight."""
    call = _call_in(earlier[-2]) if len(earlier) > 1 else None
    delegation_id = read_mark(call, "open")
    if not delegation_id:
        return []
    record = find(delegation_id)
    # If it has worked since, it did so on another branch, and its summary belongs there.
    ours = record and str(record.usage.requests) == read_mark(call, "requests")
    outcome = record.outcome if record and ours and record.outcome.settled else None
    return return_turns(read_mark(call, "agent") or "", outcome or Outcome(status="interrupted"))


def return_turns(agent: str, outcome: Outcome, tree: Tree | None = None) -> list[Turn]:
    if outcome.status != "completed":  # Its partial work is the exchange itself.
        outcome = Outcome(status=outcome.status, error=outcome.error, files=outcome.files)
    return _pair(summary_of(outcome, tree), returned=agent)


def report_turns(delegation_id: str, agent: str, task: str, outcome: Outcome) -> list[Turn]:
    heading = f"The background work of {agent} has ended. Task: {clip(task, 200)}"
    result = ContentToolResult(value=f"{heading}\n{summary_of(outcome).value}")
    return _pair(result, reported=delegation_id)


def added_turns(text: str, for_speaker: str | None = None) -> list[Turn]:
    """As a turn of the user's, shinychat would take it for a new question."""
    result = ContentToolResult(value="The user added to their message.")
    return _pair(result, added=text, for_speaker=for_speaker)


def recalled_turns(note_ids: Iterable[str], notes: str, anchor: str | None) -> list[Turn]:
    return _pair(ContentToolResult(value=notes), recalled=" ".join(note_ids), anchor=anchor)


def marks_in(turns: Iterable[Turn], name: str) -> list[str]:
    marks = (read_mark(_call_in(turn), name) for turn in turns if turn.role == "assistant")
    return list(filter(None, marks))


def without_handoffs(turns: Sequence[Turn]) -> list[Turn]:
    """The turns for the model: of each handoff, only its closing summary."""
    kept: list[Turn] = []
    is_handed_off = False
    for turn in turns:
        call = _call_in(turn)
        if read_mark(call, SPEAKER):
            if turn.role == "assistant" and kept and is_question(kept[-1]):
                kept.pop()  # It was put to the other agent.
                if kept and kept[-1].text == _STAND_IN:
                    kept.pop()
            is_handed_off = True
        elif read_mark(call, RETURNED) or read_mark(call, REPORTED):
            summary = turn.contents[0]
            if isinstance(summary, ContentToolResult):
                _add_summary(kept, read_mark(call, RETURNED), summary)
        elif read_mark(call, ADDED):
            if turn.role == "user" and not read_mark(call, "for_speaker"):
                _add_text(kept, read_mark(call, ADDED) or "")
        elif read_mark(call, RECALLED) is not None:
            notes = turn.contents[0]
            if isinstance(notes, ContentToolResult) and notes.value:
                _add_text(kept, str(notes.value))
        elif not (is_handed_off and isinstance(turn, AssistantTurn) and turn.is_partial):
            if is_handed_off and is_question(turn) and kept and kept[-1].role == "user":
                kept.append(AssistantTurn(_STAND_IN))  # Some providers insist on taking turns.
            kept.append(turn)
            is_handed_off = False
    return kept


def _pair(result: ContentToolResult, **marks: str | None) -> list[Turn]:
    call = ContentToolRequest(id=f"call_{new_id()}", name="handoff", arguments={})
    mark(call, **marks)
    return [AssistantTurn([call]), UserTurn([result.model_copy(update={"request": call})])]


def _call_in(turn: Turn) -> ContentToolRequest | None:
    first = turn.contents[0] if turn.contents else None
    if isinstance(first, ContentToolResult):
        return first.request
    return first if isinstance(first, ContentToolRequest) else None


def _add_text(turns: list[Turn], text: str) -> None:
    """Some providers insist on taking turns, so it joins a message that has no answer yet."""
    if turns and is_question(turns[-1]):
        turns[-1] = UserTurn([*turns[-1].contents, text])
    else:
        turns.append(UserTurn(text))


def _add_summary(turns: list[Turn], talked_with: str | None, summary: ContentToolResult) -> None:
    """It joins the last result, as of the call that handed off. With none, it is a note."""
    note = str(summary.value)
    if talked_with:
        note = f"The user has talked with the agent {talked_with}, and is back with you.\n{note}"
    end = len(turns)
    if end and is_question(turns[-1]):
        end -= 1
    at = end - 2 if end and turns[end - 1].text == _STAND_IN else end - 1
    if at >= 0 and turns[at].role == "user" and not is_question(turns[at]):
        *others, last = turns[at].contents
        assert isinstance(last, ContentToolResult)
        last = with_note(last, note)
        if REFERENCE in (summary.extra or {}):
            last.extra = {**(last.extra or {}), **summary.extra}
        turns[at] = UserTurn([*others, last])
    else:
        turns.insert(end, UserTurn(f"[{note}]"))
