"""What the app insists on in every request and response."""

import logging

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..history import CREDENTIAL_HEADERS
from ._origins import from_own_page, origin_of
from ._relayed import REFUSAL, RelayedSockets, is_relayed
from ._settings import Settings

_SCRIPTS = "script-src 'self' 'unsafe-eval'"

# Model text can hold frames, images and CSS that run script or leak data with no click.
_POLICY = "; ".join(
    [
        "default-src 'self'",
        _SCRIPTS,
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

# A host adds inline scripts after the page has left us, so they cannot be listed. All may run
# while the page is parsed, and none after it. A model's text comes only later, by the socket.
_PAGE_POLICY = _POLICY.replace(_SCRIPTS, f"{_SCRIPTS} 'unsafe-inline'")
LOCK_SCRIPT = f"""
document.addEventListener("DOMContentLoaded", () => {{
  const policy = document.createElement("meta");
  policy.httpEquiv = "Content-Security-Policy";
  policy.content = "{_SCRIPTS}";
  document.head.append(policy);
}});
"""

log = logging.getLogger("subagents")


class SecurityMiddleware:
    """The app's page must hold `LOCK_SCRIPT`."""

    def __init__(self, app: ASGIApp, *, settings: Settings) -> None:
        self._app = app
        self._settings = settings
        self._relayed = RelayedSockets(app, self._may_connect)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if not self._settings.trust_proxy:
            scope = _without_credentials(scope)
        if scope["type"] == "http":
            return await self._serve(scope, receive, send)
        if is_relayed(scope):
            return await self._relayed.connect(scope, receive, send)
        if not self._may_connect(scope):
            return await send(REFUSAL)
        return await self._app(scope, receive, send)

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"].removeprefix(scope.get("root_path", "")).lstrip("/")

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["Content-Security-Policy"] = _POLICY if path else _PAGE_POLICY
                headers["X-Content-Type-Options"] = "nosniff"
                headers["Referrer-Policy"] = "same-origin"
            await send(message)

        app = self._relayed.vouch if path == RelayedSockets.PATH else self._app
        await app(scope, receive, send_with_policy)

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


def _without_credentials(scope: Scope) -> Scope:
    kept = [
        (name, value)
        for name, value in scope["headers"]
        if name.decode("latin-1").lower() not in CREDENTIAL_HEADERS
    ]
    return {**scope, "headers": kept}
