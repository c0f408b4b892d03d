"""The tools with which an agent keeps its notes."""

from .._errors import Refusal
from .._threads import in_thread
from ..runtime import LEAD, current_call
from ..tools import OwnTool, text_parameter
from ._memory import Memory, count_uses, read_notes
from ._relevance import by_relevance
from ._tree import tree_of

MAX_RECALLED = 10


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
    job, kept = current_call.get().job, await read_notes(memory, agent)
    if agent == LEAD and tree_of(job).remembers_unasked and not kept.is_automatic:
        raise Refusal("The user has turned memory off.")
    found = (await in_thread(lambda: by_relevance(kept.notes, query)))[:MAX_RECALLED]
    if not job.permissions.subtask_depth:
        used = {each.note.id for each in found if each.score or not query.strip()}
        await count_uses(memory, agent, used)
    lines = (f"{note.id} ({note.written_at:%Y-%m-%d}): {note.text}" for note, _ in found)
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
