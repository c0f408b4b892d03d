import os

import pytest
from click.testing import CliRunner

from subagents.app._cli import main


@pytest.fixture
def cli(store_url, monkeypatch):
    """Runs `subagents` on the test's store, and returns what it printed."""
    monkeypatch.setattr(os, "environ", os.environ | {"SUBAGENTS_STORE": store_url})

    def invoke(*arguments, code=0, **options):
        result = CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False, **options)
        assert result.exit_code == code, result.output
        return result.output

    return invoke
