"""What the app insists on in every request and response."""

import re
from base64 import b64encode
from hashlib import sha256
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Model text can hold frames, images and CSS that run script or leak data with no click.
_POLICY = "; ".join(
    [
        "default-src 'self'",
        "script-src 'self' 'unsafe-eval'{hashes}",
        "style-src 'self' 'unsafe-inline'",
        "img-src 'self' data: blob:",
        "font-src 'self' data:",
        "media-src 'self'",
        "connect-src 'self'",
        "frame-src 'none'",
        "object-src 'none'",
        "base-uri 'self'",
        "form-action 'self'",
    ]
)

# Shiny takes `session.user` and `session.groups` from these, unchecked.
_CREDENTIAL_HEADERS = (b"shiny-server-credentials", b"rstudio-connect-credentials")


class SecurityMiddleware:
    def __init__(self, app: ASGIApp, *, page: str, trust_proxy: bool) -> None:
        """The inline scripts in `page`, the app's own HTML, are the only ones that may run."""
        self._app = app
        scripts = re.findall(r"<script>(.*?)</script>", page, re.DOTALL)
        digests = (b64encode(sha256(script.encode()).digest()).decode() for script in scripts)
        self._policy = _POLICY.format(hashes="".join(f" 'sha256-{d}'" for d in digests))
        self._trust_proxy = trust_proxy

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan" and not self._trust_proxy:
            kept = [pair for pair in scope["headers"] if pair[0].lower() not in _CREDENTIAL_HEADERS]
            scope = {**scope, "headers": kept}
            if scope["type"] == "websocket" and _from_another_site(Headers(scope=scope)):
                return await send({"type": "websocket.close", "code": 1008})

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["Content-Security-Policy"] = self._policy
                headers["X-Content-Type-Options"] = "nosniff"
                headers["Referrer-Policy"] = "same-origin"
            await send(message)

        return await self._app(scope, receive, send_with_policy)


def _from_another_site(headers: Headers) -> bool:
    """Browsers let any page open a websocket to any server, and only name the page."""
    if "origin" not in headers:
        return False
    hosts = (headers.get("host"), headers.get("x-forwarded-host"))
    return urlsplit(headers["origin"]).netloc not in hosts
