"""One file's front matter, as an agent. Where its meaning is in doubt, it gets less, not more."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast, get_args

from pydantic import ValidationError

from .._errors import describe
from ..agents import Skill, Subagent, Subtasks, restrict, revise_until, setup_of, setups_of
from ..models import AnyChat, open_chat
from ..runtime import Agent, Limits, Rule
from ..teams import Manager, Mode, Team
from ..tools import AnyTool, MCPServer
from ._front_matter import Document, key_of
from ._keys import SWITCHES, notes_on_keys, turn_limit_key
from ._problems import Fault, Problem
from ._restrictions import Restrictions, check_switched_on
from ._skills import skills_beside
from ._tool_choice import ToolChoice, choose_tools
from ._values import as_limits, as_order, as_servers, as_switch, is_off, is_on

_EXTENSION = re.compile(r"(?i)(\.agent)?\.(md|markdown)(\.txt)?$")
_ONLY_ALIASES = ("", "inherit", "haiku", "sonnet", "opus")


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
        self.notes: dict[tuple[str, str], Problem] = {}  # Linking again replaces its own.
        self._team: Team | None = None
        self._fields = document.fields
        self._offer = offer
        check_switched_on(self._fields)
        for key, message in notes_on_keys(self._fields):
            self._note(key, message)
        self.members = self._names("members")
        team_keys = self._fields.keys() & {"members", "after", "critic"}
        if team_keys and not self.members:
            raise Fault("A team needs members.", self.line_of(min(team_keys)))
        name = self._word("name") or _EXTENSION.sub("", path.name)
        said = self._fields["description"].prose() if "description" in self._fields else ""
        if not said:
            self._note("name", "It has no description, so a model will hardly choose it.")
        switches = {key: as_switch(self._fields[key]) for key in SWITCHES if key in self._fields}
        choice = choose_tools(self._fields, offer.tools, offer.default_tools)
        self._restrictions = Restrictions(self._fields, self._note)
        self._below = self._subagents(choice)
        self._dropped(choice.key, "tool", choice.unknown)
        model, limits = self._model("model"), self._limits()
        subtask_model = self._subtask_model()
        has_subtasks = switches.get("subtasks", "subtaskmodel" in self._fields)
        tools = self._restrictions.tools(choice.tools)
        skills = [] if choice.bars("skill") else self._restrictions.skills(self._skills(path))
        servers = self._restrictions.servers(self._servers(choice))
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
                background=switches.get("background", False),
                remembers=switches.get("remembers", False),
                subtasks=has_subtasks and Subtasks(model=subtask_model),
                asks_user=switches.get("asksuser", False),
            )

    def parts(self) -> dict[str, str]:
        """The agents that a team names as its manager, judge and critic."""
        names = {key: self._agent_named(key) for key in ("manager", "judge", "critic")}
        if names["manager"].lower() in get_args(Manager):
            del names["manager"]
        return {key: name for key, name in names.items() if name}

    def as_team(self, members: list[Agent], parts: Mapping[str, Agent]) -> Team:
        """For a file with `members`. What its `agent` was given is the team's own."""
        agent, fields = self.agent, self._fields
        mode, manager = self._word("mode").lower() or "live", self._agent_named("manager").lower()
        if mode not in get_args(Mode):
            message = f"{fields['mode'].name} cannot be {self._word('mode')!r}."
            raise Fault(message, self.line_of("mode"))
        options: dict[str, Any] = {
            "critic": is_on(fields.get("critic")),
            "self_improving": "selfimproving" in fields and as_switch(fields["selfimproving"]),
            "manager": manager or None,
            "max_rounds": self._rounds(),
            **parts,
        }
        unused = {"subagents", "agents", "skills", "mcpservers", "until", "subtaskmodel", *SWITCHES}
        unused |= {"permission", "permissions", "disallowedtools"}  # They would not bind a member.
        if "deep" not in mode:
            unused |= {"tools", "allowedtools"}
        for key in sorted(unused & fields.keys()):
            self._note(key, f"{fields[key].name} was ignored. Give it to a member.")
        with self._faults_at("after" if "after" in fields else "members"):
            self._team = Team(
                agent.name,
                agent.description,
                agents=members,
                after=as_order(fields["after"]) if "after" in fields else None,
                mode=cast(Any, mode),
                prompt=agent.prompt,
                tools=agent.tools if mode.startswith("deep") else (),
                model=setup_of(agent).chat,
                limits=agent.limits,
                **options,
            )
        return self._team

    def line_of(self, key: str) -> int | None:
        return self._fields[key].line if key in self._fields else None

    def link(self, agents: Mapping[str, Agent]) -> None:
        self.agent.subagents = [agents[n] for n in dict.fromkeys(self._below) if n in agents]
        key = "subagents" if "subagents" in self._fields else "agents"
        self._dropped(key, "agent", [name for name in self._below if name not in agents])
        critic = "" if self.members else self._agent_named("until")
        if critic and critic not in agents:  # Its answers would go unchecked.
            raise Fault(f"There is no agent named {critic}.", self.line_of("until"))
        if critic:
            with self._faults_at("until"):
                revise_until(self.agent, agents[critic], self._rounds())

    def guard(self) -> None:
        names = self._names("needsapproval")
        if [name.lower() for name in names] in (["true"], ["yes"], ["all"]):
            names = ["*"]
        elif [name.lower() for name in names] in (["false"], ["no"]):
            names = []
        guarded = self._team or self.agent
        real = {}
        if names:
            real = {key_of(t.name): t.name for setup in setups_of([guarded]) for t in setup.tools}
        rules: dict[str, bool | Rule] = {}
        if not self._team:
            rules |= self._restrictions.approvals_for(setup_of(self.agent))
        if self._restrictions.asks_for_all:
            rules["*"] = True
        rules |= {real.get(key_of(name), name): True for name in names}
        with self._faults_at("needsapproval"):
            restrict(guarded, rules, started_by_a_person=self._restrictions.started_by_a_person)

    def _subagents(self, choice: ToolChoice) -> list[str]:
        names = [*self._names("subagents"), *choice.subagents]
        if choice.may_delegate:
            names += self._restrictions.allowed_agents or ()
        return [n for n in names if self._restrictions.allows_agent(n) and not choice.bars_agent(n)]

    def _model(self, key: str) -> AnyChat | None:
        name = self._word(key)
        model = self._offer.models.get(name.casefold(), name if "/" in name else None)
        if model is None and name.casefold() not in ("", "inherit"):
            self._note(key, f"No model is set for {name!r}, so it uses its parent's.")
        if isinstance(model, str):
            # Not the parent's instead: the file may have chosen one that keeps data at home.
            with self._faults_at(key, f"The model {model!r} cannot be used. "):
                if model not in self._offer.opened:
                    self._offer.opened[model] = open_chat(model)
            return self._offer.opened[model]
        return model

    def _subtask_model(self) -> AnyChat | str | None:
        """A bare name that is no alias is another model of the agent's own provider."""
        name = self._word("subtaskmodel")
        if "/" in name or name.casefold() in (*_ONLY_ALIASES, *self._offer.models):
            return self._model("subtaskmodel")
        return name

    def _agent_named(self, key: str) -> str:
        word = self._word(key)
        is_none = word.lower() == "none" or is_off(self._fields.get(key))
        is_built_in = key in ("judge", "critic") and is_on(self._fields.get(key))
        return "" if is_none or is_built_in else word

    def _rounds(self) -> int:
        rounds = self._word("maxrounds") or "3"
        if not rounds.isdecimal():
            message = f"{self._fields['maxrounds'].name} cannot be {rounds!r}."
            raise Fault(message, self.line_of("maxrounds"))
        return int(rounds)

    def _limits(self) -> Limits | None:
        given = self._fields.get("limits")
        turns = turn_limit_key(self._fields)
        with self._faults_at("limits" if given else turns):
            return as_limits(given, self._word(turns))

    def _skills(self, path: Path) -> list[Skill]:
        beside = skills_beside(path, self._offer.skills)
        if "skills" not in self._fields:
            return beside
        known = {skill.name: skill for skill in (*self._offer.skills.values(), *beside)}
        names = list(dict.fromkeys(self._names("skills")))
        self._dropped("skills", "skill", [name for name in names if name not in known])
        return [known[name] for name in names if name in known]

    def _servers(self, choice: ToolChoice) -> list[MCPServer]:
        value = self._fields.get("mcpservers")
        if not value:
            return []
        if not self._offer.allow_mcp:
            advice = "To allow them, set SUBAGENTS_ALLOW_MCP, or pass allow_mcp=True."
            self._note("mcpservers", f"Its MCP servers were dropped. {advice}")
            return []
        with self._faults_at("mcpservers"):
            servers, undefined = as_servers(value)
        self._dropped("mcpservers", "MCP server", undefined)
        if choice.speaks_of_other_tools and any(server.tools is None for server in servers):
            message = "Its MCP servers would give all their tools. List them under each server."
            raise Fault(message, value.line)
        return servers

    def _word(self, key: str) -> str:
        return self._fields[key].word() if key in self._fields else ""

    def _names(self, key: str) -> list[str]:
        return self._fields[key].names() if key in self._fields else []

    def _note(self, key: str, message: str) -> None:
        self.notes[key, message.partition(":")[0]] = Problem(self.file, self.line_of(key), message)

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
