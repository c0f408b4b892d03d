"""The weather subagent."""

import re

from chatlas import ContentToolResult, Tool
from htmltools import Tag, tags

from .._errors import Refusal
from ..agents import Subagent
from ._clock import told_by_the_page
from ._forecast import Day, Forecast, forecast
from ._perform import perform, shown
from ._places import MAX_PLACE_CHARS, zone_of
from ._route import Found, Invocation, Route, end_of_request
from ._settings import Services

PLACE = "place"  # in the lead's `data`
WHICH_PLACE = "Which place would you like the weather for?"

# To wttr.in, a path that starts with a mark, or that ends in .png, is a command.
_PLACE_NAME = re.compile(r"(?!.*\.png$)(?:-?\w)[^/\\:@~<>]*", re.IGNORECASE)
_ICONS = {
    "thunder": "⛈️",
    "snow|sleet|blizzard": "🌨️",
    "rain|drizzle|shower": "🌧️",
    "fog|mist|haze": "🌫️",
}
_ICONS |= {"partly|mainly": "⛅", "cloud|overcast": "☁️", "sun|clear": "☀️"}

_ASKED = re.compile(
    r"(?<!\bunder the )\bweather\b(?! the )|\bforecast\b(?= (?:in|for)\b|\W*$)"
    r"|\bneed\s+an\s+umbrella\b|\btemperature\b(?! of\b)"
    r"|\b(?:is|will)\s+it\s+(?:going\s+to\s+|be\s+)?(?:rain|snow)(?:ing)?\b"
    r"|\bchance\s+of\s+(?:rain|snow)\b|\bhow\s+(?:hot|cold|warm|windy)\s+is\s+it\b",
    re.IGNORECASE,
)
# The answer covers now, today and tomorrow.
_COVERED = (
    r"right\s+now|now|currently|today(?:['’]s)?|tonight|please|outside|like|here|near\s+me|at\s+the\s+moment"
    r"|tomorrow(?:['’]s|\s+(?:morning|afternoon|evening|night))?|later"
    r"|in\s+(?:celsius|fahrenheit|degrees)|at\s+(?:\d\d?(?::\d\d)?\s*(?:[ap]m)?|noon)"
    r"|(?:this|(?:in\s+)?the)\s+(?:morning|afternoon|evening)"
)
_WHEN = re.compile(rf"\b(?:{_COVERED})\b", re.IGNORECASE)
# A place's name ends here. The service would find some place for any words.
_PAST_THE_PLACE = re.compile(
    r"(?:^|,?\s+)(?:(?:on|over|at)\s+)?(?:the\s+)?(?:last|next|this|that|yesterday|week(?:end)?"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day|christmas"
    r"|(?-i:summer|winter|autumn|days?|weeks?|hours?|ago|from|after|before|me|home|work|school)"
    r"|january|february|april|june|july|august|september|october|november|december"
    r"|in|for|at|during|than|compared|vs|versus|or|when|if|is|was|will|should|do|to|with|there"
    r"|usually|normally|my|our|your|an?|i)\b|(?<=\w)\s+(?:on\s+)?\d{1,4}(?:st|nd|rd|th)?\b",
    re.IGNORECASE,
)
_NO_PLACE = re.compile(r"(?i)\b(?:never|no|nothing|forget|cancel|stop|thanks?|okay|i|it|my|you)\b")
_WHERE = re.compile(r"\b(?:in|for|at|near)\s+(?!(?:in|for|at|near)\b)(\S.*)", re.IGNORECASE)
_WHERE_FIRST = re.compile(r"\bin\s+([^?!;\n,]{1,100}),[^,?!;]*$", re.IGNORECASE)


async def get_weather(place: str = "") -> ContentToolResult:
    """The weather now, and the chance of rain for three days, in a place such as Oslo, Norway.

    Leave the place empty for where the user is.
    """
    place = " ".join(place.split() or told_by_the_page(PLACE).split())
    if not place:  # To the service, no place is the server's own.
        return ContentToolResult(value=WHICH_PLACE)
    if len(place) > MAX_PLACE_CHARS or not _PLACE_NAME.fullmatch(place):
        raise Refusal(f"Give the name of a place, in at most {MAX_PLACE_CHARS} characters.")
    at = Services()
    urls = (at.wttr_url, at.open_meteo_url, at.geocoding_url)
    found: Forecast = await perform("weather", forecast, place, *urls)
    preview = f"{round(found.figures[0])} °C, {found.sky.lower()}"
    return shown(_words(found), found.place, preview, _card(found))


weather = Subagent(
    "weather",
    "Gives the weather now, and the chance of rain for three days, here or in a named place.",
    prompt="Use the get_weather tool; never guess. Name the place that it matched, which may not "
    "be the one meant, and the time of the reading. If the task names no place, leave it empty.",
    tools=[Tool.from_func(get_weather, annotations={"title": "Weather"})],
)
"""Gives the weather in a named place."""


