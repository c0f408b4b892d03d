"""What an MCP tool returns, as text and files. A part that a model cannot take is described."""

import json
from base64 import b64decode
from contextlib import suppress
from typing import Any, get_args

from chatlas import ContentToolResult
from chatlas.types import Content, ContentImageInline, ContentPDF, ImageContentTypes

from .._decoding import decoded
from .._errors import Refusal
from ._values import as_text

_NEVER_TEXT = ("audio/", "video/", "font/")


def result_of(reply: Any) -> ContentToolResult:
    """From the SDK's `CallToolResult`."""
    parts = [part for block in reply.content for part in _parts_of(block)]
    texts = [part for part in parts if isinstance(part, str)]
    files = [part for part in parts if not isinstance(part, str)]
    if reply.structured_content is not None and not _says_the_same(reply):
        texts.append(as_text(reply.structured_content))
    if reply.is_error and files:
        texts.append(f"[{len(files)} of its files are left out, since an error holds only text]")
    text = "\n".join(texts)
    if reply.is_error:
        raise Refusal(text or "The tool failed, and its server gave no reason.")
    return ContentToolResult(value=[text, *files] if files else text)


def _says_the_same(reply: Any) -> bool:
    """Whether the structured content only repeats the text, as most servers' does."""
    texts = [block.text for block in reply.content if block.type == "text"]
    if not texts:
        return False
    structured = reply.structured_content
    forms: list[object] = [texts, "\n".join(texts)]
    with suppress(ValueError, RecursionError):
        values = [json.loads(text) for text in texts]
        forms += [values, *values]
    # An SDK wraps a result that is no object in one with a single key.
    is_wrapper = isinstance(structured, dict) and structured.keys() in ({"result"}, {"content"})
    return structured in forms or (is_wrapper and next(iter(structured.values())) in forms)


def _parts_of(block: Any) -> list[str | Content]:
    match block.type:
        case "text":
            return [block.text]
        case "image" | "audio":
            return [_from_base64(block.data, block.mime_type, block.type)]
        case "resource":
            resource = block.resource
            heading = f"[The resource {resource.uri}]"
            if hasattr(resource, "text"):
                return [heading, resource.text]
            name = str(resource.uri).rpartition("/")[2] or "resource"
            return [heading, _from_base64(resource.blob, resource.mime_type, name)]
        case "resource_link":
            details = block.model_dump(mode="json", exclude_none=True, exclude={"type", "icons"})
            return [f"[A link to a resource: {as_text(details)}]"]
        case _:
            return [as_text(block)]


def _from_base64(encoded: str, media_type: str | None, name: str) -> str | Content:
    kind: Any = (media_type or "no stated type").partition(";")[0].strip().lower()
    kind = kind.replace("image/jpg", "image/jpeg")
    if kind in get_args(ImageContentTypes):
        return ContentImageInline(data=encoded, image_content_type=kind)
    try:
        data = b64decode(encoded)
    except ValueError:
        return f"[{name} ({kind}) is left out, since it is not valid base64]"
    if kind == "application/pdf":
        return ContentPDF(data=data, filename=name)
    text = None if kind.startswith(_NEVER_TEXT) else decoded(data)
    if text is None:
        return f"[{name} ({kind}, {len(data):,} bytes) is left out, since a model cannot read it]"
    return text
