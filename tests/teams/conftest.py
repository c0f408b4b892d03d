import pytest

from subagents import LeadAgent
from subagents.teams import _structured


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(_structured, "RETRY_SECONDS", 0)


@pytest.fixture
def run(client):
    def once(team, task="The task.", **options):
        once.lead = LeadAgent(client, subagents=[team], **options)
        return once.lead.delegate_sync(team.name, task)

    return once
