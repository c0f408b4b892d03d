import pytest

from subagents.runtime import _exchange


@pytest.fixture(autouse=True)
def no_pause_before_a_retry(monkeypatch):
    monkeypatch.setattr(_exchange, "RETRY_SECONDS", 0)