def _degrees(celsius: float) -> str:
    return f"{round(celsius)} °C ({round(celsius * 1.8 + 32)} °F)"


def _details(found: Forecast) -> str:
    _, feels, humidity, wind = map(round, found.figures)
    return f"Feels like {feels} °C, humidity {humidity}%, wind {wind} km/h."


def _row(index: int, day: Day) -> tuple[str, str, str]:
    name = ("Today", "Tomorrow", f"{day.day:%A}")[index]
    chance = "unknown" if day.rain is None else f"{day.rain}%"
    if day.rain and day.counts_past_hours:
        chance += " (over the whole day, past hours included)"
    return name, f"{round(day.low)} to {round(day.high)} °C", chance


def _words(found: Forecast) -> str:
    rows = (_row(index, day) for index, day in enumerate(found.days))
    return "\n".join(
        [
            f"{found.place}: {found.sky.lower()}, {_degrees(found.figures[0])}. {_details(found)}",
            *(f"- {name}: {span}, chance of rain {chance}" for name, span, chance in rows),
            f"\nRead at {found.read_at}, from {found.source}.",
        ]
    )


def _card(found: Forecast) -> Tag:
    icon = next((i for words, i in _ICONS.items() if re.search(words, found.sky.lower())), "")
    rows = [tags.tr([*map(tags.td, _row(index, day))]) for index, day in enumerate(found.days)]
    head = tags.tr([tags.th(name) for name in ("Day", "Range", "Rain")])
    return tags.div(
        tags.div(found.place, class_="fw-semibold"),
        tags.div(f"{icon} {_degrees(found.figures[0])}", class_="fs-3"),
        tags.p(f"{found.sky}. {_details(found)}", class_="mb-2"),
        tags.table(tags.thead(head), tags.tbody(rows), class_="table table-sm mb-2"),
        tags.div(f"Read at {found.read_at}, from {found.source}.", class_="small"),
    )


def _places(message: str, asked: re.Match[str], end: int) -> list[str]:
    where = _WHERE.search(_WHEN.sub("", message[asked.end() : end]))
    where = where or _WHERE_FIRST.search(message, 0, asked.start())
    if not where:  # "Paris weather", or "weather Paris".
        before = re.split(r"[?!;\n]|\band\b", message[: asked.start()])[-1]
        beside = (before, _WHEN.sub("", message[asked.end() : end]))
        return [next((text.strip() for text in beside if zone_of(text)), "")]
    places: list[str] = []
    text = where[1].strip(" ,")
    if not zone_of(text):
        text = _PAST_THE_PLACE.split(text)[0]
    if asked[0].lower() in ("temperature", "forecast") and _may_be_a_thing(text, where[0]):
        return [""]
    for group in [text] if zone_of(text) else re.split(r",?\s+(?:and|&)\s+(?:in\s+)?", text):
        for index, part in enumerate(part.strip() for part in group.split(",")):
            # After a comma comes a region, unless it is a city in its own right.
            if index and (zone_of(f"{places[-1]} {part}") or not _is_city(part)):
                places[-1] += f", {part}"
            else:
                places.append(part)
    return places


def _may_be_a_thing(name: str, phrase: str) -> bool:
    """As in "the temperature in the oven", and "the forecast for bitcoin"."""
    follows_in = re.match(r"(?i)in\s+(?!the\b)", phrase)
    return not (zone_of(name) or follows_in or name[:1].isupper())


def _is_city(name: str) -> bool:
    return str(zone_of(name)).replace("_", " ").lower().endswith(f"/{name.lower()}")


def _find_questions(message: str) -> list[Found]:
    found, end = [], 0
    for asked in _ASKED.finditer(message):
        if asked.start() >= end:
            end = end_of_request(message, asked.end())
            for place in _places(message, asked, end):
                task = f"What is the weather in {place}?" if place else "What is the weather?"
                found.append(Found(*asked.span(), task, place))
    return found


def _as_answer(message: str) -> str | None:
    """Only what looks like a place, since it is sent to the service."""
    place = re.sub(r"(?i)^(?:in|for)\s+", "", _WHEN.sub("", message).strip(" ,.!\n"))
    is_name = re.fullmatch(r"[\w.'’-]+(?:,? [\w.'’-]+){0,3}", place) and not _NO_PLACE.search(place)
    return f"What is the weather in {place}?" if is_name else None


def _call(task: str) -> Invocation:
    asked = _find_questions(task)
    return get_weather, {"place": asked[0].task.partition(" in ")[2][:-1] if asked else task}


route = Route(
    agent=weather,
    example="Is it going to rain in London?",
    find_tasks=_find_questions,
    call=_call,
    extras=rf"{_COVERED}|current|check|forecast|report|at|near|(?:do|will) i"
    r"|(?:will|going to|supposed to) be",
    follow_up=(WHICH_PLACE, _as_answer),
)
