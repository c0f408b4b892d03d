"""Bytes to text. Every file, attachment and mail is read here."""

import re

import chardet
from chardet.registry import lookup_encoding

# With other one-byte encodings to choose from, a lone £ or ± in Windows-1252 is often misread.
ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp932", "cp949", "gb18030"),
)
PADDING = "\0\x1a"  # Some programs end a file with these.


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
