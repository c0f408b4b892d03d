"""Writes the files of a new app."""

import os
from importlib.resources import files
from pathlib import Path

from .._errors import Refusal

# Each has a template of that name, with no folder or leading dot, and with .txt added.
FILES = (
    *("app.py", "tools.py", "agents/clerk.md", "test_app.py"),
    *("requirements.txt", ".env.example", ".gitignore"),
)


def scaffold(folder: Path) -> tuple[str, ...]:
    """All of them, or none."""
    there = [name for name in FILES if os.path.lexists(folder / name)]
    if there:
        raise Refusal(f"{folder} already has {', '.join(there)}, so nothing was written.")
    try:
        (folder / "agents").mkdir(parents=True, exist_ok=True)
        for name in FILES:
            template = files(__package__) / "template" / f"{Path(name).name.lstrip('.')}.txt"
            with (folder / name).open("xb") as file:
                file.write(template.read_bytes())
    except OSError as error:
        raise Refusal(f"Cannot write in {folder}: {error.strerror}.") from None
    return FILES
