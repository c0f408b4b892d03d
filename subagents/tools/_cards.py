"""The card that a tool asks to be shown with, in a form that can be saved."""

from typing import Any

from chatlas import ContentToolResult
from htmltools import TagList

from ..records import Card, map_text, mask_given, well_formed
from ._values import printed

_MARKUP_FIELDS = ("icon", "html", "footer")


def card_of(result: ContentToolResult) -> Card | None:
    """The card of a `plain` result, with the title and icon from its tool's annotations."""
    tool = result.request and result.request.tool
    annotations: dict[str, Any] = dict(tool.annotations or {}) if tool else {}
    icon = (annotations.get("extra") or {}).get("icon")
    fields = {"title": annotations.get("title"), "icon": icon and _markup(icon)}
    for name, value in (result.extra or {}).get("display", {}).items():
        fields[name] = value["html"] if name in _MARKUP_FIELDS else value
    return Card.model_validate(fields) if any(fields.values()) else None


def _card(display: Any) -> Card | None:
    try:
        given = {k: v for k, v in dict(display or {}).items() if k in Card.model_fields and v}
    except (TypeError, ValueError):
        return None
    fields: dict[str, Any] = {"open": bool(given.pop("open", False))}
    for name, value in given.items():
        fields[name] = _markup(value) if name in _MARKUP_FIELDS else printed(value)
    return Card(**fields) if given or fields["open"] else None


def _markup(value: Any) -> str:
    """shinychat takes a string here as HTML. Scripts and styles that a tag needs are dropped."""
    try:
        return well_formed(value if isinstance(value, str) else TagList(value).render()["html"])
    except Exception:
        return printed(value)


def stored_display(display: object) -> dict[str, Any] | None:
    """A tool's `ToolResultDisplay`, as shinychat stores one."""
    card = _card(display)
    if card is None:
        return None
    return {
        name: {"html": value, "dependencies": []} if name in _MARKUP_FIELDS else value
        for name, value in map_text(card, mask_given).model_dump(exclude_defaults=True).items()
    }
