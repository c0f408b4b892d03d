"""Reads `.env`, for the app and every command alike, and notices a misspelt variable."""

import difflib
import io
import os
import re
from collections.abc import Iterator
from pathlib import Path

from dotenv.parser import Binding, parse_stream

from .._decoding import Unreadable, read_text_file
from ..history import warn_once
from ..models import MODEL_VARIABLE
from ..storage import KEY_VARIABLE, OLD_KEY_VARIABLE
from ..tools import WORKSPACE_VARIABLE
from ._settings import Settings, StartupError, variable_of

SWITCH = "PYTHON_DOTENV_DISABLED"  # python-dotenv's own, as are its values
_SWITCHED_OFF = ("1", "true", "t", "yes", "y")

_NAME = re.compile(r"[\w.-]+")
_INVISIBLE = re.compile("[\u200b\u2060\ufeff]")
_IN_CURLY_QUOTES = re.compile(r"\s*[\u2018-\u201e].*[\u2018-\u201e]\s*(#.*)?")
_ANOTHER_VARIABLE = re.compile(r"""\n(export )?[A-Z][A-Z0-9_]*=[^=\n"']""")  # not the = of base64
# In quotes, the \n of C:\new is a line end, the \a of my\agents a bell, and \\server has one \.
_ESCAPED_PATH = re.compile(r'\s*"((.*///)?([A-Za-z]:|\.\.?|~)(?=\\).*\\[tnr]|.*\\[abfv])')
_QUOTED_SHARE = re.compile(r"""\s*["']\\\\[\w.-]+\\\w""")

_read: dict[Path, list[str]] = {}


def load_env(folder: Path) -> list[str]:
    """Returns the names in it. A variable that is already set wins, and a file is read once."""
    path = folder.resolve() / ".env"
    if path not in _read and os.environ.get(SWITCH, "").lower() not in _SWITCHED_OFF:
        if os.path.lexists(path) and not path.is_dir():  # Some name a virtual environment so.
            _read[path] = _load(path)
        elif os.path.exists(f"{path}.txt"):  # Notepad adds that, and Windows hides it.
            warn_once(f"{path}.txt is not read. Rename it to .env.")
    return _read.get(path, [])


def _load(path: Path) -> list[str]:
    variables = _variables_in(path)
    for name, value in variables.items():
        try:
            os.environ.setdefault(name, value)
        except UnicodeEncodeError:
            cause = "has a character that this locale lacks. Set PYTHONUTF8=1."
            raise StartupError(f"{name} in {path} {cause}") from None
    return list(variables)


def _variables_in(path: Path) -> dict[str, str]:
    try:
        text = read_text_file(path, max_mb=1)
    except Unreadable as error:
        raise StartupError(f"{path} {error}") from None
    variables: dict[str, str] = {}
    for binding in parse_stream(io.StringIO(text)):
        fault = _fault_of(binding)
        if fault:
            _report(binding, path, fault, outcome="It is not read.")
        elif binding.key:
            value = binding.value or ""
            if variables.get(binding.key) not in (None, "", value):
                fault = f"gives {binding.key} a second value. Keep one."
                _report(binding, path, fault, outcome="The last is used.")
            variables[binding.key] = value
    return variables


def _report(binding: Binding, path: Path, fault: str, outcome: str) -> None:
    """Other programs share the file, so only a doubt about one of our settings stops this one."""
    written = binding.original.string
    line = binding.original.line + written[: -len(written.lstrip())].count("\n")
    message = f"Line {line} of {path} {fault}"  # Not quoted, since it may hold a key.
    if "SUBAGENTS_" in written.upper():
        raise StartupError(message)
    warn_once(f"{message} {outcome}")


def _fault_of(binding: Binding) -> str | None:
    """Why the line would not set what its writer meant."""
    name, value = binding.key or "", binding.value
    written = binding.original.string.strip().partition("=")[2]
    if binding.error and written.lstrip().startswith(("'", '"')):
        return "is not NAME=value. Is a quote left open, or used inside the value?"
    if not (name or binding.error):  # A comment
        return None
    if _INVISIBLE.search(f"{name}{value}"):
        return "has an invisible character. Type it again."
    if value is None or not _NAME.fullmatch(name):
        return "is not NAME=value, or a comment that starts with #."
    if _IN_CURLY_QUOTES.fullmatch(written):
        return "has its value in curly quotes. Use straight ones."
    if _ANOTHER_VARIABLE.search(written):
        return "leaves a quote open, which takes in the next variable."
    doubles_undone = written.replace("\\\\", "\\ ")  # A doubled \ escapes nothing after it.
    if _ESCAPED_PATH.match(doubles_undone) or _QUOTED_SHARE.match(written):
        return "has a Windows path in quotes, where \\ starts an escape. Leave out the quotes."
    return None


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
