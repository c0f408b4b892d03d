import pytest
from chatlas import Tool

from subagents import LeadAgent, Subagent

from ..support.model_server import Call


@pytest.fixture
def run(client, model):
    """Has a subagent make these calls in one turn, and returns their transcript entries."""

    def make(tool, *arguments, name=None):
        name = name or (tool.name if isinstance(tool, Tool) else tool.__name__)
        model.script["Task."] = [[Call(name, given) for given in arguments], "Done."]
        lead = LeadAgent(client, subagents=[Subagent("worker", "Works.", tools=[tool])])
        record = lead.delegate_sync("worker", "Task.")
        assert record.outcome.status == "completed", record.outcome.error
        return record.transcript[1:-1]

    return make
