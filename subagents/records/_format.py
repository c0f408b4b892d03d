"""The saved text: versioned JSON with one delegation to a line. See docs/format.md."""

import json
import re
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import orjson
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

from ._disclosure import Scope
from ._fit import Encoded, to_json
from ._models import DelegationRecord

VERSION = 1
MAX_LINES = 500_000

_OPEN = ',"delegations":['
_CLOSE = "]}"
_LINE = re.compile(r'\{"scope":(\d{1,6}),"record":')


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


class NewerFormat(Exception):
    """A later release wrote the text."""


def line_overhead(section: int) -> int:
    return len(f'\n,{{"scope":{section},"record":}}')


def encode(document: Document) -> str:
    # Commas lead, so that adding a line changes no other line.
    header = _Header(format="shiny-subagents", version=1, scopes=document.sections)
    parts = [to_json(header.model_dump())[:-1], _OPEN]
    separator = "\n"
    for value in document.unreadable:
        parts += (separator, value)
        separator = "\n,"
    for section, item in document.lines:
        parts += (separator, f'{{"scope":{section},"record":', item.json, "}")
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
    for raw in lines:
        line = _read_line(raw, len(header.scopes))
        if line and (key := (line.section, line.item.record.delegation_id)) not in readable:
            readable[key] = line
        else:
            unreadable.append(_set_aside(raw))
    return Document(header.scopes, tuple(readable.values()), tuple(unreadable))


def _split(text: str) -> tuple[_Header, list[str]]:
    if text.count("\n") > MAX_LINES:
        raise ValueError("too many lines")
    text = text.removeprefix("\ufeff")
    first, *rest = text.strip().split("\n")
    if first.rstrip().endswith(_OPEN):
        lines = [stripped for line in rest if (stripped := line.strip().removeprefix(","))]
        if lines[-1:] == [_CLOSE]:
            lines.pop()
        return _read_header(orjson.loads(first + _CLOSE)), lines

    # Another program may have parsed the JSON and laid it out afresh.
    whole = orjson.loads(text)
    header = _read_header(whole)
    entries = whole.get("delegations")
    if not isinstance(entries, list) or len(entries) > MAX_LINES:
        raise ValueError("no list of delegations")
    return header, [to_json(_scope_first(entry)) for entry in entries]


def _scope_first(entry: Any) -> Any:
    return {"scope": None, **entry} if isinstance(entry, dict) and "scope" in entry else entry


def _read_header(value: Any) -> _Header:
    version = value.get("version") if isinstance(value, dict) else None
    if isinstance(version, int) and version > VERSION:
        raise NewerFormat(version)
    header = _Header.model_validate(value)
    to_json(header.model_dump())  # What is read here has to be written back.
    return header


def _read_line(raw: str, sections: int) -> Line | None:
    start = _LINE.match(raw)
    if not start or not raw.endswith("}") or int(start[1]) >= sections:
        return None
    body = raw[start.end() : -1]
    try:
        return Line(int(start[1]), Encoded(DelegationRecord.model_validate_json(body), body))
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
        record: DelegationRecord

    class SavedSubagents(_Header):
        delegations: list[SavedDelegation | str] = Field(
            description="A string is text that could not be read, carried as it was found."
        )

    return SavedSubagents.model_json_schema()
