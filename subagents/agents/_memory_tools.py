"""The tools with which an agent keeps its notes."""

from .._errors import Refusal
from ..runtime import current_call
from ..tools import OwnTool, text_parameter
from ._memory import MAX_NOTE_CHARS, MAX_RECALLED, Memory, recall_notes
from ._tree import tree_of


def _callers() -> tuple[Memory, str]:
    job = current_call.get().job
    memory = tree_of(job).memory
    if memory is None:
        raise Refusal("This app has nowhere to keep notes: its lead was given no memory.")
    return memory, job.memory_name


async def _remember(note: str, importance: int = 3) -> str:
    memory, agent = _callers()
    try:
        return f"Remembered as {(await memory.remember(agent, note, importance)).id}."
    except ValueError as error:
        raise Refusal(str(error)) from None


async def _recall(query: str = "") -> str:
    memory, agent = _callers()
    in_subtask = current_call.get().job.permissions.subtask_depth > 0
    notes = await recall_notes(memory, agent, query[:MAX_NOTE_CHARS], count=not in_subtask)
    lines = (f"{note.id} ({note.written_at:%Y-%m-%d}): {note.text}" for note in notes)
    return "\n".join(lines) or "You have no notes."


async def _forget(id: str) -> str:
    memory, agent = _callers()
    if not await memory.forget(agent, id):
        raise Refusal(f"You have no note {id!r}.")
    return "Forgotten."


recall = OwnTool(
    _recall,
    "recall",
    f"Read your notes from earlier conversations with this user: the {MAX_RECALLED} that fit best.",
    {"query": text_parameter("Words to look for. Leave it empty for the most important notes.")},
)
MEMORY_TOOLS = [
    recall,
    OwnTool(
        _remember,
        "remember",
        "Keep a note for your later conversations with this user, who can read and delete it.",
        {
            "note": text_parameter("One fact or preference, understandable by itself."),
            "importance": {"type": "integer", "description": "From 1 (minor) to 5 (vital)."},
        },
    ),
    OwnTool(
        _forget,
        "forget",
        "Delete a note of yours that is wrong or out of date.",
        {"id": text_parameter("Its id, as recall shows it.")},
    ),
]
