"""A file that code hands over, and what a file may be called."""

import os
import re
import unicodedata
from collections.abc import Container
from pathlib import Path

from .._errors import Refusal
from ._kinds import media_type_of, size_in_words

MAX_FILE_BYTES = 250_000_000
MAX_NAME_BYTES = 200
MAX_SUFFIX_CHARS = 20

_MEDIA_TYPE = re.compile(r"[\w.+-]{1,60}/[\w.+-]{1,100}", re.ASCII)
_ENDING = re.compile(r"(?:\.(?:plotly|vl))?\.\w+\Z")
_WINDOWS_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|\Z)", re.IGNORECASE)


class Artifact:
    """A file, for a tool to return or for your code to attach to a task.

    Args:
        name: What users and agents call it. Any folder before it is dropped.
        data: Its bytes, or the `Path` of a file to copy them from.
        media_type: Such as "text/csv". By default, it is told from the name.

    Example:
        >>> def export() -> Artifact:
        ...     return Artifact("sales.xlsx", workbook_bytes)
    """

    def __init__(self, name: str, data: bytes | Path, media_type: str | None = None) -> None:
        if not isinstance(name, str) or not name.strip():
            raise ValueError(f"An Artifact needs a name, such as 'sales.csv', not {name!r}.")
        if not isinstance(data, bytes | bytearray | memoryview | os.PathLike):
            raise TypeError(f"data must be bytes or a Path, not {type(data).__name__}.")
        self.name = safe_name(name)
        self.data = Path(data) if isinstance(data, os.PathLike) else bytes(data)
        self.media_type = _checked(media_type) if media_type else media_type_of(self.name)

    def __repr__(self) -> str:
        return f"Artifact({self.name!r})"


class Described(Artifact):
    """One of ours, with a caption whose first line is for models. Its name gives way to others."""

    def __init__(self, name: str, data: bytes | Path, description: str) -> None:
        super().__init__(name, data)
        self.description = description


def safe_name(given: str) -> str:
    """The name of a plain, visible file on any system, as near to `given` as can be."""
    name = unicodedata.normalize("NFC", re.split(r"[/\\]", given)[-1])
    name = "".join("_" if _is_unsafe(character) else character for character in name)
    name = name.strip(". ") or "file"
    if _WINDOWS_DEVICE.match(name):
        name = f"_{name}"
    if len(name.encode()) <= MAX_NAME_BYTES:
        return name
    suffix = Path(name).suffix[:MAX_SUFFIX_CHARS]
    room = MAX_NAME_BYTES - len(suffix.encode())
    return name.encode()[:room].decode(errors="ignore") + suffix


def numbered(name: str, taken: Container[str]) -> str:
    """The name, with a number before its ending if it is taken."""
    ending = _ENDING.search(name)
    at, number, free = ending.start() if ending else len(name), 1, name
    while free in taken:
        number += 1
        free = f"{name[:at]}-{number}{name[at:]}"
    return free


def too_large(name: str) -> Refusal:
    return Refusal(f"{name} is over the limit for a file, {size_in_words(MAX_FILE_BYTES)}.")


def _is_unsafe(character: str) -> bool:
    """Some can hide or reorder what a person reads."""
    return character in '<>:"|?*' or unicodedata.category(character) in ("Cc", "Cf", "Cs", "Zl")


def _checked(media_type: object) -> str:
    plain = str(media_type).partition(";")[0].strip().lower()
    if not _MEDIA_TYPE.fullmatch(plain):
        raise ValueError(f"media_type must be of the form 'text/csv', not {media_type!r}.")
    return plain
