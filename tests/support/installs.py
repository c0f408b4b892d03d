"""Copies of the project, and clean installs from the wheels that scripts/test has fetched."""

import shutil
import subprocess
import sys
from pathlib import Path

from .apps import BIN, ROOT

WHEELS = Path(sys.prefix) / "wheels"
OFFLINE = ["--no-index", "--find-links", WHEELS]


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def copy_project(to):
    """As the checkout stands now, committed or not."""
    made = shutil.ignore_patterns(".*", "__pycache__", "rsconnect-python", "manifest.json")
    return shutil.copytree(ROOT, to, ignore=made)


def clean_venv(folder, *wanted):
    """Installs with uv, which takes seconds where pip takes a minute."""
    assert WHEELS.is_dir(), "Run scripts/test, which fetches the wheels."
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    python = folder / "bin" / "python"
    if wanted:
        run(
            BIN / "uv",
            "pip",
            "install",
            "--no-config",
            "--offline",
            "--python",
            python,
            *OFFLINE,
            *wanted,
        )
    return python
