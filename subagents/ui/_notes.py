"""The dialog in which users read and delete what agents remember, and can turn that off."""

import asyncio

from shiny import Inputs, Session, reactive, ui

from .._exceptions import log_unexpected
from .._threads import keep_task
from ..agents import Memory, Revision, is_automatic, set_automatic, undo
from ..history import Tab
from ..runtime import LEAD
from ._messages import field, post

NO_ANSWER = "The store did not answer. Try again."


def just_noted(tab: Tab) -> dict[str, list[str]] | None:
    """What the last message changed in the notes, while that can be undone."""
    revision = tab.work.noted
    if revision is None:
        return None
    renewed = {note.id for note in revision.added}
    return {
        "added": [note.text for note in revision.added],
        "removed": [note.text for note in revision.removed if note.id not in renewed],
    }


def serve_notes(input: Inputs, session: Session, tab: Tab) -> None:
    lead, in_order = tab.lead, asyncio.Lock()
    has_a_switch = tab.dispatcher.setup.remembers == "auto"

    async def take_back(memory: Memory, revision: Revision) -> None:
        try:
            async with in_order:
                with reactive.isolate():
                    await undo(memory, LEAD, revision)
        except Exception as error:
            log_unexpected("Undoing a note failed.", error)
            ui.notification_show(NO_ANSWER, type="warning", session=session)
        else:
            tab.work.noted = None
            tab.changed()

    async def list_or_forget(memory: Memory, message: object) -> None:
        try:
            async with in_order:
                agent = field(message, "agent", str)
                with reactive.isolate():  # Its owner may be read from the session.
                    if agent:
                        await memory.forget(agent, field(message, "note", str))
                        tab.work.noted = None  # An undo could bring it back.
                        tab.changed()
                    choice = field(message, "automatic", bool)
                    if has_a_switch and choice is not None:
                        await set_automatic(memory, choice)
                    found = await memory.notes()
                    automatic = await is_automatic(memory) if has_a_switch else None
        except Exception as error:
            log_unexpected("Reading or deleting notes failed.", error)
            await post(session, "subagents-notes", error=NO_ANSWER)
        else:
            notes = [
                {"id": n.id, "agent": n.agent, "text": n.text, "day": f"{n.written_at:%Y-%m-%d}"}
                for n in found
            ]
            await post(session, "subagents-notes", notes=notes, automatic=automatic)

    @reactive.effect
    @reactive.event(input.panel_memory)
    def _() -> None:
        if lead.memory:  # In a task, so that a slow store holds up no other session.
            keep_task(list_or_forget(lead.memory, input.panel_memory()))

    @reactive.effect
    @reactive.event(input.panel_undo_notes)
    def _() -> None:
        if lead.memory and tab.work.noted:
            keep_task(take_back(lead.memory, tab.work.noted))
