"""Turns whatever a tool returns into text and files that can be sent and saved."""

from collections.abc import Iterable
from contextlib import suppress
from typing import TypeGuard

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

from .._threads import in_thread
from ..records import File, mask_given, well_formed
from ._cards import stored_display
from ._values import as_text, json_text, printed

# The key in a result's `extra` that lets its agent open a large result.
REFERENCE = "subagents_reference"
# And those for the files that the call made, and for what its model is told of them.
FILES, FILES_NOTE = "subagents_files", "subagents_files_note"


def plain(result: ContentToolResult) -> ContentToolResult:
    """The result with its text as the value, or a list of its text and its files."""
    text, files = _text_and_files(result)
    text = mask_given(text)
    extra = result.extra if isinstance(result.extra, dict) else {}
    kept = {key: extra[key] for key in (REFERENCE, FILES, FILES_NOTE) if key in extra}
    display = stored_display(extra.get("display"))
    if display:
        kept["display"] = display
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


def as_shown(result: ContentToolResult, given: ContentToolResult) -> ContentToolResult:
    """For the chat's card: the tool's own result, with the text that the model was `given`.

    A subclass may have a display that needs its value, and a file is shown as itself.
    """
    has_files = isinstance(given.value, list)
    if type(result) is not ContentToolResult or has_files or result.error is not None:
        return result
    return result.model_copy(update={"value": given.value})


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


def made_files(result: ContentToolResult) -> list[File]:
    extra = result.extra if isinstance(result.extra, dict) else {}
    return [File.model_validate(fields) for fields in extra.get(FILES, ())]


def noting_files(result: ContentToolResult) -> ContentToolResult:
    """A `plain` result, as its model gets it."""
    extra = dict(result.extra or {})
    note = extra.pop(FILES_NOTE, None)
    return with_note(result.model_copy(update={"extra": extra}), note) if note else result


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


def _is_file(part: object) -> TypeGuard[Content]:
    return isinstance(part, ContentImage | ContentPDF | ContentDocument)


def _text_and_files(result: ContentToolResult) -> tuple[str, list[Content]]:
    if result.error is not None:
        return "", []
    value = result.value
    parts = value if isinstance(value, list | tuple) else [value]
    if any(_is_file(part) or isinstance(part, ContentText) for part in parts):
        others = (part for part in parts if not _is_file(part))
        texts = (as_text(part.text if isinstance(part, ContentText) else part) for part in others)
        return "\n".join(texts), files_in(parts)
    if type(result).get_model_value is not ContentToolResult.get_model_value:
        with suppress(Exception):  # A subclass says for itself what the model gets.
            return as_text(result.get_model_value()), []
    return printed(value) if result.model_format == "str" else as_text(value), []
