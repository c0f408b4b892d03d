"""One local server that answers as wttr.in, Open-Meteo, DuckDuckGo and Gmail do."""

import json
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from .gmail import Google

PLACES = [
    ("London", "England", "United Kingdom", "GB"),
    ("Paris", "Ile-de-France", "France", "FR"),
    ("Paris", "Texas", "United States", "US"),
    ("Tokyo", "Tokyo", "Japan", "JP"),
    ("São Paulo", "São Paulo", "Brazil", "BR"),
]
DAYS = ["2026-03-02", "2026-03-03", "2026-03-04"]
TOPICS = {
    "alan turing": "Alan Turing was an English mathematician.",
    "machine learning": "Machine learning is a field of study in artificial intelligence.",
    "python programming": "Python is a general-purpose programming language.",
}
HANG = object()


class Request(NamedTuple):
    service: str
    path: str
    query: dict
    headers: dict


class Services(ThreadingHTTPServer):
    """`faults[service]` lists what it answers with first: HANG, or a status and a body."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.faults = defaultdict(list)
        self.google = Google(self.url)
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        pass  # A client that has had enough hangs up.

    def env(self):
        names = ("wttr", "open_meteo", "geocoding", "duckduckgo", "gmail")
        return {f"SUBAGENTS_{name.upper()}_URL": f"{self.url}/{name}" for name in names}

    def asked(self, service):
        return [request for request in self.requests if request.service == service]


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        url = urlsplit(self.path)
        _, service, path = [*url.path.split("/", 2), ""][:3]
        form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        query = dict(parse_qsl(url.query) + parse_qsl(form))
        request = Request(service, unquote(path), query, dict(self.headers))
        self.server.requests.append(request)
        faults = self.server.faults[service]
        usual = _SERVICES.get(service) or self.server.google.answer
        reply = faults.pop(0) if faults else usual(request)
        if reply is HANG:
            return self.server.closing.wait()
        status, body = reply
        self.send_response(status)
        if status == 302:
            self.send_header("Location", body)
        kind = "application/x-javascript" if service == "duckduckgo" else "application/json"
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    do_GET = do_POST = answer

    def log_message(self, *_):
        pass


def wttr_report(place):
    def value(text):
        return [{"value": text}]

    now = {"temp_C": "18", "temp_F": "64", "FeelsLikeC": "17", "humidity": "60"}
    now |= {"windspeedKmph": "11", "weatherDesc": value("Partly cloudy")}
    now |= {"localObsDateTime": f"{DAYS[0]} 12:40 PM", "observation_time": "11:40 AM"}
    # It rained before the reading.
    hourly = [
        {"time": str(h * 100), "chanceofrain": "90" if h < 12 else "35"} for h in range(0, 24, 3)
    ]
    return {
        "current_condition": [now],
        "nearest_area": [
            dict(zip(("areaName", "region", "country"), map(value, place), strict=False))
        ],
        "weather": [
            {"date": day, "mintempC": "9", "maxtempC": "19", "hourly": hourly} for day in DAYS
        ],
    }


def _wttr(request):
    name, _, region = request.path.lower().partition(", ")
    found = [p for p in PLACES if p[0].lower() == name and region in ("", *map(str.lower, p))]
    return (200, wttr_report(found[0])) if found else (500, "location not found: no results")


def _geocoding(request):
    keys = ("name", "admin1", "country", "country_code")
    found = [
        {"latitude": index, "longitude": 0.5, **dict(zip(keys, place, strict=True))}
        for index, place in enumerate(PLACES)
        if place[0].lower() == request.query["name"].lower()
    ]
    return 200, {"generationtime_ms": 0.4} | ({"results": found} if found else {})


def _open_meteo(request):
    known = {"temperature_2m": -3.4, "apparent_temperature": -7.0, "relative_humidity_2m": 80}
    known |= {"wind_speed_10m": 20.2, "weather_code": 71}
    if not {*(asked := request.query["current"].split(","))} <= known.keys():
        return 400, {"error": True, "reason": "Cannot initialize WeatherVariable"}
    hours = [f"{day}T{hour:02}:00" for day in DAYS for hour in range(24)]
    return 200, {
        "current": {"time": f"{DAYS[0]}T18:15", **{name: known[name] for name in asked}},
        "hourly": {"time": hours, "precipitation_probability": [70] * 18 + [5] * 30 + [None] * 24},
        "daily": {"time": DAYS, "temperature_2m_min": [-5] * 3, "temperature_2m_max": [0.4] * 3},
    }


def _duckduckgo(request):
    fields = ("Heading", "AbstractText", "AbstractSource", "AbstractURL", "Answer", "Definition")
    answer = dict.fromkeys(fields, "") | {"Results": [], "RelatedTopics": [], "Type": ""}
    if text := TOPICS.get(topic := request.query["q"].lower()):
        page = f"https://encyclopedia.example/wiki/{topic.replace(' ', '_')}_(topic)?a=1&b=2"
        related = {"Text": f"More on {topic}", "FirstURL": "https://more.example/a"}
        answer |= {"Heading": topic.title(), "AbstractText": text, "AbstractURL": page}
        answer |= {"AbstractSource": "Encyclopedia", "RelatedTopics": [{"Topics": [related]}]}
    return 200, answer


def _html_results(request):
    return 200, (
        '<div class="result__body"><h2>A page</h2>'
        f'<a href="https://pages.example/1">All about <b>{request.query["q"]}</b></a></div>'
    )


_SERVICES = {
    "wttr": _wttr,
    "geocoding": _geocoding,
    "open_meteo": _open_meteo,
    "duckduckgo": _duckduckgo,
    "html": _html_results,
}
