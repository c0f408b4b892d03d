from pathlib import Path

import pytest

from ..support.tab import Tab

APPS = Path(__file__).parent / "apps"


@pytest.fixture
def team(serve, model):
    """Starts an app with a worker and a manager, on the scripted server."""
    return lambda file="team.py", **env: serve(APPS / file, env={**model.env(), **env})


@pytest.fixture
def visit(context):
    """Opens a tab. The tabs of a test share a browser, unless given another."""
    tabs = []

    def open_tab(url, browser=context):
        tabs.append(Tab(browser.new_page(), url))
        return tabs[-1]

    yield open_tab
    assert [error for tab in tabs for error in tab.errors] == []
