"""An OAuth client, as Google Cloud's console gives it for download."""

import json
from pathlib import Path
from typing import Any, Literal

from .._decoding import decoded
from ..records import note_secret
from ._settings import StartupError

MAX_FILE_BYTES = 100_000

_TYPES = {"installed": "Desktop app", "web": "Web application"}
_NEEDED = ("client_id", "client_secret", "auth_uri", "token_uri")


def read_client(given: str, kind: Literal["installed", "web"]) -> dict[str, Any]:
    """`given` is the file's path, or its text."""
    given = given.strip(" \"'")
    is_text = given.startswith("{")
    source = "SUBAGENTS_GMAIL_CLIENT" if is_text else Path(given).expanduser()
    try:
        found = json.loads(_text_of(source) if isinstance(source, Path) else given)
    except OSError as error:
        raise StartupError(f"Cannot read {source}: {error.strerror}.") from None
    except ValueError:
        raise StartupError(f"{source} is not JSON. Download it again.") from None
    client = found.get(kind) if isinstance(found, dict) else None
    if not isinstance(client, dict) or not all(isinstance(client.get(k), str) for k in _NEEDED):
        wanted = f'an OAuth client of the type "{_TYPES[kind]}"'
        raise StartupError(f"{source} is not the file of {wanted}.")
    note_secret("client_secret", client["client_secret"])
    return client


def _text_of(path: Path) -> str:
    with path.open("rb") as file:
        return decoded(file.read(MAX_FILE_BYTES)) or ""
