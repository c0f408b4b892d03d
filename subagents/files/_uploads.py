"""An upload in a conversation's turns: a short text that stands in for it, and names its hash.

It has the form of a text attachment, which shinychat can show, save and send again after an edit.
"""

import html
import re
from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence
from pathlib import Path

from chatlas.types import Content, ContentImageInline, ContentPDF, ContentText

from .._decoding import decoded
from ..records import File
from ._artifact import Artifact, numbered, safe_name
from ._kinds import CSV, is_text, size_in_words

MAX_INLINE_BYTES = 500_000  # of a file in a store that has no place for files
MAX_READ_BYTES = 8_000_000  # of a text that a model pages through
PREVIEW_BYTES = 2_000

_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_MOST_SENT = {
    CSV: 32_000,
    "text/tab-separated-values": 32_000,
    "application/pdf": 8_000_000,
    **dict.fromkeys(_IMAGES, 3_500_000),
}
_MOST_TEXT_SENT = 200_000

_OPENING = re.compile(r'<file-attachment name="([^"]*)" type="[^"]*">\n')
_CLOSING = "\n</file-attachment>"
_MARK = "\n[subagents-file] "
_SHOWN_CHARS = 300  # on shinychat's chip
_MAX_STAND_IN_CHARS = 2 * MAX_INLINE_BYTES


def stand_in_text(file: File, path: Path) -> str:
    """The page shows its start, and finds the file by its first line. It blocks."""
    heading = f"Upload of {size_in_words(file.size or 0)} ({(file.sha256 or '')[:8]})"
    preview = start_of(path, PREVIEW_BYTES) if is_text(file.media_type) else ""
    shown = f"{heading}\n{preview}".ljust(_SHOWN_CHARS)
    return shown + _MARK + file.model_dump_json(exclude_none=True)


def stand_in(file: File) -> ContentText:
    return _attached(file.name, file.media_type, _MARK + file.model_dump_json(exclude_none=True))


def upload_in_attachment(data: bytes) -> File | None:
    """Of one that shinychat has yet to wrap."""
    text = decoded(data) if len(data) <= 4 * _MAX_STAND_IN_CHARS else None
    return upload_in(_attached("", "", text)) if text else None


def with_names_apart(contents: Sequence[Content]) -> list[Content]:
    """Of two files in one message, neither may take the other's place."""
    result, taken = list(contents), set[str]()
    for index, content in enumerate(contents):
        opening = _OPENING.match(content.text) if isinstance(content, ContentText) else None
        if opening and isinstance(content, ContentText):
            upload = upload_in(content)
            name = upload.name if upload else safe_name(html.unescape(opening[1]))
            free = numbered(name, taken)
            taken.add(free)
            if free != name and upload:
                result[index] = stand_in(upload.model_copy(update={"name": free}))
            elif free != name:
                text = content.text.replace(f'"{opening[1]}"', f'"{html.escape(free)}"', 1)
                result[index] = ContentText(text=text)
    return result


def upload_in(content: object) -> File | None:
    """The file that `content` stands in for."""
    if not isinstance(content, ContentText) or len(content.text) > _MAX_STAND_IN_CHARS:
        return None
    if not (_OPENING.match(content.text) and content.text.endswith(f"}}{_CLOSING}")):
        return None
    try:
        file = File.model_validate_json(content.text.rpartition(_MARK)[2].removesuffix(_CLOSING))
    except ValueError:
        return None
    return file if file.sha256 and file.name == safe_name(file.name) else None


def artifacts_in(contents: Sequence[object], earlier_images: int) -> Iterator[Artifact]:
    """The attachments that are there whole. An image has lost its name by now."""
    for content in contents:
        if isinstance(content, ContentImageInline):
            earlier_images += 1
            ending = content.image_content_type.removeprefix("image/")
            yield Artifact(f"image-{earlier_images}.{ending}", b64decode(content.data or ""))
        elif isinstance(content, ContentPDF) and content.data:
            yield Artifact(content.filename or "document.pdf", content.data)
        elif isinstance(content, ContentText) and not upload_in(content):
            opening = _OPENING.match(content.text)
            if opening:
                text = content.text[opening.end() :].removesuffix(_CLOSING)
                yield Artifact(html.unescape(opening[1]).strip() or "file", text.encode())


def is_sent_whole(media_type: str, size: int) -> bool:
    return size <= _MOST_SENT.get(media_type, _MOST_TEXT_SENT if is_text(media_type) else -1)


def as_sent(file: File, preview: str, path: Path | None) -> Content:
    """What a model gets of an upload that is still there. It blocks."""
    if path and is_sent_whole(file.media_type, path.stat().st_size):
        data = path.read_bytes()
        if file.media_type in _IMAGES:
            encoded = b64encode(data).decode()
            return ContentImageInline(image_content_type=file.media_type, data=encoded)  # type: ignore[arg-type]
        if file.media_type == "application/pdf":
            return ContentPDF(data=data, filename=file.name)
        text = decoded(data)
        if text is not None:
            return _attached(file.name, file.media_type, text)
    size = size_in_words(file.size or 0)
    words = f"[This file of {size} is not shown here. Tools can open it as {file.name}.]"
    if is_text(file.media_type):
        start = preview.rpartition(_MARK)[0].split("\n", 2)[2:]  # after the tag and the size
        words += f"\n[To read it, call read_result with reference=file:{file.name}.]"
        words += "".join(f"\n[It begins:]\n{text.strip()}" for text in start)
    return _attached(file.name, file.media_type, words)


def start_of(path: Path, size: int) -> str:
    """Whole lines, where there are any, so that no character is cut in two."""
    with path.open("rb") as file:
        data = file.read(size)
        is_cut = bool(file.read(1))
    if is_cut and b"\0" not in data:
        data = data.rpartition(b"\n")[0] or data
    return decoded(data) or ""


def _attached(name: str, media_type: str, text: str) -> ContentText:
    opening = f'<file-attachment name="{html.escape(name)}" type="{html.escape(media_type)}">'
    return ContentText(text=f"{opening}\n{text}{_CLOSING}")
