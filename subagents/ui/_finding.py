"""A search of stored conversations, as the sidebar and the audit page ask for it and show it."""

from datetime import date
from typing import Any

from .._errors import Refusal
from ..audit import MAX_HITS, Found, Hit, Look, Query
from ..records import clip
from ..reports import decision, status_label
from ._messages import field
from ._requests import Answer

PAGE_HITS = 20
MAX_ARGUMENT_CHARS = 2_000
MAX_LOOKS = 500


def query_in(message: object, owner: str | None) -> tuple[Query, int]:
    """And the most hits that are wanted."""
    chosen = {name: field(message, name, str) or None for name in ("agent", "status", "tool")}
    try:
        query = Query(
            field(message, "words", str) or "",
            owner=owner,
            model=field(message, "model", str),
            since=day_in(message, "since"),
            until=day_in(message, "until"),
            approvals=bool(field(message, "approvals", bool)),
            **chosen,
        )
    except ValueError as error:
        raise Refusal(str(error)) from None
    pages = max(1, field(message, "pages", int) or 1)
    return query, min(pages * PAGE_HITS, MAX_HITS)


def day_in(message: object, name: str) -> date | None:
    text = field(message, name, str)
    try:
        return date.fromisoformat(text) if text else None
    except ValueError:
        raise Refusal("A day is written as 2026-01-31.") from None


def shown_hits(found: Found) -> Answer:
    is_full = found.has_more and len(found.hits) == MAX_HITS
    notes = [f"These are the latest {MAX_HITS:,}. Add a word or a filter."] if is_full else []
    hits = list(map(_shown, found.hits))
    return {"hits": hits, "more": found.has_more and not is_full, "notes": [*found.notes, *notes]}


def shown_looks(looks: list[Look], titles: dict[str, str]) -> Answer:
    """`looks` may be one more than are shown."""
    rows = [
        {
            "at": look.at.isoformat(),
            "who": person(look.who),
            "action": look.action,
            "owner": person(look.owner),
            "conversation": titles.get(look.conversation_id, look.conversation_id),
            "delegation": look.delegation_id,
        }
        for look in looks[:MAX_LOOKS]
    ]
    return {"looks": rows, "more": len(looks) > MAX_LOOKS}


def person(name: str) -> str:
    """An owner or a visitor, as people know them. No user's name can pass for another kind."""
    kind, _, rest = name.partition(":")
    if kind == "user" and ":" not in rest:
        return rest
    return f"{kind}:{rest[:8]} (not signed in)" if kind == "browser" else name


def _shown(hit: Hit) -> dict[str, Any]:
    call = hit.call
    return {
        "owner": hit.owner,
        "person": person(hit.owner),
        "chat": hit.chat_id,
        "conversation": hit.conversation_id,
        "title": hit.title,
        "id": hit.delegation_id,
        "question": hit.question,
        "step": hit.step,
        "agent": hit.agent,
        "status": hit.status and status_label(hit.status),
        "at": hit.at.isoformat(),
        "snippet": ["", "", clip(call.arguments, MAX_ARGUMENT_CHARS)] if call else hit.snippet,
        "decision": decision(call.name, call.approval) if call and call.approval else None,
    }
