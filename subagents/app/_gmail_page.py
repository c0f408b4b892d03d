"""A visitor connects their own Gmail in the page: OAuth's code flow, with PKCE.

Google sends a second window back to a page that only hands the code to the first. So the code is
redeemed in the session that asked for it, for that session's owner, on any number of processes.
"""

import hashlib
import secrets
import time
from base64 import urlsafe_b64encode
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files
from typing import Any, NamedTuple
from urllib.parse import urlencode, urljoin

from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from .._errors import Refusal
from ..agents import Memory, credentials_in
from ..conversations import is_only_a_browser
from ..specialists import GMAIL_SCOPE, GMAIL_SERVICE, fetch
from ..ui import Answer, Requests, field

CALLBACK = "gmail-callback"
WAIT_SECONDS = 600

_PAGE = f"""<!doctype html><html lang="en"><title>Gmail</title>
<p>You can close this window, and go back to the chat.</p><script src="{CALLBACK}.js"></script>"""


class _Begun(NamedTuple):
    state: str
    verifier: str
    redirect_uri: str
    at: float


class GmailConnection:
    def __init__(self, client: dict[str, Any], memory: Memory, owner: Callable[[], str]) -> None:
        self._client = client
        self._memory = memory
        self._owner = owner
        self._begun: _Begun | None = None

    def serve(self, requests: Requests) -> None:
        requests.handlers |= {
            "gmail": self._status,
            "gmail_begin": self._begin,
            "gmail_finish": self._finish,
            "gmail_disconnect": self._disconnect,
        }

    async def _status(self, _: object) -> Answer:
        if is_only_a_browser(self._owner()):
            raise Refusal("Sign in to this app to connect Gmail.")
        return {"isConnected": await credentials_in(self._memory, GMAIL_SERVICE) is not None}

    async def _begin(self, message: object) -> Answer:
        await self._status(message)
        # Only the browser knows the app's address. Google takes none that is not registered.
        redirect_uri = urljoin(field(message, "page", str) or "", CALLBACK)
        state, verifier = secrets.token_urlsafe(32), secrets.token_urlsafe(64)
        self._begun = _Begun(state, verifier, redirect_uri, time.monotonic())
        challenge = urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).rstrip(b"=")
        query = {
            "client_id": self._client["client_id"],
            "redirect_uri": redirect_uri,
            "response_type": "code",
            "scope": GMAIL_SCOPE,
            "state": state,
            "code_challenge": challenge.decode(),
            "code_challenge_method": "S256",
            "access_type": "offline",
            "prompt": "consent",  # Or a second sign-in gets no refresh token.
        }
        return {"url": f"{self._client['auth_uri']}?{urlencode(query)}", "state": state}

    async def _finish(self, message: object) -> Answer:
        begun, self._begun = self._begun, None
        is_ours = begun and begun.state == field(message, "state", str)
        if not (begun and is_ours) or time.monotonic() > begun.at + WAIT_SECONDS:
            raise Refusal("That sign-in was not begun here, or took too long. Try again.")
        code = field(message, "code", str)
        if not code:
            raise Refusal("Gmail was not connected, since access was not given.")
        kept = {key: self._client[key] for key in ("client_id", "client_secret", "token_uri")}
        form = {
            "grant_type": "authorization_code",
            "code": code,
            "code_verifier": begun.verifier,
            "redirect_uri": begun.redirect_uri,
            "client_id": kept["client_id"],
            "client_secret": kept["client_secret"],
        }
        granted = (await fetch("Google's sign-in", kept["token_uri"], "POST", data=form)).answer()
        if GMAIL_SCOPE not in str(granted.get("scope")).split() or not granted.get("refresh_token"):
            raise Refusal("Google gave no lasting access. Try again, and allow reading mail.")
        kept["refresh_token"] = granted["refresh_token"]
        await self._memory.set_credentials(GMAIL_SERVICE, kept)
        return await self._status(message)

    async def _disconnect(self, message: object) -> Answer:
        kept = await credentials_in(self._memory, GMAIL_SERVICE)
        await self._memory.set_credentials(GMAIL_SERVICE, None)
        is_withdrawn = kept is None
        if kept:
            with suppress(Refusal):
                url, form = urljoin(kept["token_uri"], "revoke"), {"token": kept["refresh_token"]}
                is_withdrawn = (await fetch("Google", url, "POST", data=form)).status == 200
        return {"isConnected": False, "isWithdrawn": is_withdrawn}


def callback_middleware(app: ASGIApp) -> ASGIApp:
    script = (files(__package__) / "www" / f"{CALLBACK}.js").read_text("utf-8")
    served = {CALLBACK: (_PAGE, "text/html"), f"{CALLBACK}.js": (script, "text/javascript")}

    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "").removeprefix(scope.get("root_path", "")).strip("/")
        if scope["type"] != "http" or path not in served:
            return await app(scope, receive, send)
        text, kind = served[path]
        await Response(text, 200, {"Cache-Control": "no-store"}, kind)(scope, receive, send)

    return wrapped
