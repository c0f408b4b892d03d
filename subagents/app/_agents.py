"""The app's agents: those given in code, and those in its folder of files."""

from collections.abc import Sequence
from typing import NamedTuple

from ..definitions import PassedOver, Problem, Tools, load_subagents, passed_over_in
from ..runtime import Agent
from ..specialists import analyst, calculator, clock, gmail, quiz, research_team, search, weather
from ..teams import as_self_improving
from ..tools import as_tools
from ._settings import Settings, StartupError

BUILT_IN = (clock, calculator, weather, search, gmail, quiz, analyst, research_team)

# These reach nothing outside the process. A file has to name any other.
DEFAULT_TOOLS = (*clock.tools, *calculator.tools)


class Agents(NamedTuple):
    all: list[Agent]
    problems: list[Problem]
    passed_over: PassedOver


def gather_agents(
    settings: Settings, given: Sequence[Agent], tools: Tools = (), *, has_model: bool = False
) -> Agents:
    if not settings.enabled:
        return Agents([], [], PassedOver())
    if not (settings.model or has_model):
        given = [agent for agent in given if agent is not research_team]
    if settings.self_improving:
        given = [as_self_improving(research_team) if a is research_team else a for a in given]
    if settings.agents_dir is None:
        return Agents(list(given), [], PassedOver())
    lenders = [agent for agent in (weather, search, gmail) if agent in given]
    named = {tool.name: tool for agent in lenders for tool in agent.tools}
    try:
        found = load_subagents(
            settings.agents_dir,
            tools=(named | {tool.name: tool for tool in as_tools(tools)}).values(),
            default_tools=DEFAULT_TOOLS,
            subagents=given,
            model_aliases=settings.model_aliases,
            allow_mcp=settings.allow_mcp,
        )
    except (OSError, ValueError) as error:
        raise StartupError(f"SUBAGENTS_AGENTS_DIR cannot be used. {error}") from None
    return Agents([*given, *found.subagents], found.problems, passed_over_in(found))
