"""A viewer's own OAuth credentials on Posit Connect. Nothing here can give the publisher's."""

import asyncio
from collections import deque
from typing import Any

from .._errors import Refusal
from .._threads import in_thread

WAIT_SECONDS = 30
MAX_REMEMBERED = 100

NO_VIEWER = (
    "There are no credentials for this viewer. They need to be signed in to Posit Connect, "
    "and the content needs an OAuth integration."
)
REFUSED = "Posit Connect refused this viewer's credentials. They can reload the page and sign in."


class ConnectViewer:
    def __init__(self, session_token: str) -> None:
        self._session_token = session_token
        self.secrets = deque([session_token], MAX_REMEMBERED)  # to be masked in what tools return

    def __repr__(self) -> str:
        return "ConnectViewer()"

    async def credentials(self, audience: str | None) -> dict[str, Any]:
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                found = await in_thread(lambda: self._exchange(audience))
        except TimeoutError:
            raise Refusal("Posit Connect did not answer for this viewer's credentials.") from None
        if not found.get("access_token"):
            raise Refusal(REFUSED)
        tokens = (value for name, value in found.items() if name.endswith("_token"))
        self.secrets.extend({*map(str, tokens), self._session_token}.difference(self.secrets))
        return found

    def _exchange(self, audience: str | None) -> dict[str, Any]:
        try:
            from posit.connect import Client  # type: ignore[import-untyped]
        except ImportError:
            raise Refusal("A viewer's credentials need an extra: pip install posit-sdk") from None
        try:
            with Client() as client:
                return dict(client.oauth.get_credentials(self._session_token, audience=audience))
        except Exception as error:  # Its message may quote the token.
            status = getattr(error, "http_status", None)
            raise Refusal(f"{REFUSED} ({status or type(error).__name__})") from None
