"""OpenCode's rules on what an agent may do, in its `permission` map or its `permissions` list."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from ._front_matter import Value, key_of
from ._problems import Fault

# The actions that cover a tool, by `key_of`, besides the one with its own name.
_ALSO_COVERED_BY = {
    **dict.fromkeys(("write", "patch", "applypatch", "multiedit"), ("edit",)),
    "bash": ("shell",),
    "shell": ("bash",),
    "task": ("subagent",),
}
# These are about what any tool may touch, which only the tool could check.
_NOT_TOOLS = ("externaldirectory", "doomloop")


class Effect(IntEnum):
    ALLOW = 0
    ASK = 1
    DENY = 2


class Rule(NamedTuple):
    action: str  # a pattern for a tool's name
    resource: str  # a pattern for what it is used on
    effect: Effect

    def covers(self, tool: str) -> bool:
        return any(fnmatchcase(action, key_of(self.action)) for action in actions_on(tool))


class Permission:
    """The last rule that matches decides."""

    def __init__(self, rules: Sequence[Rule] = ()) -> None:
        self._rules = rules
        self.restricts = any(rule.effect for rule in rules)

    def on_tool(self, tool: str) -> Effect:
        """The strictest that any call could meet, since we cannot tell a resource from the rest."""
        return max(self._effects_on(tool))

    def depends_on_arguments(self, tool: str) -> bool:
        return len(self._effects_on(tool)) > 1

    def on_using(self, tool: str, name: str) -> Effect:
        """For `task` and `skill`, whose resource is the name of an agent or a skill."""
        matching = [r for r in self._rules if r.covers(tool) and fnmatchcase(name, r.resource)]
        return matching[-1].effect if matching else Effect.ALLOW

    def restricted(self) -> list[str]:
        return list(dict.fromkeys(rule.action for rule in self._rules if rule.effect))

    def unenforceable(self) -> list[str]:
        return [action for action in self.restricted() if key_of(action) in _NOT_TOOLS]

    def _effects_on(self, tool: str) -> set[Effect]:
        rules = [rule for rule in self._rules if rule.covers(tool)]
        if any(key_of(rule.action) == key_of(tool) for rule in rules):
            # `edit: allow` does not undo `write: deny`.
            rules = [r for r in rules if r.effect or fnmatchcase(key_of(tool), key_of(r.action))]
        effects = {Effect.ALLOW}
        for rule in rules:
            if rule.resource in ("*", "**"):
                effects.clear()
            effects.add(rule.effect)
        return effects


NOTHING = Permission([Rule("*", "*", Effect.DENY)])


def actions_on(tool: str) -> tuple[str, ...]:
    return key_of(tool), *_ALSO_COVERED_BY.get(key_of(tool), ())


def read_permission(values: Sequence[Value]) -> Permission:
    rules: list[Rule] = []
    for value in values:
        try:
            for action, resource, effect in _rules_in(value.data() or {}):
                rules.append(Rule(action.strip(), resource.strip(), Effect[effect.upper()]))
        except (AttributeError, KeyError, TypeError):
            raise Fault(
                f"Each rule in {value.name} must be allow, ask or deny.", value.line
            ) from None
    return Permission(rules)


def _rules_in(given: Any) -> Iterator[tuple[str, str, str]]:
    if isinstance(given, str):
        yield "*", "*", given
    elif isinstance(given, list):
        for rule in given:
            yield rule["action"], rule.get("resource", "*"), rule["effect"]
    else:
        for action, effects in given.items():
            if action == "tools":
                yield from _rules_in(effects)
                continue
            action, _, condition = action.removesuffix(")").partition("(")  # as in Bash(rm *)
            by_resource = effects if isinstance(effects, dict) else {condition or "*": effects}
            for resource, effect in by_resource.items():
                yield action, resource, effect
