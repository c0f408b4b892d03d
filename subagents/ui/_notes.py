"""The dialog in which users read and delete what agents remember about them."""

from itertools import groupby
from operator import attrgetter

from htmltools import Tag, TagChild, tags
from shiny import Inputs, Session, reactive, render, ui

from ..runtime._lead import LeadAgent
from ..runtime._memory import Note
from ._messages import field


def serve_notes(input: Inputs, session: Session, lead: LeadAgent) -> None:
    version = reactive.Value(0)

    @reactive.effect
    @reactive.event(input.panel_memory)
    def open_dialog() -> None:
        version.set(version() + 1)
        body = tags.div(
            ui.output_ui("notes"), class_="subagents-memory", data_panel=session.ns("panel")
        )
        close = ui.modal_button("Close", class_="btn-secondary")
        ui.modal_show(ui.modal(body, title="What agents remember", easy_close=True, footer=close))

    @session.output(suspend_when_hidden=False)
    @render.ui
    async def notes() -> TagChild:
        if not version() or lead.memory is None:
            return None
        try:
            found = sorted(await lead.memory.notes(), key=attrgetter("agent"))
        except Exception:
            return tags.p("The notes could not be read. Try again.", role="alert")
        if not found:
            return tags.p("No agent has kept a note about you.", class_="subagents-note")
        return [_section(agent, list(own)) for agent, own in groupby(found, attrgetter("agent"))]

    @reactive.effect
    @reactive.event(input.panel_forget)
    async def forget() -> None:
        message = input.panel_forget()
        if lead.memory and (agent := field(message, "agent", str)):
            try:
                await lead.memory.forget(agent, field(message, "note", str))
            except Exception:
                ui.notification_show("The note could not be deleted. Try again.", type="warning")
            version.set(version() + 1)


def _section(agent: str, notes: list[Note]) -> Tag:
    def button(label: str, name: str, note: str | None = None) -> Tag:
        return tags.button(
            label,
            type="button",
            class_="btn btn-link btn-sm",
            aria_label=name,
            data_agent=agent,
            data_note=note,
        )

    rows = [
        tags.li(
            tags.span(note.text, class_="subagents-verbatim"),
            tags.time(f"{note.written_at:%Y-%m-%d}"),
            button("Delete", f"Delete the note: {note.text[:80]}", note.id),
        )
        for note in notes
    ]
    return tags.section(
        tags.header(tags.h3(agent), button("Delete all", f"Delete all notes of {agent}")),
        tags.ul(rows),
    )
