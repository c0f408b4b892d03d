"""Bytes to text. Every file, attachment and mail is read here."""

import re
from pathlib import Path

import chardet
from chardet.registry import lookup_encoding

from ._exceptions import SubagentsError

# With other one-byte encodings to choose from, a lone £ or ± in Windows-1252 is often misread.
ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp932", "cp949", "gb18030"),
)
PADDING = "\0\x1a"  # Some programs end a file with these.


class Unreadable(SubagentsError):
    pass


class NotText(Unreadable):
    pass


def decoded(data: bytes, stated: str | None = None) -> str | None:
    """None if it is not text. `stated` is the encoding that its sender named, maybe wrongly."""
    is_other = stated and lookup_encoding(stated) not in (None, "ascii", "utf-8")
    encoding = chardet.detect(
        data,
        max_bytes=len(data.rstrip(PADDING.encode())) or 1,
        include_encodings=("utf-8", str(stated)) if is_other else ENCODINGS,
        no_match_encoding="utf-8",
    )["encoding"]
    if encoding is None:
        return None
    text = data.decode(encoding, "replace").lstrip("\ufeff").rstrip(PADDING)
    return None if "\0" in text else text


def file_text(data: bytes) -> str | None:
    """As `decoded`, with `\\n` for each line end."""
    text = decoded(data)
    return text and re.sub(r"\r+\n|\r", "\n", text)


def read_text_file(path: Path, max_mb: int) -> str:
    """Raises `Unreadable`, with a message that goes on from the file's name."""
    try:
        with path.open("rb") as file:
            data = file.read(max_mb * 1024**2 + 1)
    except OSError as error:
        raise Unreadable(f"cannot be read: {error.strerror}.") from None
    if len(data) > max_mb * 1024**2:
        raise Unreadable(f"is over {max_mb} MB.")
    text = file_text(data)
    if text is None:
        raise NotText("is not text.")
    return text
