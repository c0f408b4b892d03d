"""The package, installed as users install it, and run outside the checkout."""

import sys

import pytest

from ..support.apps import ROOT
from ..support.installs import OFFLINE, clean_venv, copy_project, run


def from_the_wheel(tmp_path):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    return clean_venv(tmp_path / "venv", *tmp_path.glob("*.whl"))


def from_git(tmp_path):
    source = copy_project(tmp_path / "source")
    who = ["-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "."], [*who, "commit", "-m", "test"]):
        run("git", *step, cwd=source)
    python = clean_venv(tmp_path / "venv", "-r", ROOT / "requirements.txt")
    pip = [sys.executable, "-m", "pip", "--isolated", "--python", python]
    run(*pip, "install", *OFFLINE, f"git+file://{source}")
    return python


@pytest.mark.parametrize("install", [from_the_wheel, from_git])
def test_an_install_delegates_saves_and_reopens(install, serve, visit, tmp_path):
    app = serve(command=install(tmp_path).with_name("subagents"))
    tab = visit(app.url)
    tab.ask("What is 42 * 17 + 8?", "722")
    tab.reload()
    tab.open_panel()
    tab.expect_rows({"Calculate 42 * 17 + 8": "completed"})
