"""The keys of an agent's file, by `key_of`, and what to make of any other."""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches

from ..runtime import Limits
from ._front_matter import Value, key_of
from ._problems import Fault

# To overlook one of these would give the agent more than was meant.
_RESTRICTIONS = ("tools", "allowedtools", "disallowedtools", "needsapproval", "limits", "maxturns")
_OFTEN_MISTYPED = (*_RESTRICTIONS, "model", "permission", "permissionmode")
_SLIPS = {
    r"(?:requires?|ask|needs?)?approv": "needs_approval",
    r"(?:deny|denied|excluded?|blocked|forbidden|disabled|no)tools?$": "disallowed_tools",
}

SWITCHES = ("background", "handoff", "remembers", "subtasks", "asksuser")
_TEAM_KEYS = {
    "members",
    "after",
    "mode",
    "manager",
    "judge",
    "critic",
    "selfimproving",
    "maxrounds",
}
KEYS = {"name", "description", "model", "subagents", "skills", "mcpservers", *_RESTRICTIONS}
KEYS |= {"until", "subtaskmodel", *SWITCHES, *_TEAM_KEYS}
KEYS |= {"permission", "permissions", "permissionmode", "disablemodelinvocation"}
# These are read too. They are everyday words, so a line that opens with one need not be a key.
_PLAIN_KEYS = {
    "agents",
    "hooks",
    "isolation",
    "readonly",
    "infer",
    "disable",
    "disabled",
    "enabled",
}


def notes_on_keys(fields: Mapping[str, Value]) -> Iterator[tuple[str, str]]:
    """Each ignored key that deserves a word. One that may have meant a restriction raises."""
    for key, value in fields.items():
        if key in KEYS or key == "models":
            continue
        meant = [name for start, name in _SLIPS.items() if re.match(start, key)]
        meant = meant or get_close_matches(key, _OFTEN_MISTYPED, 1, 0.8)
        if meant:
            raise Fault(f"{value.name} looks like a slip for {meant[0]}.", value.line)
        if key in ("maxtokens", "timeout"):  # Other tools' files have these, in other senses.
            yield key, f"{value.name} was ignored. To use it, put it under limits."
        elif key in map(key_of, Limits.model_fields):
            raise Fault(f"{value.name} belongs under limits.", value.line)
        elif f"{key}s" in KEYS:
            yield key, f"{value.name} was ignored. The key is {key}s."
        elif get_close_matches(key, ["description"], 1, 0.85):
            yield key, f"{value.name} was ignored. The key is description."


def turn_limit_key(fields: Mapping[str, Value]) -> str:
    """OpenCode calls it `steps`, a word that other files use for a list."""
    numbers = [k for k in ("steps", "maxsteps") if k in fields and fields[k].word().isdecimal()]
    return "maxturns" if "maxturns" in fields or not numbers else numbers[0]


def unused_keys(fields: Mapping[str, Value]) -> list[str]:
    used = KEYS | _PLAIN_KEYS | {turn_limit_key(fields)}
    if "members" not in fields:
        used -= _TEAM_KEYS - {"mode"} - ({"maxrounds"} if "until" in fields else set())
    return [value.name for key, value in fields.items() if key not in used]
