"""The page that lists the agents. It shows no prompt, and no server's address."""

from collections.abc import Iterable, Sequence

from htmltools import Tag, TagChild, TagList, tags

from ..agents import setup_of
from ..definitions import Problem
from ..models import Model
from ..records import clip, counted
from ..runtime import Agent
from ..teams import Team
from ._agents import Agents

MAX_DESCRIPTION_CHARS = 400


def agents_page(agents: Agents, *, is_enabled: bool, has_model: bool) -> TagList:
    if not is_enabled:
        return TagList(tags.h2("Agents", class_="h4"), tags.p("Subagents are switched off."))
    skipped = [problem for problem in agents.problems if problem.skipped]
    notes = [problem for problem in agents.problems if not problem.skipped]
    keys = [_where(key, files) for key, files in agents.passed_over.keys.items()]
    others = agents.passed_over.files
    hint = "To add your own, put Markdown files in a folder, and name it in SUBAGENTS_AGENTS_DIR."
    if not has_model:
        hint = f"With no language model, only the built-in agents can be used. {hint}"
    return TagList(
        tags.h2(counted(len(agents.all), "agent"), class_="h4"),
        tags.p(hint, " The title above leads back to the chat."),
        _problems(skipped, f"{counted(len(skipped), 'file')} not loaded", "danger"),
        _problems(notes, f"{counted(len(notes), 'note')} on files that were loaded", "warning"),
        _problems(keys, f"{counted(len(keys), 'key')} without effect here", "secondary"),
        _problems(others, f"{counted(len(others), 'other file')} with no agent", "secondary"),
        [_agent(agent) for agent in agents.all],
    )


def _where(key: str, files: list[str]) -> str:
    more = f" and {counted(len(files) - 1, 'other file')}" if files[1:] else ""
    return f"{key}, in {files[0]}{more}"


def _problems(problems: Sequence[Problem | str], title: str, style: str) -> Tag | None:
    if not problems:
        return None
    return tags.details(
        tags.summary(title),
        tags.ul([tags.li(clip(str(problem), 1_000)) for problem in problems], class_="mt-2 mb-0"),
        class_=f"alert alert-{style} text-break",
        open=len(problems) <= 10,
    )


def _agent(agent: Agent) -> Tag:
    setup = setup_of(agent)
    inherited = "Its parent's" if setup.uses_model or setup.agents else "None: it is plain code"
    label_below = "Members" if isinstance(agent, Team) else "Subagents"
    facts: dict[str, TagChild] = {
        "Model": Model.of(setup.chat).name if setup.chat else inherited,
        "Tools": _names(tool.name for tool in setup.tools) or "None",
        "Skills": _names(skill.name for skill in setup.skills),
        label_below: _names(below.name for below in setup.agents),
        "Needs approval": _names(name for name, _ in setup.rules),
        "Works": "In the background" if setup.background else "",
        "MCP servers": str(len(setup.mcp_servers) or ""),
    }
    rows = [
        (
            tags.dt(name, class_="col-4 col-sm-3 fw-normal"),
            tags.dd(value, class_="col-8 col-sm-9 mb-1"),
        )
        for name, value in facts.items()
        if value
    ]
    return tags.section(
        tags.h3(agent.name, class_="h6 fw-bold"),
        tags.p(clip(agent.description, MAX_DESCRIPTION_CHARS), class_="mb-2"),
        tags.dl(rows, class_="row small mb-0"),
        class_="border rounded p-3 mb-2 text-break",
    )


def _names(names: Iterable[str]) -> str:
    return ", ".join(names)
