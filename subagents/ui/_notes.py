"""The dialog in which users read and delete what agents remember about them."""

import asyncio

from shiny import Inputs, Session, reactive

from .._exceptions import log_unexpected
from .._threads import keep_task
from ..agents import LeadAgent, Memory
from ._messages import field, post


def serve_notes(input: Inputs, session: Session, lead: LeadAgent) -> None:
    in_order = asyncio.Lock()

    async def list_or_forget(memory: Memory, message: object) -> None:
        try:
            async with in_order:
                agent = field(message, "agent", str)
                with reactive.isolate():  # Its owner may be read from the session.
                    if agent:
                        await memory.forget(agent, field(message, "note", str))
                    found = await memory.notes()
        except Exception as error:
            log_unexpected("Reading or deleting notes failed.", error)
            await post(session, "subagents-notes", error="The store did not answer. Try again.")
        else:
            notes = [
                {"id": n.id, "agent": n.agent, "text": n.text, "day": f"{n.written_at:%Y-%m-%d}"}
                for n in found
            ]
            await post(session, "subagents-notes", notes=notes)

    @reactive.effect
    @reactive.event(input.panel_memory)
    def _() -> None:
        if lead.memory:  # In a task, so that a slow store holds up no other session.
            keep_task(list_or_forget(lead.memory, input.panel_memory()))
