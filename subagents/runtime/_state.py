"""`state`, as code uses it."""

from collections.abc import Callable, Iterator, MutableMapping
from typing import Any, NoReturn

import orjson

from ..records import well_formed
from ._state_log import StateOnBranch

MAX_KEY_CHARS = 200
MAX_DEPTH = 64


class State(MutableMapping[str, Any]):
    def __init__(self, find: Callable[[], StateOnBranch], on_write: Callable[[], None]) -> None:
        """It is found for each use, so that one which code holds on to follows the conversation."""
        self._find = find
        self._on_write = on_write

    def __repr__(self) -> str:
        return f"State({dict(self)!r})"

    def __getitem__(self, key: str) -> Any:
        return _read_only(orjson.loads(self._texts()[key]))

    def __iter__(self) -> Iterator[str]:
        return iter(self._texts())

    def __len__(self) -> int:
        return len(self._texts())

    def __setitem__(self, key: str, value: Any) -> None:
        if not isinstance(key, str) or key != well_formed(key) or len(key) > MAX_KEY_CHARS:
            raise TypeError(f"A key of state must be text of at most {MAX_KEY_CHARS} characters.")
        text = _as_json(key, value)
        self._find().write(key, text)
        self._on_write()

    def __delitem__(self, key: str) -> None:
        if key not in self._texts():
            raise KeyError(key)
        self._find().write(key, None)
        self._on_write()

    def setdefault(self, key: str, default: Any = None) -> Any:
        if key not in self:
            self[key] = default
        return self[key]  # Not `default`, a change to which would be lost.

    def _texts(self) -> dict[str, str]:
        return {key: each.value for key, each in self._find().changes().items() if each.value}


def _as_json(key: str, value: Any) -> str:
    """Only what would read back as it is, which a date, a tuple or NaN would not."""
    try:
        text = orjson.dumps(value).decode()
    except TypeError as error:
        raise TypeError(f"state[{key!r}] must be a JSON value. {error}.") from None
    if orjson.loads(text) != value:
        kinds = "text, finite numbers, True, False, None, lists and dicts"
        raise TypeError(f"state[{key!r}] must be a JSON value, made only of {kinds}.")
    if _depth_of(value) > MAX_DEPTH:
        raise ValueError(f"state[{key!r}] is nested more than {MAX_DEPTH} deep.")
    return text


def _depth_of(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 0
    items = value.values() if isinstance(value, dict) else value
    return 1 + max(map(_depth_of, items), default=0)


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise TypeError(
        "A change inside a value of state would not be saved. "
        'Set the whole value, as in state["seen"] += [item].'
    )


class _List(list[Any]):
    append = extend = insert = remove = pop = clear = sort = reverse = _refuse
    __setitem__ = __delitem__ = __imul__ = _refuse

    def __iadd__(self, more: Any) -> Any:  # type: ignore[misc]
        return [*self, *more]

    def __reduce__(self) -> Any:
        return list, (list(self),)


class _Dict(dict[str, Any]):
    update = setdefault = pop = popitem = clear = __setitem__ = __delitem__ = _refuse

    def __ior__(self, more: Any) -> Any:  # type: ignore[misc]
        return {**self, **dict(more)}

    def __reduce__(self) -> Any:
        return dict, (dict(self),)


def _read_only(value: Any) -> Any:
    if isinstance(value, dict):
        return _Dict({key: _read_only(item) for key, item in value.items()})
    return _List(map(_read_only, value)) if isinstance(value, list) else value
