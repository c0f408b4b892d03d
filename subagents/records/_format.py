"""The saved text: versioned JSON with one delegation to a line. See docs/format.md."""

import json
import re
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import orjson
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

from .._exceptions import SubagentsError
from ._disclosure import Scope
from ._encoded import Encoded, to_json
from ._models import DelegationRecord

VERSION = 1
MAX_LINES = 500_000

_OPEN = ',"delegations":['
_CLOSE = "]}"
_LINE = re.compile(r'\{"scope":(\d{1,6}),(?:"crc32":"([0-9a-f]{8})",)?"record":')


class Section(BaseModel):
    """A scope that records were saved under."""

    model_config = ConfigDict(frozen=True)

    scope: Scope
    left_out: NonNegativeInt = 0


class _Header(BaseModel):
    format: Literal["shiny-subagents"]
    version: Literal[1]
    scopes: tuple[Section, ...]


class Line(NamedTuple):
    """A record, and the index of its scope."""

    section: int
    item: Encoded


@dataclass(frozen=True)
class Document:
    sections: tuple[Section, ...] = ()
    lines: tuple[Line, ...] = ()
    unreadable: tuple[str, ...] = ()  # JSON values, carried and never interpreted


class NewerFormat(SubagentsError):
    """A later release wrote the text."""


def line_overhead(section: int) -> int:
    return len(f'\n,{{"scope":{section},"crc32":"12345678","record":}}')


def encode(document: Document) -> str:
    # Commas lead, so that adding a line changes no other line.
    header = _Header(format="shiny-subagents", version=1, scopes=document.sections)
    parts = [to_json(header.model_dump())[:-1], _OPEN]
    separator = "\n"
    for value in document.unreadable:
        parts += (separator, value)
        separator = "\n,"
    for section, item in document.lines:
        check = f'"crc32":"{item.crc32}",' if item.crc32 else ""
        parts += (separator, f'{{"scope":{section},{check}"record":', item.json, "}")
        separator = "\n,"
    return "".join([*parts, "\n", _CLOSE])


def decode(text: str) -> Document:
    """Read all that can be read, and keep the rest. Raises only `NewerFormat`."""
    try:
        header, lines = _split(text)
    except (ValueError, TypeError):
        return Document(unreadable=(json.dumps(text),))

    readable: dict[tuple[int, str], Line] = {}
    unreadable = []
    for source in lines:
        raw = source()
        if not raw:
            continue
        line = _read_line(raw, source, len(header.scopes))
        if line and (line.section, line.item.id) not in readable:
            readable[line.section, line.item.id] = line
        else:
            unreadable.append(_set_aside(raw))
    return Document(header.scopes, tuple(readable.values()), tuple(unreadable))


def _split(text: str) -> tuple[_Header, Iterator[Callable[[], str]]]:
    """Each line is cut out when it is wanted, so that the text is not in memory twice."""
    text = text.removeprefix("\ufeff").strip()
    ends = _line_ends(text)
    first = text[: ends[0]]
    if first.rstrip().endswith(_OPEN):
        if text[ends[-2] if len(ends) > 1 else ends[0] :].strip() == _CLOSE:
            ends.pop()
        lines = (partial(_cut, text, *span) for span in pairwise(ends))
        return _read_header(orjson.loads(first + _CLOSE)), lines

    # Another program may have parsed the JSON and laid it out afresh.
    whole = orjson.loads(text)
    header = _read_header(whole)
    entries = whole.get("delegations")
    if not isinstance(entries, list) or len(entries) > MAX_LINES:
        raise ValueError("no list of delegations")
    return header, iter([partial(str, to_json(_in_our_order(entry))) for entry in entries])


def _cut(text: str, start: int, end: int) -> str:
    return text[start:end].strip().removeprefix(",")


def _line_ends(text: str) -> "array[int]":
    """`find` is many times faster than `split`, and copies nothing."""
    ends, at = array("q"), -1
    while (at := text.find("\n", at + 1)) >= 0:
        ends.append(at)
        if len(ends) > MAX_LINES:
            raise ValueError("too many lines")
    ends.append(len(text))
    return ends


def _in_our_order(entry: Any) -> Any:
    if not isinstance(entry, dict):
        return entry
    return {key: entry[key] for key in ("scope", "crc32") if key in entry} | entry


def _read_header(value: Any) -> _Header:
    version = value.get("version") if isinstance(value, dict) else None
    if isinstance(version, int) and version > VERSION:
        raise NewerFormat(version)
    header = _Header.model_validate(value)
    to_json(header.model_dump())  # What is read here has to be written back.
    return header


def _read_line(raw: str, source: Callable[[], str], sections: int) -> Line | None:
    start = _LINE.match(raw)
    if not start or not raw.endswith("}") or int(start[1]) >= sections:
        return None
    body = slice(start.end(), -1)
    try:
        return Line(int(start[1]), Encoded.read(raw[body], start[2], lambda: source()[body]))
    except ValueError:
        return None


def _set_aside(raw: str) -> str:
    """As a JSON string: the text stays valid, and no later scope can claim the line."""
    try:
        if raw.startswith('"') and isinstance(json.loads(raw), str) and raw.isascii():
            return raw
    except ValueError:
        pass
    return json.dumps(raw)


def json_schema() -> dict[str, Any]:
    """The schema that docs/format.schema.json holds."""

    class SavedDelegation(BaseModel):
        scope: NonNegativeInt = Field(description="An index into `scopes`.")
        crc32: str | None = Field(
            default=None,
            pattern="^[0-9a-f]{8}$",
            description="Of the UTF-8 text of `record`. If it matches, no damage is looked for.",
        )
        record: DelegationRecord

    class SavedSubagents(_Header):
        delegations: list[SavedDelegation | str] = Field(
            description="A string is text that could not be read, carried as it was found."
        )

    return SavedSubagents.model_json_schema()
