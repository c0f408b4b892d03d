"""Answers by keywords when no model is named. To chatlas it is a provider like any other."""

import re
from collections.abc import Container
from typing import Any

from chatlas import Chat, ContentToolResult
from chatlas.types import ContentText

from ..agents import (
    CONTINUE,
    DELEGATE,
    HAND_OFF,
    TRY_AGAIN,
    Contents,
    LocalProvider,
    Request,
    tool_request,
)
from ..models import NO_TEXT
from . import _analyst, _calculator, _clock_route, _gmail_route, _quiz, _search, _weather
from ._data import is_data
from ._reading import Misread, Task, read
from ._route import Route

ROUTES: tuple[Route, ...] = tuple(
    m.route for m in (_clock_route, _calculator, _weather, _search, _gmail_route, _quiz, _analyst)
)
MAX_MESSAGE_CHARS = 2_000
MAX_TASKS = 20
NAME_A_MODEL = "To ask anything, start the app with a model, as in `--model openai/gpt-4.1`."


def keyword_chat() -> Chat[Any, Any]:
    return Chat(KeywordRouter(name="Built-in", model="keyword-router"))


class KeywordRouter(LocalProvider):
    reads_one_message = True

    def respond(self, request: Request) -> Contents:
        for route in ROUTES:
            if route.agent.tools[0].name in request.tools:
                return _as_specialist(request, route)
        if request.step:
            return _say("\n\n".join(_escape(_answer(result)) for result in request.results))
        return _as_lead(request)


def _as_specialist(request: Request, route: Route) -> Contents:
    if not request.step:
        tool, arguments = route.call(request.question)
        return [tool_request(tool.__name__, arguments)]
    result = request.results[-1]
    if result.error:
        raise result.error
    return _say(route.answer(str(result.value)))


def _as_lead(request: Request) -> Contents:
    if len(request.question) > MAX_MESSAGE_CHARS:
        return _say(f"Without a language model I read at most {MAX_MESSAGE_CHARS:,} characters.")
    agents = {
        agent: name
        for name in (DELEGATE, HAND_OFF)
        if (tool := request.tools.get(name))
        for agent in re.findall(
            rf": {name} to (\w+)\.$", tool.schema["function"]["description"], re.M
        )
    }
    routes = [route for route in ROUTES if route.agent.name in agents]
    if not routes:
        return _say("No language model is in use, and no built-in subagent is switched on.")
    tasks, misread = _read_with_uploads(request, routes)
    if request.question in (CONTINUE, TRY_AGAIN):
        tasks, misread = _unfinished(request, agents), []
    if not tasks and (answers := _follow_ups(request, routes)):
        tasks, misread = answers, []
    if len(tasks) > MAX_TASKS:
        return _say(f"Without a language model I take at most {MAX_TASKS} requests at a time.")
    if not tasks:
        return _say(_declining(misread, routes))
    calls = [tool_request(agents[agent], {"agent": agent, "task": task}) for agent, task in tasks]
    if not misread:
        return [*calls]
    return [*_say(f"{_not_understood(misread)} I answer only the rest. {NAME_A_MODEL}\n\n"), *calls]


def _read_with_uploads(request: Request, routes: list[Route]) -> tuple[list[Task], list[Misread]]:
    """A data file is described, unless a query comes with it."""
    message = "" if request.question == NO_TEXT else request.question
    has_analyst = _analyst.route in routes
    if has_analyst and _analyst.is_sql(message):
        return [Task(_analyst.analyst.name, message.strip())], []
    tasks, misread = read(message, routes)
    names = request.attached
    data = [name for name in names if has_analyst and is_data(name)]
    description = Task(_analyst.analyst.name, _analyst.DESCRIBE)
    if data and description not in tasks:
        tasks.append(description)
    return tasks, [*misread, *(Misread(name, []) for name in names if name not in data)]


def _unfinished(request: Request, agents: Container[str]) -> list[Task]:
    """The tasks that the reply before this one was left waiting for."""
    contents = [content for turn in request.turns[-3:] for content in turn.contents]
    failed = [c.request for c in contents if isinstance(c, ContentToolResult) and c.error]
    asked = [call.arguments for call in failed if call and isinstance(call.arguments, dict)]
    return [Task(each["agent"], each["task"]) for each in asked if each.get("agent") in agents]


def _declining(misread: list[Misread], routes: list[Route]) -> str:
    examples = "".join(f'\n- <span class="suggestion submit">{r.example}</span>' for r in routes)
    why = "No language model is in use, and I have no keyword for that."
    return (
        f"{_not_understood(misread)} {why} {NAME_A_MODEL} Or try one of these:\n{examples}".strip()
    )


def _not_understood(misread: list[Misread]) -> str:
    def quoted(text: str) -> str:
        return f"“{_escape(' '.join(text.split()))}”"

    def sentence(clause: str, words: list[str]) -> str:
        where = f"{' or '.join(map(quoted, words))} in " if words else ""
        return f"I did not understand {where}{quoted(clause)}."

    return " ".join(sentence(*each) for each in misread)


def _follow_ups(request: Request, routes: list[Route]) -> list[Task]:
    """The message may answer what a subagent has just asked."""
    said = request.turns[-2].text if len(request.turns) > 1 else ""
    asked = ((route.agent.name, *route.follow_up) for route in routes if route.follow_up)
    tasks = ((name, task_of(request.question)) for name, text, task_of in asked if text in said)
    return [Task(name, task) for name, task in tasks if task]


def _answer(result: ContentToolResult) -> str:
    """The answer or the error in a delegation's summary."""
    summary = str(result.get_model_value())
    if result.name == HAND_OFF:
        summary = summary[max(summary.find("Status: "), 0) :].removesuffix("]")
    return re.sub(r"\AStatus: \w+\n(?:Files, .*\n)?(?:Error: |Answer:\n)", "", summary)


def _escape(text: str) -> str:
    """Answers repeat others' words, and 2*3*4 is not Markdown. A spaced * is safe."""

    def escaped(found: re.Match[str]) -> str:
        return f"<{found[0]}>" if found["address"] else f"\\{found[0]}"

    marks = r"[\\`<\[\]&~$]|(?<! )\*|\*(?! )|(?<!\w)_|_(?!\w)"
    return re.sub(rf"(?<=Source: )(?P<address>https?://[^\s<>]+)|{marks}", escaped, text)


def _say(text: str) -> Contents:
    return [ContentText(text=text)]
