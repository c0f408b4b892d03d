"""`remembers="auto"`: notes come with a message, and new ones are drawn from it afterwards."""

from collections.abc import Container, Sequence

from chatlas import Turn

from .._errors import LimitReached
from .._exceptions import log_unexpected
from .._threads import in_thread
from ..runtime import LEAD, Budget, Exchange, Job, Limits, Permissions
from ._handoff_turns import ADDED, RECALLED, marks_in, recalled_turns
from ._live_work import LiveWork
from ._memory import Memory, Note, Revision, count_uses, read_notes
from ._note_taker import NoteTaker, NoteTaking
from ._relevance import by_relevance
from ._replies import typed_text
from ._reply import Reply
from ._tree import tree_of

BEST_MATCHES = 15
MOST_IMPORTANT = 10  # These come whatever the message says.
MAX_SENT_CHARS = 8_000

_HEADING = "[From your notes on what this user said in other conversations. Use those that matter.]"


async def remember_unasked(
    reply: Reply, exchange: Exchange, work: LiveWork, limits: Limits
) -> None:
    """Before the reply's first request. No fault here spoils the reply."""
    memory, said = tree_of(reply).memory, typed_text(reply.asked[-1])
    work.noted = None
    if memory is None:
        return reply.notify("Nothing is remembered, since the lead was given no memory.")
    try:
        recalled = await _recalled(memory, said, reply.asked)
    except Exception as error:
        log_unexpected("Reading notes failed.", error)
        return reply.notify("Your notes could not be read, so this reply does without them.")
    if recalled is None:
        return
    lines = [f"- {note.text} ({note.written_at:%Y-%m-%d})" for note in recalled]
    text = "\n".join([_HEADING, *lines]) if lines else ""
    exchange.turns += recalled_turns((note.id for note in recalled), text, reply.tree.anchor)

    def show(revision: Revision) -> None:
        work.noted = revision

    def take_notes(turns: list[Turn]) -> None:
        words = "\n\n".join([said, *marks_in(turns, ADDED)]).strip()
        root = Job(reply.tree, reply.model, Budget.of(limits), Permissions())
        try:
            if words:
                NoteTaking(NoteTaker(memory, show), words, root)
        except LimitReached as limit:
            log_unexpected("The lead's limits allow no notes to be taken.", limit)

    reply.on_completed = take_notes


async def _recalled(memory: Memory, said: str, turns: Sequence[Turn]) -> list[Note] | None:
    """None if the owner has turned this off."""
    kept = await read_notes(memory, LEAD)
    if not kept.is_automatic:
        return None
    given = {note_id for ids in marks_in(turns, RECALLED) for note_id in ids.split()}
    notes = await in_thread(lambda: notes_for(said, kept.notes, given))
    await count_uses(memory, LEAD, {note.id for note in notes})
    return notes


def notes_for(message: str, notes: Sequence[Note], given: Container[str] = ()) -> list[Note]:
    """Less those that the conversation has been `given` already."""
    ranked = [each.note for each in by_relevance(notes, message)]
    best, rest = ranked[:BEST_MATCHES], ranked[BEST_MATCHES:]
    rest.sort(key=lambda note: note.importance, reverse=True)
    chosen, room = [], MAX_SENT_CHARS
    for note in (*best, *rest[:MOST_IMPORTANT]):
        if note.id not in given and len(note.text) <= room:
            chosen.append(note)
            room -= len(note.text)
    return chosen
