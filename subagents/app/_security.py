"""What the app insists on in every request and response."""

import logging
import re
from base64 import b64encode
from hashlib import sha256

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..history._owner import CREDENTIAL_HEADERS
from ._origins import from_own_page, origin_of
from ._settings import Settings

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

log = logging.getLogger("subagents")


class SecurityMiddleware:
    def __init__(self, app: ASGIApp, *, page: str, settings: Settings) -> None:
        """The inline scripts in `page`, the app's own HTML, are the only ones that may run."""
        self._app = app
        scripts = re.findall(r"<script>(.*?)</script>", page, re.DOTALL)
        digests = (b64encode(sha256(script.encode()).digest()).decode() for script in scripts)
        self._policy = _POLICY.format(hashes="".join(f" 'sha256-{d}'" for d in digests))
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan" and not self._settings.trust_proxy:
            headers = scope["headers"]
            kept = [h for h in headers if h[0].decode("latin-1").lower() not in CREDENTIAL_HEADERS]
            scope = {**scope, "headers": kept}
        if scope["type"] == "websocket" and not self._may_connect(scope):
            return await send({"type": "websocket.close", "code": 1008})

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["Content-Security-Policy"] = self._policy
                headers["X-Content-Type-Options"] = "nosniff"
                headers["Referrer-Policy"] = "same-origin"
            await send(message)

        return await self._app(scope, receive, send_with_policy)

    def _may_connect(self, scope: Scope) -> bool:
        settings = self._settings
        personal = bool(settings.owner) and not settings.trust_proxy
        if from_own_page(scope, settings.allowed_origins, personal=personal):
            return True
        log.warning(
            "A websocket from a page at %r was refused. If that is this app's address, "
            "add it to SUBAGENTS_ALLOWED_ORIGINS.",
            origin_of(scope)[:200],
        )
        return False
