"""What does not belong in a bundle. Left alone, rsconnect would send everything."""

import re
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from ..records import mask_certain, mask_secrets

LIBRARY_SUFFIXES = (".py", ".js", ".css", ".md", ".svg", ".png", ".txt")
MAX_READ_BYTES = 2_000_000

SKIPPED = re.compile(r"\..*|__pycache__|node_modules|tests?|test_.*\.py|conftest\.py")

_CODE_AND_SETTINGS = (".py", ".yml", ".yaml", ".toml", ".ini", ".cfg", ".conf", ".json", ".sh", "")
_PRIVATE_NAME = re.compile(
    r"id_(rsa|ecdsa|ed25519).*|.*\.(env|pem|key|p12|pfx|token|pickle)|client_secret.*"
    r"|.*\.(db|sqlite3?|duckdb)(-\w+)?|(turns|ui)\.jsonl|record\.json|env|\.?env\..*(?<!\.py)"
    r"|(.*[-_.])?(token|secret|credential|password|key|service[-_]account)s?(\.(?!py$|md$)\w+)?",
    re.IGNORECASE,
)
_PRIVATE_START = re.compile(
    rb'\ASQLite format 3|-----BEGIN [A-Z ]*PRIVATE KEY|"refresh_token": *"'
    rb'|\A\{\s*"format": *"shiny-subagents|class="subagents-export"'
)
_NEVER_NAME = re.compile(r"\.env(\.(?!example$).*)?|.*\.db\.key")
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY")


def looks_private(file: Path, root: Path) -> bool:
    """Like a secret, a database or a saved chat, by its name or by how it starts."""
    if any(map(_PRIVATE_NAME.fullmatch, file.relative_to(root).parts)):
        return True
    return bool(_PRIVATE_START.search(_start_of(file, 30_000)))


def holds_a_key(file: Path) -> bool:
    """One of a known format, or the value of a secret variable."""
    data = _start_of(file, MAX_READ_BYTES)
    text = "" if b"\0" in data else data.decode("utf-8", "replace")
    return mask_certain(text) != text


def may_hold_a_password(file: Path) -> bool:
    """Code or settings with a literal beside a secret's name. That is only a guess."""
    if file.suffix not in _CODE_AND_SETTINGS:
        return False
    text = _start_of(file, MAX_READ_BYTES).decode("utf-8", "replace")
    return mask_secrets(text) != text


def is_never_sent(file: Path) -> bool:
    """Not even if it is asked for: `.env`, a private key, or one of our own stores."""
    is_secret = _NEVER_NAME.fullmatch(file.name) or _PRIVATE_KEY.search(_start_of(file, 30_000))
    return bool(is_secret) or _is_a_store(file)


def _is_a_store(file: Path) -> bool:
    address = f"{file.as_uri()}?immutable=1"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as database:
        return bool(database.execute("SELECT 1 FROM subagents_schema").fetchone())
    return False


def _start_of(file: Path, size: int) -> bytes:
    with file.open("rb") as opened:
        return opened.read(size)
