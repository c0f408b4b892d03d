"""The tools that a file asks for."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from fnmatch import fnmatchcase

from ..tools import AnyTool
from ._front_matter import Value, key_of
from ._permission import actions_on
from ._problems import Fault
from ._values import switched_tools

_DELEGATION = re.compile(r"(?:Agent|Task)\((.*)\)", re.IGNORECASE)
_NEGATION = re.compile(r"(?i)^[-!]|(?:^|\s)(?:not|no|except|but|without|minus)\s")
_DELEGATING = re.compile(
    r"\*|all(?:tools)?|(?:custom)?agent(?:/.*|\(.*)?|task(?:\(.*)?|runsubagent"
)
_ALL = ("*", "all", "alltools")


@dataclass
class ToolChoice:
    key: str  # the one that named them
    tools: list[AnyTool] = field(default_factory=list)
    subagents: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    barred: list[str] = field(default_factory=list)  # patterns, by `key_of`
    may_delegate: bool = False
    speaks_of_other_tools: bool = False  # which may be an MCP server's

    def bars(self, name: str) -> bool:
        return any(fnmatchcase(key_of(name), pattern) for pattern in self.barred)

    def bars_agent(self, name: str) -> bool:
        return any(map(self.bars, (name, "agent", "task")))


def choose_tools(
    fields: Mapping[str, Value], offered: Sequence[AnyTool], defaults: Sequence[AnyTool]
) -> ToolChoice:
    given = [key for key in ("tools", "allowedtools") if key in fields]
    if len(given) > 1:
        raise Fault("Give tools or allowed_tools, not both.", fields["allowedtools"].line)
    choice = ToolChoice(given[0] if given else "tools")
    names, off = ["*"], list[str]()
    if given:
        value = fields[choice.key]
        names, off = switched_tools(value) or (value.names(), [])
        if off[:1] == ["*"] and names != ["*"]:  # "None, except these."
            off = off[1:]
        if any(_NEGATION.search(name) for name in names if "(" not in name):
            raise Fault("To leave a tool out, name it in disallowed_tools.", value.line)

    choice.may_delegate = any(_DELEGATING.fullmatch(key_of(name)) for name in names)
    known = {key_of(tool.name): tool for tool in offered} | {tool.name: tool for tool in offered}
    chosen: list[AnyTool] = []
    for name in names:
        delegation = _DELEGATION.fullmatch(name)
        if delegation:
            choice.subagents += filter(None, map(str.strip, delegation[1].split(",")))
        elif key_of(name) in _ALL:
            chosen += defaults
        else:
            for word in [name] if "(" in name or key_of(name) in known else name.split():
                tool = known.get(word) or known.get(key_of(word))
                if tool:
                    chosen.append(tool)
                else:
                    choice.unknown.append(word)

    if "edit" in off and names == ["*"]:  # To OpenCode, whose form this is, they are one.
        off += [name for name in known if "edit" in actions_on(name)]
    refusal = fields.get("disallowedtools")
    for name in [*off, *(refusal.names() if refusal else ())]:
        stem = name.partition("(")[0]
        words = [stem] if key_of(stem) in (*known, *_ALL) else stem.split()
        choice.barred += ["*" if word in _ALL else word for word in map(key_of, words)]
    # One that matches nothing is usually another program's tool, unless it nearly matches.
    strangers = [pattern for pattern in choice.barred if pattern not in known]
    for pattern in (pattern for pattern in strangers if "*" not in pattern):
        close = get_close_matches(pattern, [key_of(tool.name) for tool in chosen], 1, 0.8)
        if close:
            line = (refusal or fields[choice.key]).line
            raise Fault(f"{pattern} looks like a slip for {known[close[0]].name}.", line)
    choice.speaks_of_other_tools = bool(strangers or choice.unknown)
    choice.tools = list({tool.name: tool for tool in chosen if not choice.bars(tool.name)}.values())
    return choice
