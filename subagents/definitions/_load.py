"""Turns a folder of Markdown files into agents."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..agents import Roster, Subagent
from ..models import AnyChat
from ..runtime import Agent
from ..teams import Team
from ..tools import AnyTool, as_tools, check_unique
from ._definition import Definition, Offer
from ._folder import Folder, files_in
from ._front_matter import Document, read_document
from ._keys import KEYS, unused_keys
from ._problems import Fault, PassedOver, Problem
from ._skills import read_skills, skills_next_to

MAX_TEAM_NESTING = 20

Tools = Iterable[Callable[..., Any] | AnyTool]


@dataclass(frozen=True)
class Loaded:
    """What `load_subagents` found.

    Attributes:
        subagents: The agents and teams that loaded, for a lead's `subagents`.
        problems: What was wrong, in those files and in the ones that did not load.
    """

    subagents: list[Subagent | Team]
    problems: list[Problem]
    _passed_over: PassedOver = field(default_factory=PassedOver, repr=False, compare=False)


def load_subagents(
    folder: Folder,
    *,
    tools: Tools = (),
    default_tools: Tools | None = None,
    subagents: Iterable[Agent] = (),
    model_aliases: Mapping[str, AnyChat | str] | None = None,
    allow_mcp: bool = False,
) -> Loaded:
    """Read the agents in a folder and below it. A bad file is a problem, not an exception.

    Args:
        folder: Where the Markdown files are.
        tools: The tools that files may name.
        default_tools: Those of an agent that names none. By default, all of `tools`.
        subagents: Agents of your own that files may name as theirs.
        model_aliases: What aliases such as "sonnet" stand for.
        allow_mcp: Whether files may define MCP servers, which lets them start any program.

    Example:
        >>> LeadAgent(client, subagents=load_subagents("agents", tools=[lookup]).subagents)
    """
    named = as_tools(tools)
    defaults = named if default_tools is None else as_tools(default_tools)
    for given in (named, defaults):
        check_unique(given)
    own = Roster(subagents).agents
    files = files_in(folder, of_agents=True)
    aliases = {alias.casefold(): model for alias, model in (model_aliases or {}).items()}
    offer = Offer(
        (*defaults, *named),
        defaults,
        read_skills(files) | skills_next_to(files),
        aliases,
        allow_mcp,
    )

    problems, loaded = files.problems, dict[str, Definition]()
    for path in files.agents:
        try:
            document = _agent_in(path)
            if document is None:
                files.passed_over.files.append(files.name(path))
                continue
            definition = Definition(path, files.name(path), document, offer)
            name = definition.agent.name
            if name in loaded or name in own:
                other = loaded[name].file if name in loaded else "The app"
                raise Fault(f"{other} also defines {name!r}.", definition.line_of("name"))
            loaded[name] = definition
            files.passed_over.add_keys(definition.file, unused_keys(document.fields))
        except Fault as fault:
            problems.append(fault.problem(files.name(path)))

    agents = _put_together(loaded, own, problems)
    problems += [note for definition in loaded.values() for note in definition.notes.values()]
    problems.sort(key=lambda problem: (not problem.skipped, problem.file, problem.line or 0))
    return Loaded([agents[name] for name in loaded], problems, files.passed_over)


def _agent_in(path: Path) -> Document | None:
    """Pages of documentation, and other tools' commands, have front matter too."""
    document = read_document(path, KEYS)
    if path.name.lower().endswith(".agent.md"):
        if document is None:
            raise Fault("An agent needs front matter, with its description.", 1)
        return document
    if document is None or path.stem.lower() == "readme":
        return None
    if path.parent.name.lower() in ("commands", "prompts", "skills"):
        return None
    keys = document.fields.keys()
    is_described = "description" in keys and "title" not in keys
    return document if is_described or keys & {"name", "tools", "members"} else None


def _put_together(
    loaded: dict[str, Definition], own: Mapping[str, Agent], problems: list[Problem]
) -> dict[str, Any]:
    """Builds the teams, links the agents and sets their approvals. What fails leaves `loaded`."""
    agents: dict[str, Agent] = {}

    def build(name: str, path: tuple[str, ...]) -> Agent:
        definition = loaded[name]
        if name not in agents and definition.members:
            line = definition.line_of("members")
            parts = definition.parts()
            named = [("members", n) for n in definition.members] + list(parts.items())
            unknown = [(key, n) for key, n in named if n not in loaded and n not in own]
            if unknown:
                names = ", ".join(n for _, n in unknown)
                raise Fault(f"There is no agent named {names}.", definition.line_of(unknown[0][0]))
            if name in path or len(path) > MAX_TEAM_NESTING:
                raise Fault(f"These teams hold each other: {', '.join(path)}.", line)
            built = {n: own.get(n) or build(n, (*path, name)) for _, n in named}
            members = [built[n] for n in definition.members]
            agents[name] = definition.as_team(members, {key: built[n] for key, n in parts.items()})
        return agents.setdefault(name, definition.agent)

    while True:  # What is dropped may be another's member or subagent, so that starts afresh.
        agents.clear()
        try:
            for name in loaded:
                build(name, ())
            known = {**own, **agents}
            for name in loaded:
                loaded[name].link(known)
            for name in loaded:
                loaded[name].guard()
            return agents
        except Fault as fault:
            problems.append(fault.problem(loaded.pop(name).file))


def passed_over_in(loaded: Loaded) -> PassedOver:
    return loaded._passed_over  # noqa: SLF001
