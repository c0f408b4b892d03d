"""The weather at a place, from wttr.in or else from Open-Meteo."""

import math
import re
from collections import defaultdict
from datetime import date, datetime, timedelta
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import quote

from .._errors import Refusal
from ._http import Unavailable, fetch, line, reading
from ._places import place_key

# The World Meteorological Organization's codes, in which Open-Meteo answers.
_SKIES = {
    "Clear": (0,),
    "Mainly clear": (1,),
    "Partly cloudy": (2,),
    "Overcast": (3,),
    "Fog": (45, 48),
    "Drizzle": (51, 53, 55),
    "Freezing rain": (56, 57, 66, 67),
    "Light rain": (61,),
    "Rain": (63,),
    "Heavy rain": (65,),
    "Snow": (71, 73, 75, 77),
    "Showers": (80, 81, 82),
    "Snow showers": (85, 86),
    "Thunderstorm": (95, 96, 99),
}
_COUNTRY_CODES = {"uk": "gb", "usa": "us", "uae": "ae"}


class Day(NamedTuple):
    day: date
    low: float
    high: float
    rain: int | None  # the highest chance in the hours still to come, in percent
    counts_past_hours: bool = False  # Without the local time, there is no telling which those are.


class Forecast(NamedTuple):
    source: str
    place: str
    read_at: str
    sky: str
    figures: list[float]  # °C, what that feels like, humidity in percent, wind in km/h
    days: list[Day]


async def forecast(place: str, wttr: str, open_meteo: str, geocoding: str) -> Forecast:
    faults = []
    for ask in (partial(_wttr, place, wttr), partial(_open_meteo, place, open_meteo, geocoding)):
        try:
            found = await ask()
            if found:
                return found
        except Unavailable as fault:
            faults.append(str(fault))
    if faults:  # The one that failed may well know the place.
        other = [] if len(faults) == 2 else [f"The other service does not know {place}."]
        raise Unavailable(" ".join(["The weather is unavailable just now.", *faults, *other]))
    raise Refusal(f"I found no place named {place}. Try a larger one nearby, or add its country.")


async def _wttr(place: str, url: str) -> Forecast | None:
    response = await fetch("wttr.in", f"{url}/{quote(place, safe='')}", params={"format": "j1"})
    if response.text.lstrip().lower().startswith(("location not found", "unknown location")):
        return None
    answer = response.answer()
    with reading("wttr.in"):
        answer = answer.get("data", answer)
        now, area = answer["current_condition"][0], answer["nearest_area"][0]
        local = now.get("localObsDateTime")
        at = _twelve_hour(local) if local else None
        hours = [
            (datetime.fromisoformat(day["date"]) + timedelta(hours=int(h["time"]) // 100), h)
            for day in answer["weather"]
            for h in day["hourly"]
        ]
        rain = _rain([(start, h["chanceofrain"]) for start, h in hours], at, span=3)
        days = [_day(d["date"], d["mintempC"], d["maxtempC"], rain) for d in answer["weather"][:3]]
        days[:1] = [today._replace(counts_past_hours=at is None) for today in days[:1]]
        names = [area[key][0]["value"] for key in ("areaName", "region", "country") if key in area]
        return Forecast(
            "wttr.in",
            _with_what_was_asked(_named(*names), place),
            _local(at) if at else f"{line(now['observation_time'])} UTC",
            line(now["weatherDesc"][0]["value"]),
            [_number(now[key]) for key in ("temp_C", "FeelsLikeC", "humidity", "windspeedKmph")],
            days,
        )


async def _spot_of(place: str, geocoding: str) -> dict[str, Any] | None:
    point = re.fullmatch(r"(-?\d{1,2}(?:\.\d+)?), ?(-?\d{1,3}(?:\.\d+)?)", place)
    if point:
        return {"name": place, "latitude": point[1], "longitude": point[2]}
    name, *regions = (part.strip() for part in place.split(","))
    query: dict[str, object] = {"name": name, "count": 20}
    found = (await fetch("Open-Meteo", f"{geocoding}/v1/search", params=query)).answer()
    with reading("Open-Meteo"):
        return next((spot for spot in found.get("results") or () if _lies_in(spot, regions)), None)


async def _open_meteo(place: str, url: str, geocoding: str) -> Forecast | None:
    spot = await _spot_of(place, geocoding)
    if spot is None:
        return None
    with reading("Open-Meteo"):
        current = [
            "temperature_2m",
            "apparent_temperature",
            "relative_humidity_2m",
            "wind_speed_10m",
        ]
        query = {
            "latitude": float(spot["latitude"]),
            "longitude": float(spot["longitude"]),
            "current": ",".join([*current, "weather_code"]),
            "hourly": "precipitation_probability",
            "daily": "temperature_2m_min,temperature_2m_max",
            "forecast_days": 3,
            "timezone": "auto",
        }
        answer = (await fetch("Open-Meteo", f"{url}/v1/forecast", params=query)).answer()
        now, hourly, daily = answer["current"], answer["hourly"], answer["daily"]
        at = datetime.fromisoformat(now["time"])
        starts = map(datetime.fromisoformat, hourly["time"])
        rain = _rain(
            list(zip(starts, hourly["precipitation_probability"], strict=True)), at, span=1
        )
        days = zip(
            daily["time"], daily["temperature_2m_min"], daily["temperature_2m_max"], strict=True
        )
        return Forecast(
            "Open-Meteo.com",
            _named(spot["name"], spot.get("admin1"), spot.get("country")),
            _local(at),
            next(
                (sky for sky, codes in _SKIES.items() if now["weather_code"] in codes),
                "Unknown sky",
            ),
            [_number(now[key]) for key in current],
            [_day(*day, rain) for day in days][:3],
        )


def _lies_in(spot: dict[str, Any], regions: list[str]) -> bool:
    own = {
        line(spot.get(key)).casefold() for key in ("admin1", "admin2", "country", "country_code")
    }
    asked = (region.casefold() for region in regions if region)
    return all(_COUNTRY_CODES.get(region, region) in own for region in asked)


def _rain(chances: list[tuple[datetime, Any]], now: datetime | None, span: int) -> dict[date, int]:
    highest: dict[date, int] = defaultdict(int)
    for start, chance in chances:
        if chance is not None and (now is None or start + timedelta(hours=span) > now):
            highest[start.date()] = max(highest[start.date()], int(chance))
    return highest


def _day(text: str, low: Any, high: Any, rain: dict[date, int]) -> Day:
    day = date.fromisoformat(text)
    return Day(day, _number(low), _number(high), rain.get(day))


def _number(value: Any) -> float:
    number = float(value)
    if not math.isfinite(number):
        raise ValueError
    return number


def _named(*parts: object) -> str:
    return ", ".join(dict.fromkeys(filter(None, map(line, parts))))


def _with_what_was_asked(matched: str, asked: str) -> str:
    """wttr.in names the nearest area that it has, which may be another town."""
    is_same = place_key(matched.partition(",")[0]) == place_key(asked.partition(",")[0])
    return matched if is_same else f"{matched} (the nearest match for {asked})"


def _twelve_hour(text: str) -> datetime:
    """Not by `%p`, which follows the locale."""
    clock, _, half = text.rpartition(" ")
    return datetime.strptime(clock, "%Y-%m-%d %I:%M") + timedelta(hours=12 * (half == "PM"))


def _local(moment: datetime) -> str:
    return f"{moment:%H:%M} local time on {moment.day} {moment:%B}"
