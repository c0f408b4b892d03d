"""Runs rsconnect, and reads the options that are meant for it."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

from .._errors import Refusal

_SETS = ("-E", "--environment")
_MEMORY = "rsconnect-python"


def rsconnect(*arguments: str, cwd: Path | None = None) -> None:
    if find_spec("rsconnect") is None:
        raise Refusal("Deploying needs an extra: pip install rsconnect-python")
    command = [sys.executable, "-P", "-m", "rsconnect.main", *arguments]
    status = subprocess.call(command, cwd=cwd)
    if status:
        raise SystemExit(status)  # It has said why.


@contextmanager
def rsconnect_memory(folder: Path, staged: Path) -> Iterator[None]:
    """It notes which content it made in the folder that it deploys, and next time replaces that."""
    if (folder / _MEMORY).is_dir():
        shutil.copytree(folder / _MEMORY, staged / _MEMORY)
    try:
        yield
    finally:
        if (staged / _MEMORY).is_dir():
            shutil.copytree(staged / _MEMORY, folder / _MEMORY, dirs_exist_ok=True)


def variables_in(options: Sequence[str]) -> dict[str, str | None]:
    """Those given as `-E NAME=VALUE` or `-E NAME`."""
    found = (
        re.fullmatch(r"(?s)(?:-E|--environment=?)(.+)", a + b if a in _SETS else b)
        for a, b in pairwise(["", *options])
    )
    given = (match[1].partition("=") for match in found if match)
    return {name: value if sign else os.environ.get(name) for name, sign, value in given}
