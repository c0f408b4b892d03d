"""Answers by keywords when no model is named. To chatlas it is a provider like any other."""

import re
from typing import Any

from chatlas import Chat, ContentToolResult
from chatlas.types import ContentText

from ..runtime._local import Contents, LocalProvider, Request, tool_request
from ..runtime._roster import DELEGATE, HAND_OFF
from . import _calculator, _clock_route, _gmail, _quiz, _search, _weather
from ._route import Found, Route

ROUTES: tuple[Route, ...] = tuple(
    m.route for m in (_clock_route, _calculator, _weather, _search, _gmail, _quiz)
)
MAX_MESSAGE_CHARS = 2_000
MAX_TASKS = 20


def keyword_chat() -> Chat[Any, Any]:
    return Chat(KeywordRouter(name="Built-in", model="keyword-router"))


class KeywordRouter(LocalProvider):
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
    return _say(str(result.value))


def _as_lead(request: Request) -> Contents:
    if len(request.question) > MAX_MESSAGE_CHARS:
        return _say(f"Without a language model I read at most {MAX_MESSAGE_CHARS:,} characters.")
    agents = {
        agent: name
        for name in (DELEGATE, HAND_OFF)
        if (tool := request.tools.get(name))
        for agent in re.findall(r"^- (\w+): ", tool.schema["function"]["description"], re.MULTILINE)
    }
    routes = [route for route in ROUTES if route.agent.name in agents]
    if not routes:
        return _say("No language model is in use, and no built-in subagent is switched on.")
    tasks = _tasks(request.question, routes) or _follow_ups(request, routes)
    if len(tasks) > MAX_TASKS:
        return _say(f"Without a language model I take at most {MAX_TASKS} requests at a time.")
    if tasks:
        return [
            tool_request(agents[agent], {"agent": agent, "task": task}) for agent, task in tasks
        ]
    examples = "".join(f'\n- <span class="suggestion submit">{r.example}</span>' for r in routes)
    unknown = "No language model is in use, and no keyword that I know was in that."
    return _say(f"{unknown} Try one of these:\n{examples}")


def _tasks(message: str, routes: list[Route]) -> list[tuple[str, str]]:
    """Each agent and task, once, in the order asked."""
    found: list[tuple[Found, str]] = [
        (request, route.agent.name) for route in routes for request in route.find_tasks(message)
    ]
    tasks, taken = [], 0
    for request, agent in sorted(found, key=lambda item: (item[0].start, -item[0].end)):
        if request.start >= taken:
            tasks.append((agent, request.task))
            taken = max(taken, request.end)
    return list(dict.fromkeys(tasks))


def _follow_ups(request: Request, routes: list[Route]) -> list[tuple[str, str]]:
    """The message may answer what a subagent has just asked."""
    said = request.turns[-2].text if len(request.turns) > 1 else ""
    asked = ((route.agent.name, *route.follow_up) for route in routes if route.follow_up)
    tasks = ((agent, read(request.question)) for agent, question, read in asked if question in said)
    return [(agent, task) for agent, task in tasks if task]


def _answer(result: ContentToolResult) -> str:
    """The answer or the error in a delegation's summary."""
    summary = str(result.get_model_value())
    if result.name == HAND_OFF:
        summary = summary[max(summary.find("Status: "), 0) :].removesuffix("]")
    return re.sub(r"\AStatus: \w+\n(?:Error: |Answer:\n)", "", summary)


def _escape(text: str) -> str:
    """Answers repeat others' words, and 2*3*4 is not Markdown. A spaced * is safe."""

    def escaped(found: re.Match[str]) -> str:
        return f"<{found[0]}>" if found["address"] else f"\\{found[0]}"

    marks = r"[\\`<\[\]&~$]|(?<! )\*|\*(?! )|(?<!\w)_|_(?!\w)"
    return re.sub(rf"(?<=Source: )(?P<address>https?://[^\s<>]+)|{marks}", escaped, text)


def _say(text: str) -> Contents:
    return [ContentText(text=text)]
