"""Whether a websocket comes from the app's own page. Browsers let any page open one."""

import ipaddress
import os
import re
from collections.abc import Iterable, Iterator
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import Scope

from ..history import on_connect

Site = tuple[str, int | None]


def site_of(address: str) -> Site | None:
    """The host and port of a URL or a Host header. A proxy hides the scheme, so it is left out."""
    try:
        parts = urlsplit(address.strip() if "://" in address else f"//{address.strip()}")
        host, port = parts.hostname, parts.port
    except ValueError:
        return None
    if not host or not re.fullmatch(r"[\w.:-]+", host):
        return None
    return host, None if port in (80, 443) else port


def origin_of(scope: Scope) -> str:
    return Headers(scope=scope).get("origin", "")


def from_own_page(scope: Scope, allowed: Iterable[str], *, personal: bool) -> bool:
    """`personal` means that whoever connects gets one person's history."""
    headers = Headers(scope=scope)
    if "origin" not in headers:
        return True  # It is not a browser, so it has nobody's cookies.
    site = site_of(headers["origin"])
    if site is None:
        return False
    if site in map(site_of, allowed):
        return True
    if personal and not _is_direct(site[0]):
        return False  # Any site can point its own name at this machine.
    return headers.get("sec-fetch-site") == "same-origin" or site in map(site_of, _own(headers))


def _own(headers: Headers) -> Iterator[str]:
    """The addresses by which the request came. A page cannot set a websocket's headers."""
    hosts = [headers.get("host", ""), *headers.get("x-forwarded-host", "").split(",")]
    hosts += re.findall(r'(?i)\bhost="?([^";,]+)', headers.get("forwarded", ""))
    yield from hosts
    port = headers.get("x-forwarded-port")
    if port:
        yield from (f"{host}:{port}" for host in hosts)
    yield headers.get("rstudio-connect-app-base-url", "")
    if on_connect():
        yield os.environ.get("CONNECT_SERVER", "")


def _is_direct(host: str) -> bool:
    try:
        return bool(ipaddress.ip_address(host))
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
