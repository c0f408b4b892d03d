"""Reads one mailbox through Gmail's API."""

import asyncio
import random
from typing import Any, NamedTuple

from ..._exceptions import SubagentsError
from .._http import Unavailable, fetch, reading
from ._mime import Mail, read_mail

GMAIL_SCOPE = "https://www.googleapis.com/auth/gmail.readonly"
MAX_RETRIES = 3
MAX_PAGES = 10
RETRY_SECONDS = 0.5
AT_ONCE = 5

SIGN_IN_AGAIN = (
    "The Gmail sign-in has expired or was withdrawn. Connect it again under Settings, "
    "or run `subagents gmail-login` again."
)


class Page(NamedTuple):
    mails: list[Mail]
    next_page: str | None


class Mailbox:
    """It lasts for one tool call, so no access token is kept anywhere."""

    def __init__(self, url: str, credentials: dict[str, str]) -> None:
        self._url = f"{url}/gmail/v1/users/me"
        self._credentials = credentials
        self._token: str | None = None
        self._refreshing = asyncio.Lock()
        self._slots = asyncio.Semaphore(AT_ONCE)

    async def get(self, path: str, **params: Any) -> dict[str, Any] | None:
        """None if there is no such thing."""
        token, refreshed, retries = await self._token_after(None), False, 0
        while True:
            async with self._slots:
                headers = {"Authorization": f"Bearer {token}"}
                response = await fetch(
                    "Gmail", f"{self._url}/{path}", params=params, headers=headers
                )
            status, said = response.status, response.text.lower()
            busy = status == 429 or status >= 500 or (status == 403 and "ratelimitexceeded" in said)
            if status == 401 and not refreshed:
                token, refreshed = await self._token_after(token), True
            elif busy and retries < MAX_RETRIES:
                await asyncio.sleep(RETRY_SECONDS * 2**retries * random.uniform(1, 1.5))
                retries += 1
            elif status == 401:
                raise SubagentsError(SIGN_IN_AGAIN)
            elif status == 403 and not busy:
                raise SubagentsError(
                    "Gmail refused. Enable the Gmail API in the Google Cloud project, "
                    "and allow reading mail when you sign in."
                )
            elif status == 400:
                raise SubagentsError("Gmail did not accept that query, page or id.")
            elif status == 404:
                return None
            elif status == 204 or (status, said.strip()) == (200, "{}"):
                return {}  # An empty list can come with no body at all.
            else:
                return response.answer()

    async def _token_after(self, stale: str | None) -> str:
        async with self._refreshing:
            if self._token is None or self._token == stale:
                self._token = await self._refresh()
            return self._token

    async def _refresh(self) -> str:
        keys = ("client_id", "client_secret", "refresh_token")
        form = {key: self._credentials[key] for key in keys} | {"grant_type": "refresh_token"}
        response = await fetch(
            "Google's sign-in", self._credentials["token_uri"], "POST", data=form
        )
        if response.status in (400, 401):
            raise SubagentsError(SIGN_IN_AGAIN)
        token = response.answer().get("access_token")
        if not isinstance(token, str):
            raise Unavailable("Google's sign-in sent no access token.")
        return token


async def list_mails(
    url: str, credentials: dict[str, str], query: str, limit: int, page: str
) -> Page:
    box = Mailbox(url, credentials)
    ids: list[str] = []
    with reading("Gmail"):
        for _ in range(MAX_PAGES):  # A page may hold fewer than were asked for.
            where = {"pageToken": page} if page else {}
            found = await box.get("messages", q=query, maxResults=limit - len(ids), **where) or {}
            ids += [str(message["id"]) for message in found.get("messages") or ()]
            page = found.get("nextPageToken") or ""
            if not page or len(ids) >= limit:
                break
        wanted = {"format": "metadata", "metadataHeaders": ["From", "To", "Subject"]}
        asked = [asyncio.ensure_future(box.get(f"messages/{key}", **wanted)) for key in ids[:limit]]
        try:
            # One may have been deleted since it was listed.
            return Page([read_mail(m) for m in await asyncio.gather(*asked) if m], page or None)
        finally:
            for request in asked:
                request.cancel()


async def one_mail(url: str, credentials: dict[str, str], key: str) -> Mail:
    message = await Mailbox(url, credentials).get(f"messages/{key}", format="full")
    if not message:
        raise SubagentsError("There is no message with that id.")
    with reading("Gmail"):
        return await asyncio.to_thread(read_mail, message)
