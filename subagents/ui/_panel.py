"""The panel as a Shiny module. All that it sends has passed the disclosure policy."""

import json

from htmltools import Tag, tags
from shiny import Inputs, Outputs, Session, module, reactive, ui
from shinychat import chat_ui

from ..conversations import is_only_a_browser
from ..history import SubagentHistory, Tab, tab_of
from ..reports import FORMATS
from ._adding import serve_adding
from ._asking import serve_asking
from ._assets import assets
from ._controls import serve_controls
from ._feedback import serve_feedback
from ._list import ListFeed
from ._messages import Sender, field
from ._notes import serve_notes
from ._on_demand import serve_on_demand
from ._picked import PickedFeed
from ._questions import serve_questions
from ._requests import Requests
from ._sharing import serve_sharing
from ._sidebar import serve_sidebar
from ._transfers import Transfers


def subagent_chat_button(id: str) -> Tag:
    """A "Subagents" button that opens the chat's drawer.

    Args:
        id: The panel's id.

    Example:
        >>> ui.page_fillable(subagent_chat_button("panel"), chat_ui("chat", drawer=drawer))
    """
    return _button(id)


def subagent_chat_ui(id: str) -> Tag:
    """The panel, for a `chat_drawer()` or any other place in a page.

    Args:
        id: The panel's id, which `subagent_chat_server` is given too.

    Example:
        >>> chat_ui("chat", drawer=chat_drawer(subagent_chat_ui("panel")))
    """
    return _panel(id)


def subagent_chat_server(
    id: str,
    conversation: SubagentHistory,
    *,
    steering: bool = False,
    sharing: bool = False,
    feedback: bool = False,
) -> None:
    """Fill the panel, and show approval requests and handoffs above the chat's message box.

    Args:
        id: The panel's id.
        conversation: What `subagent_chat` or `subagent_chat_history` returned.
        steering: Whether users may add to a running reply, and stop, steer, question and retry the
            subagents that they can see.
        sharing: Whether owners may make read-only links, and visitors open them.
        feedback: Whether owners may give a thumb and a note. This and `sharing` need
            `subagent_chat` with a store from `open_store`.

    Example:
        >>> subagent_chat_server("panel", subagent_chat("chat", lead=lead, requester=me))
    """
    serve_panel(id, conversation, steering=steering, sharing=sharing, feedback=feedback)


def serve_panel(
    id: str, conversation: SubagentHistory, *, steering: bool, sharing: bool, feedback: bool
) -> Requests:
    """The app answers more kinds of request through what this returns."""
    if not isinstance(conversation, SubagentHistory):
        raise TypeError("conversation must come from subagent_chat() or subagent_chat_history().")
    tab = tab_of(conversation)
    if (sharing or feedback) and not tab.has_tables:
        raise ValueError(
            "sharing and feedback need subagent_chat() with a store from open_store()."
        )
    return _serve(id, tab, steering, sharing, feedback)


@module.ui
def _button() -> Tag:
    count = Tag("subagent-count", data_panel=module.resolve_id("panel"), aria_hidden="true")
    label = tags.span("Subagents", count)
    return ui.input_action_button("toggle", label, class_="btn-sm")


@module.ui
def _panel() -> Tag:
    steps = chat_ui(
        "transcript",
        drawer=False,
        show_history=False,
        fill=False,
        width="100%",
        tool_grouping="none",
    )
    detail = tags.section(
        {"class": "subagents-detail", "aria-label": "Transcript", "tabindex": "-1"},
        Tag("subagent-facts"),
        steps,
        Tag("subagent-tail"),
    )
    formats = {name: known.label for name, known in FORMATS.items()}
    return tags.div(
        {"class": "subagents-panel", "id": module.resolve_id("panel")},
        tags.div(
            Tag("subagent-list", data_formats=json.dumps(formats)),
            detail,
            class_="subagents-layout",
        ),
        assets(),
    )


@module.server
def _serve(
    input: Inputs,
    output: Outputs,
    session: Session,
    tab: Tab,
    steering: bool,
    sharing: bool,
    feedback: bool,
) -> Requests:
    listing = ListFeed(session, tab)
    picked = PickedFeed(session, tab, steering=steering)
    serve_controls(input, session, tab, steering=steering)
    serve_sidebar(input, session, tab)
    serve_notes(input, session, tab)
    serve_on_demand(input, session, tab)
    Transfers(input, session, tab)
    requests, offers = Requests(input, session), Sender(session, "subagents-offers")
    if tab.has_tables:
        serve_questions(requests, tab)
    if sharing:
        serve_sharing(session, requests, tab)
    if feedback:
        serve_feedback(session, requests, tab)

    async def offer() -> None:
        if tab.place and tab.has_tables:
            is_signed_in = not is_only_a_browser(tab.place.partition.scope)
            await offers.send(looks=True, sharing=sharing, isSignedIn=is_signed_in)

    if tab.updater:
        tab.updater.steps.append(offer)
    if steering:
        serve_adding(requests, tab)
        serve_asking(input, session, tab, lambda delegation_id: picked.pick(delegation_id, 0))

    @reactive.effect
    @reactive.event(input.toggle)
    async def toggle() -> None:
        if tab.chat:
            await tab.chat.drawer.toggle()

    @reactive.effect
    @reactive.event(input.panel_pick)
    async def pick() -> None:
        message = input.panel_pick()
        delegation_id, step = field(message, "id", str) or "", field(message, "step", int) or 0
        picked.pick(delegation_id, step, on_any_branch=bool(field(message, "anywhere", bool)))
        if tab.chat and field(message, "show", bool):
            await tab.chat.drawer.show()

    @reactive.effect
    @reactive.event(input.panel_more)
    def show_more() -> None:
        picked.show_more(earlier=input.panel_more() == "earlier")

    @reactive.effect
    @reactive.event(input.panel_search)
    def search() -> None:
        listing.search(field(input.panel_search(), "query", str) or "")

    @reactive.effect
    @reactive.event(input.panel_act)
    def act() -> None:
        message = input.panel_act()
        try:
            running = picked.steerable(tab.reader(), field(message, "id", str))
            if running is None:
                raise ValueError("That subagent is not running, or you may not steer it.")
            match field(message, "action", str):
                case "stop":
                    running.stop("cancelled", "Stopped on request.")
                case "steer":
                    running.steer(field(message, "text", str) or "")
                case "clear":
                    running.clear_steering()
        except ValueError as error:
            ui.notification_show(str(error), type="warning")

    return requests
