"""The dialog in which users read and delete what agents remember about them."""

from shiny import Inputs, Session, reactive

from ..agents import LeadAgent
from ._messages import field, post


def serve_notes(input: Inputs, session: Session, lead: LeadAgent) -> None:
    @reactive.effect
    @reactive.event(input.panel_memory)
    async def list_or_forget() -> None:
        if lead.memory is None:
            return
        message = input.panel_memory()
        try:
            agent = field(message, "agent", str)
            if agent:
                await lead.memory.forget(agent, field(message, "note", str))
            notes = [
                {"id": n.id, "agent": n.agent, "text": n.text, "day": f"{n.written_at:%Y-%m-%d}"}
                for n in await lead.memory.notes()
            ]
        except Exception:
            await post(session, "subagents-notes", error="The store did not answer. Try again.")
        else:
            await post(session, "subagents-notes", notes=notes)
