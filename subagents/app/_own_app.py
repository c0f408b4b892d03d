"""Loads a user's own app.py, for the commands that serve or check it."""

import runpy
import sys
from pathlib import Path
from typing import Any

import click

from ._settings import StartupError

app_file = click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path)


def load_app(file: Path) -> Any:
    sys.path.insert(0, str(file.parent))
    app = runpy.run_path(str(file)).get("app")
    if app:
        return app
    raise StartupError(f"{file} defines no `app`.")
