"""One request to an outside service, with a time limit and a size limit."""

import asyncio
import functools
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import httpx

from .._errors import Refusal
from .._threads import in_thread
from ._settings import Services

MAX_RESPONSE_BYTES = 4 * 1024**2

_tls = functools.cache(httpx.create_ssl_context)  # It reads files, for tens of milliseconds.


class Unavailable(Refusal):
    """The service gave no usable answer, which is not the same as finding nothing."""


class Response(NamedTuple):
    service: str
    status: int
    text: str

    def fields(self) -> dict[str, Any]:
        """The JSON object, whatever the content type says. Empty if the body is anything else."""
        try:
            value = json.loads(self.text)
        except (ValueError, RecursionError):
            return {}
        return value if isinstance(value, dict) else {}

    def answer(self) -> dict[str, Any]:
        if not 200 <= self.status < 300:
            raise Unavailable(f"{self.service} answered with HTTP {self.status}.")
        fields = self.fields()
        if not fields:
            raise Unavailable(f"{self.service} sent an empty or unreadable reply.")
        return fields


async def fetch(service: str, url: str, method: str = "GET", **options: Any) -> Response:
    """No message repeats the URL, which holds the user's words."""
    body, headers = bytearray(), {"User-Agent": "shiny-subagents"}
    seconds = Services().request_seconds
    try:
        async with (
            asyncio.timeout(seconds),  # For the whole, since a server can trickle.
            httpx.AsyncClient(
                verify=await in_thread(_tls), headers=headers, timeout=None
            ) as client,
            client.stream(method, url, **options) as response,
        ):
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > MAX_RESPONSE_BYTES:
                    raise Unavailable(f"{service} sent more than {MAX_RESPONSE_BYTES >> 20} MB.")
    except TimeoutError:
        raise Unavailable(f"{service} did not answer in {seconds:g} seconds.") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise Unavailable(f"{service} could not be reached ({type(error).__name__}).") from None
    return Response(service, response.status_code, body.decode("utf-8-sig", "replace"))


@contextmanager
def reading(service: str) -> Iterator[None]:
    """For code that takes an answer apart."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        raise Unavailable(f"{service} sent a reply of an unexpected shape.") from None


def line(value: object, limit: int = 200) -> str:
    """Fetched text as one bounded line, so that it cannot pass for another field."""
    text = " ".join(value.split()) if isinstance(value, str) else ""
    text = re.sub("[\ud800-\udfff]", "\ufffd", text)
    return text if len(text) <= limit else f"{text[: limit - 1]}…"
