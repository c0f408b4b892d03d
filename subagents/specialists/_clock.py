"""The clock subagent."""

from datetime import UTC, date, datetime, tzinfo

from chatlas import ContentToolResult, Tool
from htmltools import Tag, tags

from .._errors import Refusal
from ..agents import Subagent, current_agent
from ..records import counted
from ._dates import date_of, time_of
from ._perform import perform, shown
from ._places import MAX_PLACE_CHARS, zone_of

TIME_ZONE = "time_zone"  # the key in a lead's data for its user's zone


async def current_time(place: str = "") -> ContentToolResult:
    """The date and time now in a city, a country or a zone. Empty: where the user is."""
    now = datetime.now(await _zone(place))
    card = _face(now)
    return shown(f"It is {_told(now, place)}.", str(now.tzinfo), f"{now:%H:%M}", card)


async def convert_time(
    time: str, from_place: str = "", to_place: str = "", day: str = "today"
) -> ContentToolResult:
    """What a time such as "3 pm" in one place is in another. An empty place is the user's."""
    source, target = await _zone(from_place), await _zone(to_place)
    there = datetime.combine(date_of(day, datetime.now(source).date()), time_of(time), source)
    if there.utcoffset() != there.replace(fold=1).utcoffset():
        raise Refusal(f"The clocks change then in {source}, so that time is skipped or repeated.")
    here = there.astimezone(target)
    card = tags.div(_face(there), _face(here), class_="d-flex flex-wrap gap-4")
    text = f"{_told(there, from_place)} is {_told(here, to_place)}."
    return shown(text, f"{there:%H:%M} {source}", f"{here:%H:%M} {target}", card)


async def calendar(day: str, since: str = "today") -> ContentToolResult:
    """The date and weekday of a day such as 2027-03-05 or "in 3 weeks", and the days to it."""
    today = datetime.now(await _zone("")).date()
    start = date_of(since, today)
    found = date_of(day, start)
    days, base = (found - start).days, "today" if start == today else _long(start)
    gap = f"{counted(abs(days), 'day')} {'after' if days > 0 else 'before'} {base}"
    text = f"{_long(found)} is {gap if days else base}."
    return shown(text, day, _long(found), _big(_long(found), gap if days else base))


clock = Subagent(
    "clock",
    "Tells the time, date or day of the week anywhere, converts between time zones, "
    "and counts days.",
    prompt="Use your tools; never guess. Give the time, the date and the zone.",
    tools=[
        Tool.from_func(current_time, annotations={"title": "Clock"}),
        Tool.from_func(convert_time, annotations={"title": "Time zones"}),
        Tool.from_func(calendar, annotations={"title": "Calendar"}),
    ],
)
"""Tells times and dates, converts between time zones, and counts days."""


def own_zone() -> tzinfo:
    return zone_of(_own_place()) or UTC


def _own_place() -> str:
    return told_by_the_page(TIME_ZONE)


def told_by_the_page(key: str) -> str:
    """The app puts what a visitor's browser says in their lead's `data`."""
    try:
        agent = current_agent()
    except RuntimeError:  # The tool was called as a plain function.
        return ""
    while agent.parent:
        agent = agent.parent
    return str(agent.data.get(key) or "")


async def _zone(place: str) -> tzinfo:
    place = place.strip()
    if len(place) > MAX_PLACE_CHARS:
        raise Refusal(f"A place may have at most {MAX_PLACE_CHARS} characters.")
    zone: tzinfo | None = await perform("clock", zone_of, place or _own_place())
    if zone is None and place:
        raise Refusal(f"I know no time zone for {place}. Try a large city, or Europe/Paris.")
    return zone or UTC


def _long(day: date) -> str:
    return f"{day:%A}, {day.day} {day:%B} {day.year}"


def _zone_name(moment: datetime) -> str:
    return ", ".join(dict.fromkeys([str(moment.tzinfo), f"UTC{moment.isoformat()[-6:]}"]))


def _told(moment: datetime, place: str) -> str:
    where = f" in {place.strip()}" if place.strip() else ""
    return f"{moment:%H:%M} on {_long(moment)}{where} ({_zone_name(moment)})"


def _face(moment: datetime) -> Tag:
    return _big(f"{moment:%H:%M}", _long(moment), _zone_name(moment))


def _big(figure: str, *lines: str) -> Tag:
    return tags.div(tags.div(figure, class_="fs-3"), [tags.div(line) for line in lines])
