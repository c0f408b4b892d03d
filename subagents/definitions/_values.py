"""The values of front matter that have a shape of their own."""

import os
import re
from typing import Any

from ..records import plain_number
from ..runtime import Limits
from ..tools import MCPServer
from ._front_matter import Value, key_of
from ._problems import Fault

SWITCH_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_SECONDS = {
    "s": 1,
    "sec": 1,
    "second": 1,
    "m": 60,
    "min": 60,
    "minute": 60,
    "h": 3600,
    "hour": 3600,
}
_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")


def as_switch(value: Value) -> bool:
    word = value.word().lower()
    if word not in SWITCH_WORDS:
        raise Fault(f"{value.name} must be true or false.", value.line)
    return SWITCH_WORDS[word]


def is_on(value: Value | None) -> bool:
    return value is not None and SWITCH_WORDS.get(value.word().lower()) is True


def is_off(value: Value | None) -> bool:
    return value is not None and SWITCH_WORDS.get(value.word().lower()) is False


def switched_tools(value: Value) -> tuple[list[str], list[str]] | None:
    """Those on and those off, if it is written as `name: true`. With none on, the rest are."""
    if not re.search(r"(?i):\s*(?:true|false)\b", " ".join([value.first, *value.more])):
        return None
    given = value.data()
    if not isinstance(given, dict) or not all(
        str(v).lower() in SWITCH_WORDS for v in given.values()
    ):
        raise Fault(f"{value.name} must be a list of names.", value.line)
    on = [name for name, word in given.items() if SWITCH_WORDS[word.lower()]]
    return on or ["*"], [name for name in given if name not in on]


def as_limits(value: Value | None, max_turns: str) -> Limits | None:
    given = (value.data() if value else None) or {}
    if not isinstance(given, dict):
        raise ValueError("limits must have lines such as max_requests: 10")
    fields = {key_of(name): name for name in Limits.model_fields}
    limits = {"max_requests": max_turns} if max_turns else {}
    limits |= {fields.get(key_of(name)) or name: text for name, text in given.items()}
    numbers = {name: _number(name, text) for name, text in limits.items()}
    return Limits.model_validate(numbers, strict=False) if numbers else None


def as_order(value: Value) -> dict[str, list[str]]:
    """From lines such as `writer: researcher, sceptic`."""
    given = value.data() or {}
    if not isinstance(given, dict):
        raise ValueError("after must have lines such as writer: researcher")
    lists = {key: item.split(",") if isinstance(item, str) else item for key, item in given.items()}
    return {name: [str(n).strip() for n in names if n] for name, names in lists.items()}


def as_servers(value: Value) -> tuple[list[MCPServer], list[str]]:
    """The servers, and the names that come with no definition."""
    given, servers, undefined = value.data() or [], [], []
    for item in given if isinstance(given, list) else [given]:
        if not isinstance(item, dict):
            undefined.append(str(item))
            continue
        for fields in [item] if {"command", "url"} & item.keys() else item.values():
            if not isinstance(fields, dict):
                raise ValueError("Each MCP server needs a command or a url")
            kept = {
                key: _filled(item) for key, item in fields.items() if key not in ("type", "name")
            }
            servers.append(MCPServer.model_validate(kept))
    return servers, undefined


def _number(name: str, text: object) -> object:
    """Takes `$0.50`, `100,000` and, for the timeout, `2 min`."""
    if not isinstance(text, str):
        return text
    span = re.fullmatch(r"(\d+(?:\.\d+)?) *([a-z]+?)s?", text.lower())
    if name == "timeout" and span and span[2] in _SECONDS and not text.lower().endswith("ms"):
        return float(span[1]) * _SECONDS[span[2]]
    return plain_number(text)


def _filled(value: Any) -> Any:
    """With each `${NAME}` taken from the environment, so that a file need hold no key."""

    def variable(found: re.Match[str]) -> str:
        text = os.environ.get(found[1], found[2])
        if text is None:
            raise ValueError(f"The environment variable {found[1]} is not set")
        return text

    if isinstance(value, dict):
        return {key: _filled(item) for key, item in value.items()}
    return list(map(_filled, value)) if isinstance(value, list) else _VARIABLE.sub(variable, value)
