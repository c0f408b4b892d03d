"""The questions on times and dates that the keyword router understands."""

import re

from ._clock import calendar, clock, convert_time, current_time
from ._dates import DATE, TIME, lacks_a_year
from ._places import zone_of
from ._route import Found, Invocation, Route, end_of_request

_ARE_THERE = r"(?:(?:are|is|it|there|left|to go|ha(?:s|ve)|been|passed)\s+){0,3}"
_DAY_ASKED = re.compile(
    rf"\bwhat(?:['’]?s|\s+is|\s+was)?\s+(?:the\s+)?(?:day|date|weekday)(?:\s+of\s+the\s+week)?"
    rf"(?:\s+(?:is|was|will|it|be|on))*\s+(?!today\b)(?P<day>{DATE})"
    rf"|\bdays\s+{_ARE_THERE}(?:until|till|to|since)\s+(?P<until>{DATE})"
    rf"|\bdays\s+{_ARE_THERE}(?:between|from)\s+(?P<first>{DATE})\s+(?:and|to|until)\s+(?P<last>{DATE})",
    re.IGNORECASE,
)
_CONVERSION = re.compile(
    rf"(?:\bwhat\s+time\s+is\s+(?:it\s+at\s+)?)?\b(?P<time>{TIME})\s+(?:in\s+)?", re.IGNORECASE
)
_BETWEEN = re.compile(
    r"(?:(.{1,100}?)(?:\s+time)?\s+(?:in|to)\s+)(.{1,100}?)(?:\s+time)?", re.IGNORECASE
)
_TIME_OR_DATE = r"(?:time|date)(?:\s+and\s+(?:the\s+)?(?:time|date))?"
_ASKED = re.compile(
    r"\bwhat\s+(?:time|day|date)\s+(?:is\s+(?:it|today)|it\s+is)\b"
    rf"|\b(?:what(?:['’]?s|\s+is)|tell\s+me)\s+the\s+{_TIME_OR_DATE}\b(?!\s+(?:of|complexity)\b)"
    rf"|\b(?:current|local|today['’]?s)\s+{_TIME_OR_DATE}\b"
    r"|\btime(?=\s+in\b)|^\s*(?:time|date)\W*$",
    re.IGNORECASE,
)
_PLACE = r"((?:[^?!;\n.]|(?<=\bSt)\.|(?<=\b\w)\.){1,300})"
_WHERE = re.compile(
    rf"(?:\s+(?:right|now|today|over|and(?: the)? weather))*\s+(?:in|for)\s+{_PLACE}", re.IGNORECASE
)
_WHERE_FIRST = re.compile(r"\bin\s+([^?!;\n,]{1,100}),\s*$", re.IGNORECASE)
_NEXT = re.compile(r"\s*((?:,|\band\b|&)\s*(?:and\s+)?(?:in\s+)?)", re.IGNORECASE)
_PAST_THE_PLACE = re.compile(r"\s+(?:when|if|at(?! the moment)|on|tomorrow|yesterday|next|last)\b")
_FILLER = re.compile(r"(?:\s+(?:right|now|today|please|at the moment))+\s*$", re.IGNORECASE)


def _places(message: str, asked: re.Match[str]) -> list[str]:
    where = _WHERE.match(message, asked.end())
    if not where:
        before = _WHERE_FIRST.search(message, 0, asked.start())
        return [before[1] if before and zone_of(before[1]) else ""]
    named_here = _PAST_THE_PLACE.split(where[1])[0]
    first, *others = (_FILLER.sub("", part).strip() for part in _NEXT.split(named_here))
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


def _requests(message: str) -> list[tuple[Found, Invocation]]:
    found: list[tuple[Found, Invocation]] = []
    for asked in _DAY_ASKED.finditer(message):
        day = asked["day"] or asked["until"] or asked["last"]
        if re.search(r"(?i)\b(?:was|since)\b", asked[0]) and lacks_a_year(day):
            continue  # It would be taken for the next such day.
        task = f"Count the days from {asked['first']} to {day}" if asked["first"] else asked[0]
        call = calendar, {"day": day, "since": asked["first"] or "today"}
        found.append((Found(*asked.span(), task), call))
    for asked in _CONVERSION.finditer(message):
        end = end_of_request(message, asked.end())
        places = _BETWEEN.fullmatch(message[asked.end() : end].strip())
        if places and (zone_of(places[1]) or zone_of(places[2])):
            task = f"Convert {asked['time']} in {places[1]} to {places[2]}"
            arguments = {"time": asked["time"], "from_place": places[1], "to_place": places[2]}
            found.append((Found(asked.start(), end, task), (convert_time, arguments)))
    for asked in _ASKED.finditer(message):
        for place in _places(message, asked):
            # "I had a good time in school" asks for nothing.
            if asked[0].lower() != "time" or not place or zone_of(place):
                task = f"What time is it in {place}?" if place else "What time is it?"
                found.append((Found(*asked.span(), task, place), (current_time, {"place": place})))
    return found


def _call(task: str) -> Invocation:
    if task.startswith("What time is it in "):
        return current_time, {"place": task.partition(" in ")[2].rstrip("?")}
    return next((call for _, call in _requests(task)), (current_time, {"place": task}))


route = Route(
    agent=clock,
    example="What time is it in São Paulo?",
    find_tasks=lambda message: [found for found, _ in _requests(message)],
    call=_call,
    extras=r"many|convert|today|current(?:ly)?|local|here|over|at the moment",
)
