"""What an agent may do without asking. Down the tree, it can only narrow."""

import inspect
import json
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any, Self

from chatlas import ContentToolRequest, Tool

from .._exceptions import log_unexpected
from ..records import check_function
from ..tools import AnyTool, OwnTool, sendable_name

MAX_REJECTIONS = 5  # of one tool in one reply, after which nobody is asked about it again
MAX_REPEATS = 3  # turns in which an agent insists, after which it is ended

Rule = Callable[[dict[str, Any]], object]
NeedsApproval = Iterable[str] | Mapping[str, bool | Rule]
Rules = tuple[tuple[str, Rule], ...]


def as_rules(given: NeedsApproval) -> Rules:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise TypeError("needs_approval must be a list of tool names, or map them to rules.")
    rules = []
    for name in given:
        rule = given[name] if isinstance(given, Mapping) else True
        if not isinstance(name, str):
            raise TypeError(f"needs_approval takes the names of tools, not {name!r}.")
        if inspect.iscoroutinefunction(rule):
            raise TypeError(f"The approval rule for {name!r} cannot be async.")
        if not isinstance(rule, bool):
            check_function(f"The approval rule for {name!r}", rule, arguments=1)
        if rule is not False:
            rules.append((_as_tools_are_named(name), _always if rule is True else rule))
    return tuple(rules)


def check_names(rules: Rules, tools: Iterable[str]) -> None:
    """A misspelt name would leave its tool unguarded."""
    known = sorted(set(tools))
    for name, _ in rules:
        if "*" not in name and name not in known:
            raise ValueError(
                f"needs_approval names {name!r}, but there is no such tool. "
                f"The tools are: {', '.join(known) or 'none'}."
            )


def check_guardable(rules: Rules, tools: Iterable[AnyTool]) -> None:
    for tool in tools:
        if not isinstance(tool, Tool) and any(fnmatchcase(tool.name, name) for name, _ in rules):
            raise ValueError(f"The provider runs {tool.name} itself, so it cannot need approval.")


def _as_tools_are_named(name: str) -> str:
    return "*".join(map(sendable_name, name.split("*")))


def _always(_: object) -> bool:
    return True


@dataclass(frozen=True)
class Permissions:
    rules: Rules = ()
    subtask_depth: int = 0  # above 0, memory is read-only

    def with_rules(self, rules: Rules) -> Self:
        return replace(self, rules=tuple(dict.fromkeys((*self.rules, *rules))))

    def rules_for(self, tool: Tool) -> list[Rule]:
        # A pattern is about the user's tools: "*" should not hold up each delegation.
        matches = str.__eq__ if isinstance(tool, OwnTool) else fnmatchcase
        return [rule for name, rule in self.rules if matches(tool.name, name)]


def asks(rule: Rule, arguments: dict[str, Any]) -> bool:
    """Only a plain no lets a call through: a rule that returns None, or raises, asks."""
    try:
        verdict = rule(dict(arguments))
        return verdict is None or bool(verdict)
    except Exception as error:
        log_unexpected("An approval rule raised, so a person is asked.", error)
        return True


class Refusals:
    """What has been refused in one reply, so that a model cannot wear a person down."""

    def __init__(self) -> None:
        self._calls: set[tuple[str, str]] = set()
        self._tools: Counter[str] = Counter()
        self._repeats: dict[str | None, set[int]] = {}

    def add(self, call: ContentToolRequest) -> None:
        self.add_exactly(call)
        self._tools[call.name] += 1

    def add_exactly(self, call: ContentToolRequest) -> None:
        self._calls.add(_key(call))

    def has_exactly(self, call: ContentToolRequest) -> bool:
        return _key(call) in self._calls

    def covers(self, call: ContentToolRequest) -> bool:
        return self.has_exactly(call) or self._tools[call.name] >= MAX_REJECTIONS

    def insists(self, job_id: str | None, turn: int) -> bool:
        """Note a repeat, and say whether the agent has made too many."""
        turns = self._repeats.setdefault(job_id, set())
        turns.add(turn)
        return len(turns) >= MAX_REPEATS


def _key(call: ContentToolRequest) -> tuple[str, str]:
    return call.name, json.dumps(call.arguments, sort_keys=True, default=str)
