"""Answers by keywords when no model is named. To chatlas it is a provider like any other."""

import re
from typing import Any

from chatlas import Chat, ContentToolResult
from chatlas.types import ContentText

from ..runtime._local import Contents, LocalProvider, Request, tool_request
from ..runtime._roster import DELEGATE, HAND_OFF
from . import _calculator, _clock, _quiz
from ._route import Route

ROUTES = (_clock.route, _calculator.route, _quiz.route)
MAX_MESSAGE_CHARS = 2_000
MAX_TASKS = 20


def keyword_chat() -> Chat[Any, Any]:
    return Chat(KeywordRouter(name="Built-in", model="keyword-router"))


class KeywordRouter(LocalProvider):
    def respond(self, request: Request) -> Contents:
        if own := next((route for route in ROUTES if route.tool in request.tools), None):
            return _as_specialist(request, own)
        if request.step:
            return _say("\n\n".join(_escape(_answer(result)) for result in request.results))
        return _as_lead(request)


def _as_specialist(request: Request, route: Route) -> Contents:
    if not request.step:
        return [tool_request(route.tool, route.arguments(request.question))]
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
        for agent in tool.schema["function"]["parameters"]["properties"]["agent"]["enum"]
    }
    routes = [route for route in ROUTES if route.agent in agents]
    found = [
        (position, route.agent, task)
        for route in routes
        for position, task in route.find_tasks(request.question)
    ]
    found.sort(key=lambda item: item[0])
    tasks = dict.fromkeys((agent, task) for _, agent, task in found)
    if len(tasks) > MAX_TASKS:
        return _say(f"Without a language model I take at most {MAX_TASKS} requests at a time.")
    if tasks:
        return [
            tool_request(agents[agent], {"agent": agent, "task": task}) for agent, task in tasks
        ]
    examples = "".join(f'\n- <span class="suggestion submit">{r.example}</span>' for r in routes)
    offer = f" Try one of these:\n{examples}" if examples else ""
    return _say(f"No language model is in use, and no keyword that I know was in that.{offer}")


def _answer(result: ContentToolResult) -> str:
    """The answer or the error in a delegation's summary."""
    summary = str(result.get_model_value())
    if result.name == HAND_OFF:
        summary = summary[max(summary.find("Status: "), 0) :].removesuffix("]")
    return re.sub(r"\AStatus: \w+\n(?:Error: |Answer:\n)", "", summary)


def _escape(text: str) -> str:
    """Answers repeat what the user typed, and 2*3*4 is not Markdown. A spaced * is safe."""
    return re.sub(r"[\\`<\[\]&~$]|(?<! )\*|\*(?! )|(?<!\w)_|_(?!\w)", r"\\\g<0>", text)


def _say(text: str) -> Contents:
    return [ContentText(text=text)]
