"""What the files of Claude Code, OpenCode and Copilot forbid. Each is enforced, or named."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches

from ..agents import READ_SKILL, Setup, Skill, rules_on_starting
from ..runtime import Rule
from ..tools import AnyTool, MCPServer
from ._front_matter import Value, key_of
from ._permission import NOTHING, Effect, Permission, read_permission
from ._problems import Fault, SwitchedOff
from ._values import is_off, is_on

Note = Callable[[str, str], None]

# These let Claude Code do as much as here, or more.
_OPEN_MODES = ("", "default", "manual", "acceptedits", "auto", "bypasspermissions")
_CAREFUL_MODES = ("plan", "readonly", "ask")
_KINDS_OF_AGENT = ("", "primary", "subagent", "all", "agent")
_CAN_REFUSE_A_CALL = re.compile(r"(?i)pre_?tool_?use|permission_?request")
_ALL_NEED_APPROVAL = "so each of its tools needs approval."


def check_switched_on(fields: Mapping[str, Value]) -> None:
    for key, says_so in (("disable", is_on), ("disabled", is_on), ("enabled", is_off)):
        if says_so(fields.get(key)):
            raise SwitchedOff("It is switched off.", fields[key].line)


def _may_be_on(value: Value | None) -> bool:
    return value is not None and bool(value.word()) and not is_off(value)


class Restrictions:
    def __init__(self, fields: Mapping[str, Value], note: Note) -> None:
        self._fields = fields
        self._note = note
        self._key = "permission" if "permission" in fields else "permissions"
        self._permission = self._read_permission()
        self.allowed_agents = self._read_allowed_agents()
        self.asks_for_all = self._asks_for_all()
        self.started_by_a_person = self._started_by_a_person()
        if "isolation" in fields:
            note("isolation", "isolation cannot be enforced, so its tools work in place.")

    def tools(self, tools: Sequence[AnyTool]) -> list[AnyTool]:
        allowed = self._allowed([tool.name for tool in tools])
        self._check_for_slips([key_of(tool.name) for tool in tools])
        if allowed and (actions := self._permission.unenforceable()):
            self._note(self._key, f"Not enforced, since only a tool could: {', '.join(actions)}.")
        return [tool for tool in tools if tool.name in allowed]

    def servers(self, servers: Sequence[MCPServer]) -> list[MCPServer]:
        if not self._permission.restricts:
            return list(servers)
        if any(server.tools is None for server in servers):
            message = "An MCP server was dropped, since it would give all its tools. List them."
            self._note("mcpservers", message)
        narrowed = [
            (server, self._allowed(server.tools or (), server.prefix)) for server in servers
        ]
        return [server.model_copy(update={"tools": names}) for server, names in narrowed if names]

    def skills(self, skills: Sequence[Skill]) -> list[Skill]:
        return [s for s in skills if self._permission.on_using("skill", s.name) is not Effect.DENY]

    def allows_agent(self, name: str) -> bool:
        is_listed = self.allowed_agents is None or name in self.allowed_agents
        return is_listed and self._permission.on_using("task", name) is not Effect.DENY

    def approvals_for(self, setup: Setup) -> dict[str, bool | Rule]:
        """As `needs_approval` takes them."""
        tools = [(tool.name, "") for tool in setup.tools]
        tools += [(name, s.prefix) for s in setup.mcp_servers for name in s.tools or ()]
        rules: dict[str, bool | Rule] = {
            prefix + name: True for name, prefix in tools if self._on_tool(name, prefix)
        }
        skills = self._asked_about("skill", (skill.name for skill in setup.skills))
        if skills:
            rules[READ_SKILL] = lambda call: call.get("skill") in skills
        agents = self._asked_about("task", (agent.name for agent in setup.agents))
        if agents:
            offered = {tool.name for tool in setup.own_tools()}
            rules |= {name: rule for name, rule in rules_on_starting(agents) if name in offered}
        return rules

    def _check_for_slips(self, tools: list[str]) -> None:
        for action in map(key_of, self._permission.restricted()):
            close = get_close_matches(action, tools, 1, 0.8)
            if close and action not in tools and "*" not in action:
                line = self._fields[self._key].line
                raise Fault(f"{action} looks like a slip for {close[0]}.", line)

    def _asked_about(self, tool: str, names: Iterable[str]) -> list[str]:
        return [name for name in names if self._permission.on_using(tool, name) is Effect.ASK]

    def _on_tool(self, name: str, prefix: str) -> Effect:
        return max(self._permission.on_tool(name), self._permission.on_tool(prefix + name))

    def _allowed(self, tools: Sequence[str], prefix: str = "") -> tuple[str, ...]:
        permission = self._permission
        for tool in filter(permission.depends_on_arguments, tools):
            fate = "was dropped" if permission.on_tool(tool) is Effect.DENY else "always asks"
            self._note(self._key, f"{tool} {fate}, since rules on its arguments are not checked.")
        return tuple(tool for tool in tools if self._on_tool(tool, prefix) is not Effect.DENY)

    def _read_permission(self) -> Permission:
        values = [self._fields[key] for key in ("permission", "permissions") if key in self._fields]
        try:
            return read_permission(values)
        except Fault as fault:
            self._note(self._key, f"{fault} So it was given no tool, skill or subagent.")
            return NOTHING

    def _read_allowed_agents(self) -> list[str] | None:
        """None for any."""
        if "agents" not in self._fields:
            return None
        with suppress(Fault):
            names = self._fields["agents"].names()
            if "*" in names:
                self._note("agents", "* gives it no agent. Name those that it may delegate to.")
            return None if "*" in names else names
        self._note("agents", "agents is not a list of names, so it was given no subagent.")
        return []

    def _asks_for_all(self) -> bool:
        causes = {}
        mode = self._fields.get("permissionmode")
        if mode and key_of(mode.word()) not in _OPEN_MODES:
            causes["permissionmode"] = f"The mode {mode.word()} cannot be enforced"
        mode = None if "members" in self._fields else self._fields.get("mode")
        if mode and key_of(mode.word()) in _CAREFUL_MODES:
            causes["mode"] = f"The mode {mode.word()} cannot be enforced"
        elif mode and key_of(mode.word()) not in _KINDS_OF_AGENT:
            self._note("mode", f"The mode {mode.word()} was ignored.")
        if _may_be_on(self._fields.get("readonly")):
            causes["readonly"] = "There is no telling which tools only read"
        hooks = self._fields.get("hooks")
        if hooks:
            if _CAN_REFUSE_A_CALL.search(hooks.prose()):
                causes["hooks"] = "Its hooks, which could refuse a call, are not run"
            else:
                self._note("hooks", "Its hooks are not run.")
        for key, cause in causes.items():
            self._note(key, f"{cause}, {_ALL_NEED_APPROVAL}")
        return bool(causes)

    def _started_by_a_person(self) -> bool:
        mode = self._fields.get("mode")
        says_so = {
            "disablemodelinvocation": _may_be_on(self._fields.get("disablemodelinvocation")),
            "infer": is_off(self._fields.get("infer")),
            "mode": mode is not None and mode.word().lower() == "primary",
        }
        for key in filter(says_so.get, says_so):
            self._note(key, "Only a person may start it, so a model's call to it needs approval.")
        return any(says_so.values())
