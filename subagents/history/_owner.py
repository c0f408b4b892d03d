"""Whose history a session sees."""

import hashlib
import json
import logging
import os
from typing import NamedTuple

from shiny import Session, req

from ..conversations import BROWSER

# Shiny takes `session.user` from the first of these that it finds, unchecked.
CREDENTIAL_HEADERS = ("shiny-server-credentials", "rstudio-connect-credentials")

USER = "user:"

log = logging.getLogger("subagents")


class User(NamedTuple):
    name: str
    groups: frozenset[str]


def posit_product() -> str | None:
    return os.environ.get("POSIT_PRODUCT") or os.environ.get("RSTUDIO_PRODUCT")


def on_connect() -> bool:
    return posit_product() == "CONNECT"


def is_deployed() -> bool:
    return posit_product() in ("CONNECT", "CONNECT_CLOUD")


def viewer_token_of(session: Session) -> str | None:
    """With it, Connect lets content act as its viewer, and not as its publisher."""
    headers = session.root_scope().http_conn.headers  # type: ignore[attr-defined]
    token: str | None = headers.get("posit-connect-user-session-token")
    return token if token and on_connect() else None


def user_of(session: Session) -> User | None:
    """Who the proxy says is signed in. Any client can send these headers, so trust needs one.

    A proxy may set one header and pass on a client's other, so only what they all say counts.
    """
    headers = session.root_scope().http_conn.headers  # type: ignore[attr-defined]
    claims = [_claim(text) for name in CREDENTIAL_HEADERS for text in headers.getlist(name) if text]
    users = [user for user in claims if user]
    if not users:
        return None
    if len(users) < len(claims) or len({user.name for user in users}) > 1:
        log.warning("A visitor's credential headers disagree, so they count as not signed in.")
        return None
    return User(users[0].name, frozenset.intersection(*(user.groups for user in users)))


def owner_of(session: Session, chat_id: str, user: User | None) -> str:
    """The signed-in user, or else the browser. The prefixes keep a token from naming a user."""
    if user:
        return user_owner(user.name)
    return browser_owner(str(req(session.input[f"{chat_id}_history_browser_token"]())))


def user_owner(name: str) -> str:
    return f"{USER}{name}"


def is_namespaced(owner: str) -> bool:
    return owner.startswith((USER, BROWSER))


def browser_owner(token: str) -> str:
    # The token is all it takes to open the history, so it is not stored.
    return f"{BROWSER}{hashlib.sha256(token.encode('utf-8', 'replace')).hexdigest()[:32]}"


def _claim(header: str) -> User | None:
    try:
        # Headers arrive read as Latin-1, and JSON is UTF-8.
        claim = json.loads(header.encode("latin-1"))
    except (ValueError, RecursionError):
        return None
    if not isinstance(claim, dict) or not isinstance(claim.get("user"), str) or not claim["user"]:
        return None
    groups = claim["groups"] if isinstance(claim.get("groups"), list) else []
    return User(claim["user"], frozenset(group for group in groups if isinstance(group, str)))
