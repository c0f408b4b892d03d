"""One file's front matter, as an agent. Where its meaning is in doubt, it gets less, not more."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path

from pydantic import ValidationError

from ..runtime._chatlas import AnyChat
from ..runtime._delegation import Agent
from ..runtime._errors import describe
from ..runtime._kit import kits_of
from ..runtime._limits import Limits
from ..runtime._mcp import MCPServer
from ..runtime._permissions import as_rules
from ..runtime._providers import open_chat
from ..runtime._skills import Skill
from ..runtime._subagent import Subagent
from ..runtime._tools import AnyTool
from ._front_matter import Document, Value, key_of
from ._problems import Fault, Problem
from ._skills import skills_beside
from ._values import as_limits, as_servers, as_switch, switched_tools

# To overlook one of these would give the agent more than was meant.
_RESTRICTIONS = ("tools", "allowedtools", "disallowedtools", "needsapproval", "limits")
_SWITCHES = ("handoff", "remembers", "subtasks")
KEYS = {"name", "description", "model", "subagents", "skills", "mcpservers", "maxturns"}
KEYS |= {*_RESTRICTIONS, *_SWITCHES}

_DELEGATION = re.compile(r"(?:Agent|Task)\((.*)\)", re.IGNORECASE)
_NOTHING: Sequence[list[str]] = ([], ["none"], ["null"], ["~"])


@dataclass
class Offer:
    """What files can choose from."""

    tools: Sequence[AnyTool]
    default_tools: Sequence[AnyTool]
    skills: dict[Path, Skill]
    models: dict[str, AnyChat | str]
    allow_mcp: bool
    opened: dict[str, AnyChat] = field(default_factory=dict)


class Definition:
    def __init__(self, path: Path, file: str, document: Document, offer: Offer) -> None:
        self.file = file
        self.notes: list[Problem] = []
        self._fields = document.fields
        self._offer = offer
        self._check_keys()
        self._below = self._names("subagents")
        name = self._word("name") or re.sub(
            r"(?i)(\.agent)?\.(md|markdown)(\.txt)?$", "", path.name
        )
        said = self._fields["description"].prose() if "description" in self._fields else ""
        if not said:
            self._note("name", "It has no description, so a model will hardly choose it.")
        switches = {key: as_switch(self._fields[key]) for key in _SWITCHES if key in self._fields}
        tools, model, limits = self._tools(), self._model(), self._limits()
        skills, servers = self._skills(path), self._servers()
        with self._faults_at("name"):
            self.agent = Subagent(
                name,
                said or name,
                prompt=document.body or None,
                tools=tools,
                model=model,
                limits=limits,
                skills=skills,
                mcp_servers=servers,
                handoff=switches.get("handoff", False),
                remembers=switches.get("remembers", False),
                subtasks=switches.get("subtasks", False),
            )

    @staticmethod
    def is_one(path: Path, document: Document) -> bool:
        """Pages of documentation, and other tools' commands, have front matter too."""
        if path.parent.name.lower() in ("commands", "prompts") or path.stem.lower() == "readme":
            return False
        keys = document.fields.keys()
        return "name" in keys or ("description" in keys and "title" not in keys)

    def line_of(self, key: str) -> int | None:
        return self._fields[key].line if key in self._fields else None

    def link(self, agents: Mapping[str, Agent]) -> None:
        self.agent.subagents += [agents[n] for n in dict.fromkeys(self._below) if n in agents]
        self._dropped("subagents", "agent", [name for name in self._below if name not in agents])

    def unlink(self, agent: Agent) -> None:
        if agent in self.agent.subagents:
            self.agent.subagents.remove(agent)
            self._dropped("subagents", "agent", [agent.name])

    def guard(self) -> None:
        names = self._names("needsapproval")
        if [name.lower() for name in names] in (["true"], ["yes"], ["all"]):
            names = ["*"]
        elif [name.lower() for name in names] in (["false"], ["no"]):
            names = []
        if names:
            kits = kits_of([self.agent])
            real = {key_of(tool.name): tool.name for kit in kits for tool in kit.tools}
            with self._faults_at("needsapproval"):
                self.agent._rules = as_rules([real.get(key_of(name), name) for name in names])
                self.agent._kit.check_rules()

    def _check_keys(self) -> None:
        for key, value in self._fields.items():
            if key not in KEYS and (meant := get_close_matches(key, _RESTRICTIONS, 1, 0.8)):
                raise Fault(f"{value.name} looks like a slip for {meant[0]}.", value.line)
            if key in map(key_of, Limits.model_fields) and key not in ("maxtokens", "timeout"):
                raise Fault(f"{value.name} belongs under limits.", value.line)

    def _tools(self) -> list[AnyTool]:
        offered = {key_of(tool.name): tool for tool in self._offer.tools}
        exact = {tool.name: tool for tool in self._offer.tools}
        key = "tools" if "tools" in self._fields else "allowedtools"
        names, refused = ["*"], self._names("disallowedtools")
        if key in self._fields:
            switched = switched_tools(self._fields[key])
            names, off = switched or (self._names(key), [])
            refused += off
        chosen: list[AnyTool] = []
        unknown: list[str] = []
        for name in names:
            if delegation := _DELEGATION.fullmatch(name):
                self._below += filter(None, map(str.strip, delegation[1].split(",")))
            elif key_of(name) in ("*", "all", "alltools"):
                chosen += self._offer.default_tools
            else:
                for word in [name] if "(" in name or key_of(name) in offered else name.split():
                    tool = exact.get(word) or offered.get(key_of(word))
                    chosen += [tool] if tool else []
                    unknown += [] if tool else [word]
        self._dropped(key, "tool", unknown)
        barred = [
            key_of(word.partition("(")[0]) for name in refused for word in (name, *name.split())
        ]
        if {"agent", "task"} & {*barred}:
            self._below = []
        allowed = (t for t in chosen if not any(fnmatchcase(key_of(t.name), b) for b in barred))
        return list({tool.name: tool for tool in allowed}.values())

    def _model(self) -> AnyChat | None:
        name = self._word("model")
        model = self._offer.models.get(name.casefold(), name if "/" in name else None)
        if model is None and name.casefold() not in ("", "inherit"):
            self._note("model", f"No model is set for {name!r}, so it uses its parent's.")
        if isinstance(model, str):
            # Not the parent's instead: the file may have chosen one that keeps data at home.
            with self._faults_at("model", f"The model {model!r} cannot be used. "):
                model = self._offer.opened[model] = self._offer.opened.get(model) or open_chat(
                    model
                )
        return model

    def _limits(self) -> Limits | None:
        given = self._fields.get("limits")
        with self._faults_at("limits" if given else "maxturns"):
            return as_limits(given, self._word("maxturns"))

    def _skills(self, path: Path) -> list[Skill]:
        beside = skills_beside(path, self._offer.skills)
        if "skills" not in self._fields:
            return beside
        known = {skill.name: skill for skill in (*self._offer.skills.values(), *beside)}
        names = list(dict.fromkeys(self._names("skills")))
        self._dropped("skills", "skill", [name for name in names if name not in known])
        return [known[name] for name in names if name in known]

    def _servers(self) -> list[MCPServer]:
        if not (value := self._fields.get("mcpservers")):
            return []
        if not self._offer.allow_mcp:
            advice = "To allow them, set SUBAGENTS_ALLOW_MCP, or pass allow_mcp=True."
            self._note("mcpservers", f"Its MCP servers were dropped. {advice}")
            return []
        with self._faults_at("mcpservers"):
            servers, undefined = as_servers(value)
        self._dropped("mcpservers", "MCP server", undefined)
        return servers

    def _word(self, key: str) -> str:
        return self._fields[key].word() if key in self._fields else ""

    def _names(self, key: str) -> list[str]:
        value: Value | None = self._fields.get(key)
        names = value.names() if value else []
        return [] if [name.lower() for name in names] in _NOTHING else names

    def _note(self, key: str, message: str) -> None:
        self.notes.append(Problem(self.file, self.line_of(key), message))

    def _dropped(self, key: str, kind: str, names: list[str]) -> None:
        if names:
            self._note(key, f"Dropped, since there is no such {kind}: {', '.join(names)}.")

    @contextmanager
    def _faults_at(self, key: str, opening: str = "") -> Iterator[None]:
        try:
            yield
        except Fault:
            raise
        except ValidationError as error:
            first = error.errors()[0]
            where = "".join(f"{part}: " for part in first["loc"][:1])
            raise Fault(f"{where}{first['msg'].rstrip('.')}.", self.line_of(key)) from None
        except Exception as error:
            cause = describe(error).partition(": ")[2].rstrip(".")
            raise Fault(f"{opening}{cause}.", self.line_of(key) or 1) from None
