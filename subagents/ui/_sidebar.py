"""What the page adds to shinychat's sidebar: marks, older conversations, and search."""

from shiny import Inputs, Session, reactive

from ..history import Tab
from ._messages import Sender, field


def serve_sidebar(input: Inputs, session: Session, tab: Tab) -> None:
    sender, listing = Sender(session, "subagents-sidebar"), tab.listing
    listing.is_paged = True

    async def send() -> None:
        await sender.send(
            chat=tab.chat and tab.chat.id,
            marks=tab.marks if tab.has_long_work else None,
            finds=tab.has_tables,
            more=listing.has_more,
            grows=listing.can_grow,
        )

    if tab.updater:
        tab.updater.steps.append(send)

    @reactive.effect
    @reactive.event(input.panel_titles)
    def search() -> None:
        listing.search(field(input.panel_titles(), "words", str) or "")

    @reactive.effect
    @reactive.event(input.panel_older)
    def show_more() -> None:
        listing.show_more()
