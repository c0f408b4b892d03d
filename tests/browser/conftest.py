from pathlib import Path

import pytest

APPS = Path(__file__).parent / "apps"


@pytest.fixture
def team(serve, model):
    """Starts an app with a worker and a manager, on the scripted server."""
    return lambda file="team.py", **env: serve(APPS / file, env={**model.env(), **env})
