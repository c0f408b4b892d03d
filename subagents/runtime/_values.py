"""Turns whatever a tool returns into text and files that can be sent and saved."""

import json
from collections.abc import Iterable
from typing import Any, TypeGuard

from chatlas import ContentToolResult
from chatlas.types import (
    Content,
    ContentDocument,
    ContentImage,
    ContentImageInline,
    ContentImageRemote,
    ContentPDF,
    ContentText,
)
from htmltools import TagList

from ..records import Card, File
from ..records._text import well_formed
from ._threads import in_thread

# The key in a result's `extra` that lets its agent open a large result.
REFERENCE = "subagents_reference"

_MARKUP_FIELDS = ("icon", "html", "footer")


def plain(result: ContentToolResult) -> ContentToolResult:
    """The result with its text as the value, or a list of its text and its files."""
    text, files = _text_and_files(result)
    extra = result.extra if isinstance(result.extra, dict) else {}
    kept = {REFERENCE: extra[REFERENCE]} if REFERENCE in extra else {}
    if card := _card(extra.get("display")):
        kept["display"] = _display(card)
    return ContentToolResult(
        value=[text, *files] if files else text,
        error=result.error,
        request=result.request,
        extra=kept or None,
    )


async def plain_off_loop(result: ContentToolResult) -> ContentToolResult:
    """Encoding a value such as a data frame can take long."""
    if isinstance(result.value, str | int | float | None):
        return plain(result)
    return await in_thread(lambda: plain(result))


def text_of(result: ContentToolResult) -> str:
    """The text of a `plain` result."""
    text: str = result.value[0] if isinstance(result.value, list) else result.value
    return text


def with_text(result: ContentToolResult, text: str) -> ContentToolResult:
    """A `plain` result with other text and the same files."""
    value = [text, *result.value[1:]] if isinstance(result.value, list) else text
    return result.model_copy(update={"value": value})


def noting_edit(result: ContentToolResult, arguments: object) -> ContentToolResult:
    return with_note(result, f"A person changed the arguments to {json_text(arguments)}")


def with_note(result: ContentToolResult, note: str) -> ContentToolResult:
    """A `plain` result with a word to the model after its text."""
    if result.error is not None:
        return result.model_copy(update={"error": Exception(f"{result.error}\n\n[{note}]")})
    return with_text(result, f"{text_of(result)}\n\n[{note}]")


def card_of(result: ContentToolResult) -> Card | None:
    """The card of a `plain` result, with the title and icon from its tool's annotations."""
    tool = result.request and result.request.tool
    annotations: dict[str, Any] = dict(tool.annotations or {}) if tool else {}
    icon = (annotations.get("extra") or {}).get("icon")
    fields = {"title": annotations.get("title"), "icon": icon and _markup(icon)}
    for name, value in (result.extra or {}).get("display", {}).items():
        fields[name] = value["html"] if name in _MARKUP_FIELDS else value
    return Card.model_validate(fields) if any(fields.values()) else None


def files_in(parts: Iterable[object]) -> list[Content]:
    return [part for part in parts if _is_file(part)]


def as_file(content: Content) -> File:
    if isinstance(content, ContentImageInline):
        return File(name="image", media_type=content.image_content_type, data=content.data)
    if isinstance(content, ContentImageRemote):
        return File(name=well_formed(content.url), media_type="image/*")
    default = "application/pdf" if isinstance(content, ContentPDF) else "application/octet-stream"
    return File(
        name=well_formed(getattr(content, "filename", "file")),
        media_type=getattr(content, "mime_type", default),
    )


def json_text(value: object) -> str:
    return well_formed(json.dumps(value, ensure_ascii=False, default=_stand_in))


def _is_file(part: object) -> TypeGuard[Content]:
    return isinstance(part, ContentImage | ContentPDF | ContentDocument)


def _text_and_files(result: ContentToolResult) -> tuple[str, list[Content]]:
    if result.error is not None:
        return "", []
    value = result.value
    parts = value if isinstance(value, list | tuple) else [value]
    if any(_is_file(part) or isinstance(part, ContentText) for part in parts):
        text = "\n".join(_stand_in(part) for part in parts if not _is_file(part))
        return well_formed(text), files_in(parts)
    try:
        # JSON would turn NaN and infinity into null.
        shown = value if isinstance(value, float) else result.get_model_value()
    except Exception:
        shown = value
    return well_formed(_stand_in(shown)), []


def _stand_in(value: object) -> str:
    try:
        return str(value)
    except Exception:
        return f"<{type(value).__name__}>"


def _card(display: Any) -> Card | None:
    try:
        given = {k: v for k, v in dict(display or {}).items() if k in Card.model_fields and v}
    except (TypeError, ValueError):
        return None
    fields: dict[str, Any] = {"open": bool(given.pop("open", False))}
    for name, value in given.items():
        fields[name] = _markup(value) if name in _MARKUP_FIELDS else well_formed(_stand_in(value))
    return Card(**fields) if given or fields["open"] else None


def _markup(value: Any) -> str:
    """shinychat takes a string here as HTML. Scripts and styles that a tag needs are dropped."""
    try:
        return well_formed(value if isinstance(value, str) else TagList(value).render()["html"])
    except Exception:
        return well_formed(_stand_in(value))


def _display(card: Card) -> dict[str, Any]:
    """The card as shinychat stores a ToolResultDisplay."""
    return {
        name: {"html": value, "dependencies": []} if name in _MARKUP_FIELDS else value
        for name, value in card.model_dump(exclude_defaults=True).items()
    }
