"""Runs one of the apps in apps/ as a user would, in an interpreter of its own."""

from contextlib import contextmanager
from pathlib import Path

from tests.support.apps import BIN, App

APPS = Path(__file__).parent / "apps"


def shipped_env(model, url):
    return {**model.env(), "SUBAGENTS_STORE": url, "SUBAGENTS_TRUST_PROXY": "true"}


@contextmanager
def serving(name, folder, env):
    app = App(Path(folder), APPS / f"{name}.py", env=env, command=BIN / "shiny").start()
    try:
        yield app
    finally:
        app.stop()
    troubles = [line for line in app.log.splitlines() if not line.startswith("INFO")]
    assert troubles == [], app.log
