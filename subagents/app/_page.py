"""The page."""

import os
import sys
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from pathlib import Path

from htmltools import HTML, HTMLDependency, Tag, TagList, tags
from shiny import ui
from shinychat import chat_drawer, chat_nav_panel, chat_sidebar, page_chat

from .._version import __version__
from ..ui import subagent_audit_ui, subagent_chat_button, subagent_chat_ui
from ._security import LOCK_SCRIPT

CHAT_ID = "chat"
AUDIT_ID = "audit"
PANEL_ID = "subagents"

_assets = HTMLDependency(
    "shiny-subagents-app",
    __version__,
    source={"subdir": str(files(__package__) / "www")},
    script=[{"src": "app.js"}, {"src": "reconnect.js"}],
    stylesheet={"href": "app.css"},
    head=TagList(tags.link(rel="icon", href="data:,"), tags.script(HTML(LOCK_SCRIPT))),
)


def page(title: str, last_line: Tag, settings: list[Tag], *, has_audit: bool) -> TagList:
    _fit_attachments_to_host()
    pages = [chat_nav_panel("Agents", ui.output_ui("agents_list"))]
    if settings:
        pages.append(chat_nav_panel("Settings", *settings))
    if has_audit:
        pages.append(chat_nav_panel("Audit", subagent_audit_ui(AUDIT_ID), content_width=960))
    drawer = chat_drawer(subagent_chat_ui(PANEL_ID), title="Subagents", width=520, open=False)
    chat = page_chat(
        title,
        id=CHAT_ID,
        lang="en",
        sidebar=chat_sidebar(history=True),
        toolbar=subagent_chat_button(PANEL_ID),
        pages_navbar=pages,
        drawer=drawer,
        allow_attachments=True,
        footer=last_line,
    )
    return TagList(chat, _assets)


def own_settings(*, has_weather: bool, has_gmail: bool) -> list[Tag]:
    place = tags.section(
        tags.h2("Your place", class_="h5"),
        tags.p(
            "For questions on the weather that name no place. This browser keeps it, "
            "and the weather service is sent it when you ask."
        ),
        Tag("subagent-place"),
    )
    gmail = tags.section(
        tags.h2("Gmail", class_="h5 mt-4"),
        tags.p(
            "Lets a subagent read your mail, and never send any. What it reads is sent "
            "to the model, and saved with the conversation."
        ),
        Tag("subagent-gmail", data_panel=f"{PANEL_ID}-panel"),
    )
    return [*([place] if has_weather else []), *([gmail] if has_gmail else [])]


def _fit_attachments_to_host() -> None:
    """Shiny Server ends the session at a message of 16 MiB. Have the page refuse it first."""
    if Path(sys.argv[0]).name == "SockJSAdapter.py":
        os.environ.setdefault("SHINYCHAT_MAX_ATTACHMENT_SIZE", str(11 * 2**20))


def greeting(examples: Sequence[str], *, delegates: bool) -> str:
    if not delegates:
        return "### What can I do for you?"
    return "\n".join(
        [
            "### What can I hand off for you?",
            "I pass each part of a request to a subagent. "
            "What each one did is saved with the conversation.\n",
            *(f'- <span class="suggestion submit">{escape(text)}</span>' for text in examples),
        ]
    )


def footer(model: str | None) -> Tag:
    if model:
        return tags.span(f"Model: {model}", Tag("subagent-spent", data_panel=f"{PANEL_ID}-panel"))
    return tags.span(
        "No language model is in use: a keyword router answers. To choose one, start with ",
        tags.code("--model provider/model", class_="text-nowrap"),
        " or set ",
        tags.code("CHATLAS_CHAT_PROVIDER_MODEL"),
        ".",
    )
