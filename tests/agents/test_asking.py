"""An agent asks the user a question."""

import pytest

from subagents import CodeAgent, LeadAgent, Subagent, current_agent

from ..support.model_server import Call, echo

asker = Subagent("asker", "Asks.", asks_user=True)
ASK = Call("ask_user", {"question": "Which year?"})


async def test_the_answer_reaches_the_model_and_the_record(model, client):
    def approver(request):
        assert (request.agent, request.question) == ("asker", "Which year?")
        with pytest.raises(ValueError, match="10,000"):
            request.answer("x" * 10_001)
        request.answer("2024", by="them")

    model.script = {"Go": [ASK, echo]}
    lead = LeadAgent(client, subagents=[asker], approver=approver, needs_approval=["*"])
    record = await lead.delegate("asker", "Go")
    call = record.transcript[1]
    assert (record.outcome.answer, call.result, call.approval.by) == ("2024", "2024", "them")


@pytest.mark.parametrize("approver", [None, lambda request: True])
async def test_with_nobody_to_ask_it_is_told_so_and_cannot_insist(model, client, approver):
    model.script = {"Go": [ASK, ASK, echo]}
    record = await LeadAgent(client, subagents=[asker], approver=approver).delegate("asker", "Go")
    first, second = record.outcome.answer.split(" | ")
    assert "Nobody was there to ask" in first
    assert "unanswered before" in second


@pytest.mark.parametrize(("said", "expected"), [("Red", "'Red'"), (None, "None")])
async def test_code_asks_from_a_thread(client, said, expected):
    def flow(task: str) -> str:
        """Asks."""
        return repr(current_agent().ask_sync("Which colour?"))

    def approver(request):
        return request.answer(said) if said else request.reject()

    lead = LeadAgent(client, subagents=[CodeAgent(flow)], approver=approver)
    record = await lead.delegate("flow", "Go")
    assert record.outcome.answer == expected
    assert (record.transcript[2].name, record.transcript[2].result) == ("ask_user", said)
