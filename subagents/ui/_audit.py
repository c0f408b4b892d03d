"""The audit page as a Shiny module. It only reads, and asks again each time who is there."""

import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from htmltools import Tag, TagList
from shiny import Inputs, Outputs, Session, module, reactive
from shinychat.types import ConversationPartition

from .._errors import Refusal
from .._threads import in_thread
from ..audit import NOT_ALL_INDEXED, Audit, Figures, Inquiry, inquiry_of
from ..records import check_function
from ..reports import FORMATS, file_name, time_taken
from ._assets import assets
from ._finding import MAX_LOOKS, day_in, person, query_in, shown_hits, shown_looks
from ._messages import field, post
from ._requests import Answer, Requests
from ._viewing import Viewing

MAX_ROWS = 500

NOT_AN_AUDITOR = "You may not use the audit page."


def subagent_audit_ui(id: str) -> TagList:
    """The audit page: usage, a search across owners, approvals, and the access log.

    Args:
        id: Its id, which `subagent_audit_server` is given too.

    Example:
        >>> chat_nav_panel("Audit", subagent_audit_ui("audit"))
    """
    return _page(id)


def subagent_audit_server(id: str, audit: Callable[[], Audit | None]) -> None:
    """Fill the audit page.

    Args:
        id: The page's id.
        audit: Returns the visitor's `Audit`, or None if they are no auditor. It is called for
            each request, and twice a second while they have a conversation open.

    Example:
        >>> subagent_audit_server("audit", lambda: audit if user.is_auditor else None)
    """
    check_function("audit", audit, arguments=0)
    _serve(id, audit)


@module.ui
def _page() -> TagList:
    formats = json.dumps({name: known.label for name, known in FORMATS.items()})
    panel = module.resolve_id("panel")
    return TagList(Tag("subagent-audit", data_panel=panel, data_formats=formats), assets())


@module.server
def _serve(
    input: Inputs, output: Outputs, session: Session, audit: Callable[[], Audit | None]
) -> None:
    requests = Requests(input, session)
    viewing = Viewing(session, requests)

    @reactive.effect
    async def say_who_may() -> None:
        await post(session, "subagents-audit", allowed=audit() is not None)

    def inquiry() -> Inquiry:
        current = audit()
        if current is None:
            raise Refusal(NOT_AN_AUDITOR)
        return inquiry_of(current, is_patient=False)

    async def usage(message: object) -> Answer:
        by: Any = field(message, "by", str)
        only = {name: field(message, name, str) for name in ("owner", "agent", "model")}
        days = day_in(message, "since"), day_in(message, "until")
        try:
            figures, is_whole = await inquiry().usage(by, only, *days)
        except ValueError as error:
            raise Refusal(str(error)) from None
        shown = figures[-MAX_ROWS:] if by == "day" else figures[:MAX_ROWS]
        notes = [] if is_whole else [NOT_ALL_INDEXED]
        if len(shown) < len(figures):
            notes.append(f"The table has {MAX_ROWS} of {len(figures):,} rows. The total has all.")
        rows = [_row(each, person(each.key) if by == "owner" else each.key) for each in shown]
        return {"rows": rows, "total": _row(_sum(figures), "Total"), "notes": notes}

    async def search(message: object) -> Answer:
        return shown_hits(await inquiry().search(*query_in(message, field(message, "owner", str))))

    async def looks(message: object) -> Answer:
        found = await inquiry().access_log(field(message, "owner", str), MAX_LOOKS + 1)
        return shown_looks(found, {})

    async def open_conversation(message: object) -> Answer:
        key = _key_in(message)

        async def still_holds() -> bool:
            return inquiry().visitor.may_open(key)

        return await viewing.show(await inquiry().report(key, "opened", files=True), still_holds)

    async def export(message: object) -> Answer:
        chosen = FORMATS.get(field(message, "format", str) or "")
        if chosen is None:
            raise Refusal("There is no such format.")
        report = await inquiry().report(_key_in(message), "exported", files=chosen.holds_files)
        text = await in_thread(lambda: chosen.write(report))
        return {
            "name": file_name(report, chosen.extension),
            "type": chosen.media_type,
            "text": text,
        }

    requests.handlers |= {"usage": usage, "search": search, "looks": looks}
    requests.handlers |= {"open": open_conversation, "export": export}


def _key_in(message: object) -> tuple[ConversationPartition, str]:
    chat, owner, id = (
        field(message, name, str) or "" for name in ("chat", "owner", "conversation")
    )
    return ConversationPartition(chat, owner), id


def _row(figures: Figures, label: str) -> dict[str, Any]:
    time = time_taken(figures.seconds) if figures.seconds else "0"
    return asdict(figures) | {"label": label or "(no model)", "time": time}


def _sum(figures: list[Figures]) -> Figures:
    names = Figures.__annotations__.keys() - {"key", "cost"}
    sums = {name: sum(getattr(each, name) for each in figures) for name in names}
    is_priced = all(each.cost is not None for each in figures)
    return Figures(key="", cost=sums["known_cost"] if is_priced else None, **sums)
