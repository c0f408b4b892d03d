"""Google's sign-in and Gmail's API, for the local server."""

import base64
import hashlib
import secrets
from urllib.parse import urlencode

READ_ONLY = "https://www.googleapis.com/auth/gmail.readonly"
PAGE_SIZE = 4  # Fewer than may be asked for, as Gmail's can be.


def part(kind, text, charset="utf-8", **more):
    data = base64.urlsafe_b64encode(text.encode(charset)).decode().rstrip("=")
    headers = [{"name": "content-type", "value": f'{kind}; charset="{charset}"'}]
    return {"mimeType": kind, "headers": headers, "body": {"data": data}, **more}


def message(number, subject, payload=None, unread=False):
    payload = payload or part("text/plain", f"The text of {subject}.")
    headers = [
        {"name": "FROM", "value": "Shop <shop@example.com>"},
        {"name": "subject", "value": subject},
    ]
    return {
        "id": f"{number:016x}",
        "labelIds": ["INBOX", *["UNREAD"] * unread],
        "snippet": "It&#39;s on its way",
        "internalDate": "1772444400000",
        "payload": payload | {"headers": [*payload.get("headers", ()), *headers]},
    }


class Google:
    def __init__(self, url):
        self.client = {"client_id": "id", "client_secret": "client-secret"}
        self.client |= {"auth_uri": f"{url}/oauth/auth", "token_uri": f"{url}/oauth/token"}
        self.mailboxes = {}  # by refresh token
        self.access = {}
        self.consents = True
        self._challenge = None

    def account(self, *messages):
        """The credentials of a new mailbox."""
        self.mailboxes[token := f"1//{secrets.token_hex()}"] = list(messages)
        return self.client | {"refresh_token": token}

    def answer(self, request):
        if request.path == "revoke":
            found = self.mailboxes.pop(request.query["token"], None)
            return (400, {"error": "invalid_token"}) if found is None else (200, {})
        if request.service == "oauth":
            return (
                self._auth(request.query) if request.path == "auth" else self._token(request.query)
            )
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if (mailbox := self.access.get(token)) is None:
            return 401, {"error": {"code": 401, "status": "UNAUTHENTICATED"}}
        path, query = request.path.removeprefix("gmail/v1/users/me/"), request.query
        if path == "profile":
            return 200, {"emailAddress": "someone@example.com"}
        if path == "messages":
            return 200, _listed(mailbox, query)
        for found in mailbox:
            if path == f"messages/{found['id']}":
                headers = {"headers": found["payload"]["headers"]}
                return 200, found | ({"payload": headers} if query["format"] == "metadata" else {})
        return 404, {"error": {"code": 404, "status": "NOT_FOUND"}}

    def _auth(self, query):
        assert (query["scope"], query["access_type"]) == (READ_ONLY, "offline")
        self._challenge = query["code_challenge"]
        reply = {"code": "the-code"} if self.consents else {"error": "access_denied"}
        return 302, f"{query['redirect_uri']}?{urlencode(reply | {'state': query['state']})}"

    def _token(self, form):
        granted = {"access_token": f"ya29.{secrets.token_hex()}", "expires_in": 3599}
        refresh = form.get("refresh_token")
        if form["grant_type"] == "authorization_code":
            digest = hashlib.sha256(form["code_verifier"].encode()).digest()
            if base64.urlsafe_b64encode(digest).decode().rstrip("=") == self._challenge:
                refresh = granted["refresh_token"] = list(self.mailboxes)[-1]
        if refresh not in self.mailboxes:
            return 400, {"error": "invalid_grant"}
        self.access[granted["access_token"]] = self.mailboxes[refresh]
        return 200, granted | {"scope": READ_ONLY, "token_type": "Bearer"}


def _listed(mailbox, query):
    terms = query.get("q", "").split()
    found = [m for m in mailbox if "is:unread" not in terms or "UNREAD" in m["labelIds"]]
    start = int(query.get("pageToken", 0))
    end = start + min(int(query["maxResults"]), PAGE_SIZE)
    listed = {"resultSizeEstimate": len(found)}
    if found[start:end]:
        listed["messages"] = [{"id": m["id"], "threadId": m["id"]} for m in found[start:end]]
    return listed | ({"nextPageToken": str(end)} if end < len(found) else {})
