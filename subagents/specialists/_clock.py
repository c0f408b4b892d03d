"""The clock subagent."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

from chatlas import ContentToolResult, Tool

from ..runtime._errors import Refusal
from ..runtime._job import current_call
from ..runtime._subagent import Subagent
from ._places import zone_of
from ._route import Route

TIME_ZONE = "time_zone"  # the key in a lead's data for its user's zone
MAX_PLACE_CHARS = 100

_ASKED = re.compile(
    r"\bwhat\s+(?:time|day|date)\s+(?:is\s+(?:it|today)|it\s+is)\b"
    r"|\b(?:what(?:['’]?s|\s+is)|tell\s+me)\s+the\s+(?:time|date)\b(?!\s+(?:of|complexity)\b)"
    r"|\b(?:current|local|today['’]?s)\s+(?:time|date)\b"
    r"|\btime(?=\s+in\b)|^\s*(?:time|date)\W*$",
    re.IGNORECASE,
)
_PLACE = r"((?:[^?!;\n.]|(?<=\bSt)\.|(?<=\b\w)\.){1,300})"
_WHERE = re.compile(rf"(?:\s+(?:right|now|today|over))*\s+(?:in|for)\s+{_PLACE}", re.IGNORECASE)
_WHERE_FIRST = re.compile(r"\bin\s+([^?!;\n,]{1,100}),\s*$", re.IGNORECASE)
_NEXT = re.compile(r"\s*((?:,|\band\b|&)\s*(?:and\s+)?(?:in\s+)?)", re.IGNORECASE)
_FILLER = re.compile(r"(?:\s+(?:right|now|today|please|at the moment))+\s*$", re.IGNORECASE)


def current_time(place: str = "") -> ContentToolResult:
    """The date and time now in a city, a country or an IANA zone. Empty: where the user is."""
    place = place.strip()
    if len(place) > MAX_PLACE_CHARS:
        raise Refusal(f"A place may have at most {MAX_PLACE_CHARS} characters.")
    zone = zone_of(place) if place else _own_zone()
    if zone is None:
        raise Refusal(f"I know no time zone for {place}. Try a large city, or Europe/Paris.")
    now = datetime.now(zone)
    offset = now.isoformat()[-6:]
    where = f" in {place}" if place else ""
    return ContentToolResult(
        value=f"It is {now:%H:%M} on {now:%A}, {now.day} {now:%B %Y}{where} ({zone}, UTC{offset}).",
        extra={"display": {"label": str(zone), "value_preview": f"{now:%H:%M}"}},
    )


def _own_zone() -> ZoneInfo:
    call = current_call.get(None)
    name = call.job.tree.data.get(TIME_ZONE) if call else None
    return (name and zone_of(name)) or ZoneInfo("UTC")


clock = Subagent(
    "clock",
    "Tells the date and time now, in any city or where the user is.",
    prompt="Use the current_time tool; never guess. Give the time, the date and the zone.",
    tools=[Tool.from_func(current_time, annotations={"title": "Clock"})],
)


def _places(message: str, asked: re.Match[str]) -> list[str]:
    where = _WHERE.match(message, asked.end())
    if not where:
        before = _WHERE_FIRST.search(message, 0, asked.start())
        return [before[1] if before and zone_of(before[1]) else ""]
    first, *others = (_FILLER.sub("", part).strip() for part in _NEXT.split(where[1]))
    places = [first]
    for separator, other in zip(others[::2], others[1::2], strict=True):
        named = re.fullmatch(r"(?!What\b)(?:[A-Z][a-z]+ ?){1,3}", other)
        region = separator == "," and named and not zone_of(other)
        if other and (region or zone_of(f"{places[-1]} {other}")):
            places[-1] += f", {other}"
        elif named or zone_of(other):
            places.append(other)
        else:
            break  # The next request starts here.
    return places


def _find_questions(message: str) -> list[tuple[int, str]]:
    return [
        (asked.start(), f"What time is it in {place}?" if place else "What time is it?")
        for asked in _ASKED.finditer(message)
        for place in _places(message, asked)
        # "I had a good time in school" asks for nothing.
        if asked[0].lower() != "time" or not place or zone_of(place)
    ]


route = Route(
    agent=clock.name,
    tool=current_time.__name__,
    example="What time is it in São Paulo?",
    find_tasks=_find_questions,
    arguments=lambda task: {"place": task.partition(" in ")[2].rstrip("?")},
)
