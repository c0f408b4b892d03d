"""Any Python value as text for a model. Labels, digits and dates are kept, at any depth."""

import dataclasses
import datetime
import enum
import json
from collections import deque
from collections.abc import Mapping, ValuesView
from typing import Any

from pydantic import BaseModel

from ..records import well_formed
from ._tables import unpacked

MAX_DEPTH = 100


def as_text(value: object) -> str:
    """JSON, or for a value that has no structure, its `str()`."""
    if isinstance(value, str | float):
        return printed(value)
    try:
        data = _as_data(value, ())
    except Exception:  # It holds itself, or its own code raised.
        return printed(value)
    if isinstance(data, str):
        return well_formed(data)
    # Not orjson, which would turn NaN and infinity into null, and refuses long integers.
    return well_formed(json.dumps(data, ensure_ascii=False, separators=(",", ":")))


def json_text(value: object) -> str:
    return well_formed(json.dumps(value, ensure_ascii=False, default=printed))


def printed(value: object) -> str:
    try:
        return well_formed(str(value))
    except Exception:
        return f"<{type(value).__name__}>"


def _as_data(value: Any, holders: tuple[int, ...]) -> object:
    """`value` in JSON's types. `holders` has the ids of the values that it is inside."""
    if value is None or isinstance(value, str | int | float):
        return value
    if id(value) in holders:
        raise ValueError("JSON cannot show a value that holds itself.")
    if len(holders) == MAX_DEPTH:
        return f"[… left out, since it is over {MAX_DEPTH} levels deep]"
    inside = (*holders, id(value))
    try:
        opened = _opened(value)
    except Exception:  # One odd value must not cost the others their digits.
        return printed(value)
    if isinstance(opened, Mapping):
        return _as_object(opened, inside)
    if isinstance(opened, list | tuple | deque | ValuesView):
        return [_as_data(item, inside) for item in opened]
    if isinstance(opened, datetime.date | datetime.time):
        return opened.isoformat()
    return printed(value) if opened is value else _as_data(opened, inside)


def _as_object(mapping: Mapping[Any, Any], inside: tuple[int, ...]) -> object:
    keys = [_as_key(_as_data(key, inside)) for key in mapping]
    values = [_as_data(value, inside) for value in mapping.values()]
    pairs = list(zip(keys, values, strict=True))
    return dict(pairs) if len(set(keys)) == len(keys) else pairs  # as with 1 and "1"


def _as_key(data: object) -> str:
    return data if isinstance(data, str) else json_text(data)


def _opened(value: Any) -> object:
    """What is inside a value, one level down, or else the value itself."""
    if type(value) in (dict, list, tuple) or isinstance(value, type):
        return value
    cells = unpacked(value)
    if cells is not value:
        return cells
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, BaseModel):
        return value.model_dump(exclude=_hidden_in(value) or None)
    if hasattr(value, "to_pandas"):
        return value.to_pandas()
    if hasattr(value, "to_json"):
        encoded = value.to_json()
        return json.loads(encoded) if isinstance(encoded, str) else encoded
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
        return {name: getattr(value, name) for name in names if not name.startswith("_")}
    return value._asdict() if hasattr(value, "_asdict") else value


def _hidden_in(value: object) -> dict[Any, Any]:
    """The fields that a model keeps out of its `repr`, as `model_dump` takes them."""
    inner: dict[Any, Any]
    if isinstance(value, BaseModel):
        inner = {
            name: _hidden_in(getattr(value, name, None)) if field.repr else True
            for name, field in type(value).model_fields.items()
        }
    elif isinstance(value, dict | list | tuple):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        inner = {key: _hidden_in(item) for key, item in items}
    else:
        return {}
    return {key: hidden for key, hidden in inner.items() if hidden}
