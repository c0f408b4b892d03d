"""An OAuth client, as Google Cloud's console gives it for download."""

import json
import os
from pathlib import Path
from string import whitespace
from typing import Any, Literal

from .._decoding import Unreadable, read_text_file
from ..records import note_secret
from ._settings import StartupError

_TYPES = {"installed": "Desktop app", "web": "Web application"}
_GIVEN_AS = {"installed": "--client-secret", "web": "SUBAGENTS_GMAIL_CLIENT"}
_NEEDED = ("client_id", "client_secret", "auth_uri", "token_uri")


def read_client(given: str, kind: Literal["installed", "web"]) -> dict[str, Any]:
    """`given` is the file's path, or its text."""
    given = given.strip(f"{whitespace}\ufeff\"'")
    is_text = given.startswith("{")
    source = _GIVEN_AS[kind] if is_text else os.path.expanduser(given)
    if not (is_text or source.lower().endswith(".json") or os.path.exists(source)):
        # Not quoted, since it may be the secret.
        raise StartupError(f"{_GIVEN_AS[kind]} is neither the path of a file nor JSON text.")
    try:
        found = json.loads(given if is_text else read_text_file(Path(source), max_mb=1))
    except Unreadable as error:
        raise StartupError(f"{source} {error}") from None
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise StartupError(f"{source} is not JSON at {place}. Download it again.") from None
    client = found.get(kind) if isinstance(found, dict) else None
    if not isinstance(client, dict):
        wanted = f'an OAuth client of the type "{_TYPES[kind]}"'
        raise StartupError(f"{source} is not the file of {wanted}.{_what_it_is(found)}")
    for name in _NEEDED:
        if not (isinstance(client.get(name), str) and client[name].strip()):
            raise StartupError(f"{source} has no {name}.")
        client[name] = client[name].strip()
    note_secret("client_secret", client["client_secret"])
    return client


def _what_it_is(found: object) -> str:
    """A sentence for the other files that Google gives."""
    match found:
        case {"installed": dict()}:
            return f' Its type is "{_TYPES["installed"]}".'
        case {"web": dict()}:
            return f' Its type is "{_TYPES["web"]}".'
        case {"type": "service_account"}:
            return " It is the key of a service account."
        case {"refresh_token": _}:
            return " It is a saved sign-in."
    return ""
