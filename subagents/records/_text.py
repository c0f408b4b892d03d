"""Small operations on the text inside records."""

import json
import operator
import re
from collections.abc import Callable
from typing import TypeVar, cast

from pydantic import BaseModel, JsonValue

from ._models import Outcome

T = TypeVar("T")

# Names, marks, figures and encoded images: changing these would break a record, not tidy it.
_NOT_PROSE = frozenset(
    {"delegation_id", "parent_id", "anchor", "agent", "model", "sha256", "data", "media_type"}
    | {"kind", "role", "status", "retention", "steering", "usage", "started_at", "ended_at"}
    | {"continues", "made_by"}
)
_CUT_MARK = re.compile(r" \[… shortened by (\d[\d,]*) characters]\Z")
_LONGEST_CUT_MARK = 42


def well_formed(text: str) -> str:
    """Replace lone surrogates, which no JSON encoder, database or provider accepts."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def utf8_size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-8", "surrogatepass"))


def clip(text: str, limit: int) -> str:
    """A label or a preview of `limit` characters, for a text that can be had whole elsewhere."""
    mark = " [… shortened]"
    return text if len(text) <= limit + len(mark) else text[:limit] + mark


def cut(text: str, limit: int) -> str:
    """Keep `limit` characters, and count the rest, with any that an earlier cut took."""
    if len(text) <= limit + _LONGEST_CUT_MARK:
        return text
    missing = len(text) - limit
    earlier = _CUT_MARK.search(text[-_LONGEST_CUT_MARK:])
    if earlier:
        missing += int(earlier[1].replace(",", "")) - len(earlier[0])
    return f"{text[:limit]} [… shortened by {missing:,} characters]"


def map_text(value: T, change: Callable[[str], str]) -> T:
    """A record, or a part of one, with `change` applied to all its prose.

    It is copied only where something changed.
    """
    if isinstance(value, str):
        return cast(T, change(value))
    if isinstance(value, tuple):
        items = tuple([map_text(item, change) for item in value])
        return value if all(map(operator.is_, items, value)) else cast(T, items)
    if isinstance(value, BaseModel):
        changed = {}
        for name, old in vars(value).items():
            if old and name not in _NOT_PROSE:
                new = map_text(old, change)
                if new is not old:
                    changed[name] = new
        if isinstance(value, Outcome) and value.data is not None:
            data = _map_data(value.data, change)
            changed |= {"data": data} if data != value.data else {}
        return value.model_copy(update=changed) if changed else value
    return value


def _map_data(data: JsonValue, change: Callable[[str], str], key: str = "") -> JsonValue:
    """A value is changed as it would be beside its key, which may be what marks it as a secret."""
    if isinstance(data, dict):
        return {change(name): _map_data(item, change, name) for name, item in data.items()}
    if isinstance(data, list):
        return [_map_data(item, change, key) for item in data]
    if data is None or isinstance(data, bool):
        return data
    if isinstance(data, str):
        data = change(data)
    label = json.dumps(key, ensure_ascii=False) + ":"
    pair = label + json.dumps(data, ensure_ascii=False)
    changed = change(pair)
    if changed == pair:
        return data
    return changed.removeprefix(label).strip('"')


def plain_number(text: str) -> str:
    """Takes `$5` and `100,000`. A decimal comma, as in `0,500`, is left to be refused."""
    text = text.strip().removeprefix("$")
    return text.replace(",", "") if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", text) else text


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
