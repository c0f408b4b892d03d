"""What DuckDuckGo has on a query: its instant answer, and web results through ddgs."""

import asyncio
import importlib.util
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple
from urllib.parse import urlencode

from .._threads import in_thread
from ._http import Unavailable, fetch, line, reading
from ._settings import Services

MAX_HITS = 6
MAX_TEXT_CHARS = 1_500
MAX_SNIPPET_CHARS = 300

_WEB_ADDRESS = re.compile(r"https?://[^\s<>\"]{1,500}")

_NO_DDGS = (
    'Only instant answers were searched. For web results, the app needs: pip install "ddgs<10"'
)
# ddgs gives the same error for both.
_NO_RESULTS = "The web search gave no results, which can also mean that it is being throttled."


class Hit(NamedTuple):
    title: str
    text: str
    url: str


class Results(NamedTuple):
    hits: list[Hit]
    notes: list[str]


async def results_for(query: str, url: str, web_results: bool) -> Results:
    has_ddgs = importlib.util.find_spec("ddgs") is not None
    asked = [_instant(query, url), *([_web(query)] if web_results and has_ddgs else [])]
    outcomes = await asyncio.gather(*asked, return_exceptions=True)
    notes = [_NO_DDGS] * (web_results and not has_ddgs)
    hits: dict[tuple[str, str], Hit] = {}
    for outcome in outcomes:
        if isinstance(outcome, Unavailable):
            notes.append(str(outcome))
        elif isinstance(outcome, BaseException):
            raise outcome
        else:
            for hit in outcome:
                hits.setdefault((hit.url, hit.text), hit)
    if not hits and isinstance(outcomes[0], Unavailable):
        raise Unavailable(f"Search is unavailable just now. {' '.join(notes)}")
    return Results(list(hits.values())[:MAX_HITS], notes)


async def _instant(query: str, url: str) -> list[Hit]:
    params = {"q": query, "format": "json", "no_html": 1, "no_redirect": 1, "skip_disambig": 1}
    answer = (await fetch("DuckDuckGo", f"{url}/", params=params)).answer()
    with reading("DuckDuckGo"):
        if "error" in answer:
            raise Unavailable("DuckDuckGo answered with an error.")
        said, heading = answer.get("Answer"), line(answer.get("Heading")) or query
        said = said.get("result") if isinstance(said, dict) else said
        found: list[tuple[str, object, object]] = [
            ("DuckDuckGo's answer", said, f"https://duckduckgo.com/?{urlencode({'q': query})}")
        ]
        for kind, field in (("Abstract", "AbstractText"), ("Definition", "Definition")):
            title = " – ".join(filter(None, [heading, line(answer.get(f"{kind}Source"))]))
            found.append((title, answer.get(field), answer.get(f"{kind}URL")))
        hits = _hits((title, text, link) for title, text, link in found if line(text))
        links = _topics([*(answer.get("Results") or ()), *(answer.get("RelatedTopics") or ())])
        related = _hits((topic.get("Text"), "", topic.get("FirstURL")) for topic in links)
    return hits + related[: 2 if hits else 3]


async def _web(query: str) -> list[Hit]:
    def search() -> list[dict[str, Any]]:
        from ddgs import DDGS

        # Left to itself, it would send the query to other engines too.
        client = DDGS(timeout=int(Services().request_seconds) or 1)
        return client.text(query, backend="duckduckgo", max_results=MAX_HITS)

    try:
        found = await asyncio.wait_for(in_thread(search), 2 * Services().request_seconds)
    except Exception as error:
        fault = f"The web search failed ({type(error).__name__})."
        raise Unavailable(_NO_RESULTS if "No results" in str(error) else fault) from None
    return _hits(
        (r.get("title"), line(r.get("body"), MAX_SNIPPET_CHARS), r.get("href")) for r in found
    )


def _topics(topics: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for topic in topics:
        yield from topic.get("Topics") or [topic]


def _hits(found: Iterable[tuple[object, object, object]]) -> list[Hit]:
    """Only those with a source."""
    return [
        Hit(line(title), line(text, MAX_TEXT_CHARS), url)
        for title, text, url in found
        if line(title) and isinstance(url, str) and _WEB_ADDRESS.fullmatch(url)
    ]
