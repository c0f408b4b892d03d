"""What the keyword router makes of a message. A word that is left over could change its meaning."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from ._route import END, Found, Route

# These change the meaning of no request.
_COURTESIES = re.compile(
    r"""\b(?:(?:hi|hello|hey)(?:\ there)?|good\ (?:morning|afternoon|evening)|thanks?(?:\ you)?
    |please|pls|ok(?:ay)?|so|and|also|then|just|again|quick\ question|exactly|right\ now|now
    |(?:can|could|would|will)\ you|(?:can|could|may)\ i\ (?:have|get)|do\ you\ know|let\ me\ know
    |i(?:['’]d|\ would)\ like\ to\ know|i\ (?:want|need)\ to\ know|for\ me
    |(?:tell|give|show|get)\ (?:me|us)|what(?:['’]?s)?|how(?:['’]?s)?
    |about|is|are|it|the|a|in|for)\b""",
    re.VERBOSE | re.IGNORECASE,
)
_JOINS = re.compile(r"(?i)[,&]|\b(?:and|then|also)\b")
_LEADS_IN = re.compile(
    r"(?i)\s*(?:in|if|when|at|on|by|for|after|before|since|given|assuming|suppos\w+|using|as)\b"
    r"|\s*(?:\d|tomorrow|yesterday|next|last)"
)
_HAS_MEANING = re.compile(r"""[^\s\0,.:&=?!"'“”‘’]""")
_TAKEN = "\0"


class Task(NamedTuple):
    agent: str
    text: str


class Misread(NamedTuple):
    clause: str
    words: list[str]  # those left over, if the rest of it was understood


class Reading(NamedTuple):
    tasks: list[Task]  # each once, in the order asked
    misread: list[Misread]


Request = tuple[Found, Route]


def read(message: str, routes: Sequence[Route]) -> Reading:
    requests = _requests_in(message, routes)
    unread = _without(message, [found for found, _ in requests])
    tasks: list[Task] = []
    misread = []
    for start, end in _clauses_in(message, unread):
        here = [(found, route) for found, route in requests if start <= found.start < end]
        clause = message[start:end].strip(" ,")
        rest = _without_harmless_words(unread[start:end], here)
        words = [run.strip(" ,") for run in rest.split(_TAKEN) if _HAS_MEANING.search(run)]
        if words or not _are_separate([found for found, _ in here], message):
            misread.append(Misread(clause, words if here else []))
        else:
            tasks += [Task(route.agent.name, found.task) for found, route in here]
    return Reading(list(dict.fromkeys(tasks)), misread)


def _requests_in(message: str, routes: Sequence[Route]) -> list[Request]:
    """Of two that overlap, the earlier or longer. One asked of several places has a task each."""
    candidates = [(found, route) for route in routes for found in route.find_tasks(message)]
    candidates.sort(key=lambda request: (request[0].start, -request[0].end))
    kept: list[Request] = []
    for found, route in candidates:
        last, last_route = kept[-1] if kept else (Found(0, 0, ""), None)
        if found.start >= last.end or (found[:2] == last[:2] and route is last_route):
            kept.append((found, route))
    return kept


def _without(message: str, requests: Sequence[Found]) -> str:
    """Each character that a request has read is marked as taken."""
    spans = [(found.start, found.end) for found in requests]
    for found in requests:
        for part in filter(None, found.place.split(", ")):
            as_typed = r"\s+".join(map(re.escape, part.split()))
            spans += [name.span() for name in re.finditer(rf"(?<!\w){as_typed}(?!\w)", message)]
    characters = list(message)
    for start, end in set(spans):
        characters[start:end] = _TAKEN * (end - start)
    return "".join(characters)


def _clauses_in(message: str, unread: str) -> Iterator[tuple[int, int]]:
    start = 0
    for boundary in END.finditer(message):
        end = boundary.start()
        is_a_bare_sum = any(map(str.isdigit, boundary[0]))  # as in "the mean of 1+1 and 2+2"
        leads_in = message[end] == "," and _LEADS_IN.match(unread, start)  # as "In 10 days," does
        if unread[end] != _TAKEN and not is_a_bare_sum and not leads_in:
            yield start, end
            start = end + (len("and") if message[end].isalpha() else 1)
    yield start, len(message)


def _without_harmless_words(clause: str, requests: Sequence[Request]) -> str:
    for extras in {route.extras for _, route in requests if route.extras}:
        clause = re.sub(rf"\b(?:{extras})\b", _TAKEN, clause, flags=re.IGNORECASE)
    if not _HAS_MEANING.search(_COURTESIES.sub("", clause)):
        return ""
    # They are kept inside a phrase, so that it can be quoted as it was typed.
    opening = rf"(^|{_TAKEN})(?:[\s,]*{_COURTESIES.pattern})+"
    return re.sub(opening, r"\1", clause, flags=_COURTESIES.flags)


def _are_separate(requests: Sequence[Found], message: str) -> bool:
    """They are not in "the date 12/31", which asks neither for today nor for a division."""
    return all(
        first.start == second.start or _JOINS.search(message, first.end, second.start)
        for first, second in pairwise(requests)
    )
