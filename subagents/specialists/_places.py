"""Finds the time zone of a city, a country or a zone name, from the IANA database."""

import functools
import re
import unicodedata
from collections import defaultdict
from datetime import timedelta, timezone, tzinfo
from importlib.resources import files
from zoneinfo import ZoneInfo

MAX_PLACE_CHARS = 100

_OFFSET = re.compile(r"(?:utc|gmt) ?([-+−]) ?(0?\d|1[0-4])(?::?([0-5]\d))?", re.IGNORECASE)

# Much-asked places that name no zone of their own.
_ALSO = {
    "America/Chicago": "austin, dallas, houston, minneapolis, new orleans, central, cst, cdt",
    "America/Denver": "salt lake city, mountain, mst, mdt",
    "America/Los_Angeles": "california, la, las vegas, san diego, san francisco, seattle, "
    "pacific, pst, pdt",
    "America/New_York": "atlanta, boston, miami, new york city, nyc, philadelphia, "
    "washington dc, eastern, est, edt",
    "America/Sao_Paulo": "brasilia, rio, rio de janeiro",
    "America/Toronto": "montreal, ottawa",
    "Africa/Johannesburg": "cape town",
    "Asia/Dubai": "abu dhabi, uae",
    "Asia/Ho_Chi_Minh": "hanoi, ho chi minh city",
    "Asia/Jerusalem": "tel aviv",
    "Asia/Karachi": "islamabad, lahore",
    "Asia/Kolkata": "bangalore, bengaluru, chennai, delhi, mumbai, new delhi",
    "Asia/Seoul": "korea, south korea",
    "Asia/Shanghai": "beijing, china, guangzhou, shenzhen",
    "Asia/Tokyo": "kyoto, osaka, jst",
    "Europe/Berlin": "frankfurt, germany, hamburg, munich, cet, cest",
    "Europe/Istanbul": "ankara",
    "Europe/London": "britain, edinburgh, england, manchester, scotland, uk, united kingdom",
    "Europe/Madrid": "barcelona, spain",
    "Europe/Lisbon": "portugal",
    "Europe/Rome": "milan",
    "Europe/Zurich": "geneva",
    "Pacific/Auckland": "new zealand, wellington",
}


def zone_of(place: str) -> tzinfo | None:
    """Also takes "Paris, France", "Tokyo Japan" and "UTC+2", but not "Paris, Texas"."""
    offset = _OFFSET.fullmatch(place.strip())
    if offset:
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(size if offset[1] == "+" else -size)
    zones, countries = _index()
    words = place_key(place).removeprefix("the ").split()
    for split in range(len(words), 0, -1):
        zone = zones.get(" ".join(words[:split]))
        region = " ".join(words[split:])
        if zone and (not region or zone in countries.get(region, [zones.get(region)])):
            return ZoneInfo(zone)
    return None


def place_key(name: str) -> str:
    letters = "".join(
        c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c)
    )
    return " ".join(re.sub(r"[_,]", " ", letters.replace(".", "")).casefold().split())


@functools.cache
def _index() -> tuple[dict[str, str], dict[str, list[str]]]:
    """The zone of each name, and the zones of each country."""
    data = files("tzdata")

    def rows(name: str) -> list[list[str]]:
        lines = (data / "zoneinfo" / name).read_text("utf-8").splitlines()
        return [line.split("\t") for line in lines if line and not line.startswith("#")]

    names = dict(rows("iso3166.tab"))
    countries = defaultdict(list)
    for code, _, zone, *_ in rows("zone.tab"):
        countries[place_key(names[code])].append(zone)

    known = (data / "zones").read_text("utf-8").split()
    # Not the Etc zones: Etc/GMT+2 is two hours behind GMT, which nobody means by "GMT+2".
    zones = {place_key(z.rpartition("/")[2]): z for z in known if not z.startswith("Etc/")}
    zones |= {place_key(zone): zone for zone in known}
    zones |= {country: found[0] for country, found in countries.items() if len(found) == 1}
    zones |= {name: zone for zone, listed in _ALSO.items() for name in listed.split(", ")}
    return zones, dict(countries)
