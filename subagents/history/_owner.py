"""Whose history a session sees."""

import hashlib
import os

from shiny import Session, req


def on_connect() -> bool:
    product = os.environ.get("POSIT_PRODUCT") or os.environ.get("RSTUDIO_PRODUCT")
    return product == "CONNECT"


def owner_of(session: Session, chat_id: str, *, trust_user: bool) -> str:
    """The signed-in user, or else the browser. The prefixes keep a token from naming a user.

    `session.user` comes from a request header that any client can send, so it counts only
    behind a proxy that sets it.
    """
    if trust_user and isinstance(session.user, str) and session.user:
        return f"user:{session.user}"
    token = str(req(session.input[f"{chat_id}_history_browser_token"]()))
    # The token is all it takes to open the history, so it is not stored.
    return f"browser:{hashlib.sha256(token.encode('utf-8', 'replace')).hexdigest()[:32]}"
