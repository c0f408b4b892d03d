"""Turns a folder of Markdown files into agents."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ..runtime._chatlas import AnyChat
from ..runtime._delegation import Agent
from ..runtime._roster import Roster
from ..runtime._subagent import Subagent
from ..runtime._tools import AnyTool, as_tools, check_unique
from ._definition import KEYS, Definition, Offer
from ._folder import Folder, files_in
from ._front_matter import read_document
from ._problems import Fault, Problem
from ._skills import read_skills

Tools = Iterable[Callable[..., Any] | AnyTool]


@dataclass(frozen=True)
class Loaded:
    subagents: list[Subagent]
    problems: list[Problem]


def load_subagents(
    folder: Folder,
    *,
    tools: Tools = (),
    default_tools: Tools | None = None,
    subagents: Iterable[Agent] = (),
    models: Mapping[str, AnyChat | str] | None = None,
    allow_mcp: bool = False,
) -> Loaded:
    """Read the agents in a folder and below it. A bad file is a problem, not an exception.

    Args:
        tools: The tools that files may name.
        default_tools: Those of an agent that names none. By default, all of `tools`.
        subagents: Agents of your own that files may name as theirs.
        models: What aliases such as "sonnet" stand for.
        allow_mcp: Whether files may define MCP servers, which lets them start any program.

    Example:
        >>> LeadAgent(client, subagents=load_subagents("agents", tools=[lookup]).subagents)
    """
    named = as_tools(tools)
    defaults = named if default_tools is None else as_tools(default_tools)
    for given in (named, defaults):
        check_unique(given)
    own = Roster(subagents).agents
    files = files_in(folder)
    aliases = {alias.casefold(): model for alias, model in (models or {}).items()}
    offer = Offer((*defaults, *named), defaults, read_skills(files), aliases, allow_mcp)

    problems, loaded = files.problems, dict[str, Definition]()
    for path in files.agents:
        try:
            document = read_document(path, KEYS)
            if document is None or not Definition.is_one(path, document):
                continue
            definition = Definition(path, files.name(path), document, offer)
            name = definition.agent.name
            if name in loaded or name in own:
                other = loaded[name].file if name in loaded else "The app"
                raise Fault(f"{other} also defines {name!r}.", definition.line_of("name"))
            loaded[name] = definition
        except Fault as fault:
            problems.append(fault.problem(files.name(path)))

    agents = own | {name: definition.agent for name, definition in loaded.items()}
    for definition in loaded.values():
        definition.link(agents)
    _drop_unsound(loaded, problems)
    problems += [note for definition in loaded.values() for note in definition.notes]
    problems.sort(key=lambda problem: (not problem.skipped, problem.file, problem.line or 0))
    return Loaded([definition.agent for definition in loaded.values()], problems)


def _drop_unsound(loaded: dict[str, Definition], problems: list[Problem]) -> None:
    """Approval rules can be checked only once it is known what is below each agent."""
    for name, definition in list(loaded.items()):
        try:
            definition.guard()
        except Fault as fault:
            problems.append(fault.problem(definition.file))
            del loaded[name]
            for other in loaded.values():
                other.unlink(definition.agent)
