"""What the keyword router needs to know about a specialist."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..agents import Subagent

Invocation = tuple[Callable[..., Any], dict[str, Any]]

_REQUEST = (
    r"what|whats|who|how|is\s+it|will\s+it|check|calculate|compute|evaluate|search|look\s+up|tell"
    r"|summari[sz]e|show|read|quiz|then|thanks"
    r"|(?:the\s+)?(?:time|date|weather|temperature)\s+(?:in|for)|the\s+(?:time|date|weather)"
    r"|\d[\d.,]*\s*[-+*/^×÷%]"
)
END = re.compile(
    rf"[?!;\n]|(?<!\b[A-Z])(?<!\bSt)(?<!\b[DM]r)\.(?:\s|$)|(?i:(?:,|\band\b)\s+(?:and\s+|also\s+|please\s+)*(?:{_REQUEST})(?!(?<=\w)\w))"
)


class Found(NamedTuple):
    """A request in a user's message."""

    start: int
    end: int  # Up to here, the words are its own: "search for 2+2" holds no sum.
    task: str
    place: str = ""  # It stands outside those words, and two requests may share it.


@dataclass(frozen=True)
class Route:
    agent: Subagent
    example: str
    find_tasks: Callable[[str], list[Found]]
    call: Callable[[str], Invocation]  # for one task
    extras: str = ""  # a pattern for other words that its answer takes care of
    answer: Callable[[str], str] = str  # from its tool's result
    # A question that the agent may end on, and the task that the user's answer makes.
    follow_up: tuple[str, Callable[[str], str | None]] | None = None


def end_of_request(message: str, start: int) -> int:
    """Where the sentence ends, or the next request begins."""
    found = END.search(message, start)
    return found.start() if found else len(message)
