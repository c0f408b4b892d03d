"""Reads `.env`, for the app and every command alike, and notices a misspelt variable."""

import difflib
import io
import os
import re
from collections.abc import Iterator
from pathlib import Path

from dotenv import load_dotenv
from dotenv.parser import parse_stream

from .._decoding import Unreadable, read_text_file
from ..models import MODEL_VARIABLE
from ..storage import KEY_VARIABLE, OLD_KEY_VARIABLE
from ..tools import WORKSPACE_VARIABLE
from ._settings import Settings, StartupError, variable_of

SWITCH = "PYTHON_DOTENV_DISABLED"  # python-dotenv's own

_read: dict[Path, list[str]] = {}


def load_env(folder: Path) -> list[str]:
    """Returns the names in it. A variable that is already set wins, and a file is read once."""
    path = folder.resolve() / ".env"
    if path not in _read and path.is_file() and not os.environ.get(SWITCH):
        try:
            text = read_text_file(path, max_mb=1)
        except Unreadable as error:
            raise StartupError(f"{path} {error}") from None
        _read[path] = list(_names_in(text, path))
        load_dotenv(stream=io.StringIO(text), interpolate=False)
    return _read.get(path, [])


def _names_in(text: str, path: Path) -> Iterator[str]:
    for binding in parse_stream(io.StringIO(text)):
        if binding.error or (binding.key and binding.value is None):
            # Not quoted, since it may hold a key.
            written = binding.original.string
            line = binding.original.line + written[: -len(written.lstrip())].count("\n")
            raise StartupError(f"Line {line} of {path} is not NAME=value. Is a quote left open?")
        if binding.key:
            yield binding.key


def misspellings() -> Iterator[str]:
    """A warning for each variable that looks like ours, and is not."""
    others = (KEY_VARIABLE, OLD_KEY_VARIABLE, WORKSPACE_VARIABLE)
    known = {name: name for name in (*map(variable_of, Settings.model_fields), *others)}
    meant = known | {"SUBAGENTS_MODEL": MODEL_VARIABLE}
    for name in sorted(os.environ):
        if re.match(r"SUB_?AGENTS?_", name.upper()) and name.upper() not in known:
            ending = re.sub(r"^SUB_?AGENTS?_", "", name.upper())
            endings = {each.removeprefix("SUBAGENTS_"): right for each, right in meant.items()}
            close = difflib.get_close_matches(ending, endings, n=1)
            advice = f"Did you mean {endings[close[0]]}?" if close else "See the list of settings."
            yield f"{name} is not a setting, and has no effect. {advice}"
