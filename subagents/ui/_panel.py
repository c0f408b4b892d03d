"""The panel as a Shiny module. All that it sends has passed the disclosure policy."""

import functools
import json
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from htmltools import HTMLDependency, Tag, TagList, tags
from shiny import Inputs, Outputs, Session, module, reactive, ui
from shinychat import chat_ui

from .._version import __version__
from ..history import SubagentHistory, Tab, tab_of
from ..reports import ASSETS, FORMATS, plotly_script
from ._asking import serve_asking
from ._controls import serve_controls
from ._list import ListFeed
from ._messages import field
from ._notes import serve_notes
from ._on_demand import serve_on_demand
from ._picked import PickedFeed
from ._sidebar import serve_sidebar
from ._transfers import Transfers

_record_style = HTMLDependency(
    "shiny-subagents-record",
    __version__,
    source={"subdir": str(ASSETS)},
    script={"src": "viewers.js", "defer": ""},
    stylesheet=[{"href": f"{name}.css"} for name in ("record", "prose", "files")],
    all_files=True,
)
_assets = HTMLDependency(
    "shiny-subagents",
    __version__,
    source={"subdir": str(files(__package__) / "www")},
    script={"src": "panel.js", "type": "module"},
    stylesheet=[{"href": f"{name}.css"} for name in ("panel", "controls")],
    all_files=True,
)


@functools.cache
def _chart_libraries() -> TagList:
    """The page is told where they are, and loads one when it first has such a chart."""

    def address(dependency: HTMLDependency, script: str) -> str:
        return f"../{dependency.name}-{dependency.version}/{script}"

    vega, script = address(_record_style, "vega.min.js"), plotly_script()
    if script is None:
        return TagList(Tag("subagent-charts", data_vega=vega))
    source: Any = {"subdir": str(script.parent)}
    plotly = HTMLDependency("shiny-subagents-plotly", version("plotly"), source=source)
    return TagList(
        Tag("subagent-charts", data_vega=vega, data_plotly=address(plotly, script.name)), plotly
    )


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


def subagent_chat_server(id: str, conversation: SubagentHistory, *, steering: bool = False) -> None:
    """Fill the panel, and show approval requests and handoffs above the chat's message box.

    Args:
        id: The panel's id.
        conversation: What `subagent_chat` or `subagent_chat_history` returned.
        steering: Whether users may stop, steer, question and retry the subagents that they can see.

    Example:
        >>> subagent_chat_server("panel", subagent_chat("chat", lead=lead, requester=me))
    """
    if not isinstance(conversation, SubagentHistory):
        raise TypeError("conversation must come from subagent_chat() or subagent_chat_history().")
    _serve(id, tab_of(conversation), steering)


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
        _chart_libraries(),
        _record_style,
        _assets,
    )


@module.server
def _serve(input: Inputs, output: Outputs, session: Session, tab: Tab, steering: bool) -> None:
    listing = ListFeed(session, tab)
    picked = PickedFeed(session, tab, steering=steering)
    serve_controls(input, session, tab)
    serve_sidebar(input, session, tab)
    serve_notes(input, session, tab.lead)
    serve_on_demand(input, session, tab)
    Transfers(input, session, tab)
    if steering:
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
