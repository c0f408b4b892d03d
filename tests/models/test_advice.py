"""A provider's failure is put in words that say what to do."""

import pytest

from subagents import LeadAgent
from subagents.agents import bad_ending_of, replies_in

from ..support.model_server import Drop, Status
from ..support.protocols import PROTOCOLS


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        (Status(401), "did not accept the app's key"),
        (Status(404), "no such model"),
        (Status(429), "rate limit"),
        (Status(503), "busy"),
        (Status(400, "Your credit balance is too low to access the API."), "no credit"),
        (Drop, "connection to the model failed"),
    ],
)
async def test_it_is_kept_with_the_reply_and_sent_to_no_model(model, protocol, fault, advice):
    model.script = {"Go": [fault], "Again": "Fine."}
    lead = LeadAgent(model.client(protocol))
    with pytest.raises(Exception, match=r"."):
        await lead.chat_async("Go", echo="none")
    (reply,) = replies_in(lead.get_turns())
    assert (advice in list(reply.shown())[-1].entry.text, bad_ending_of(reply.turns)) == (
        True,
        "failed",
    )
    await lead.chat_async("Again", echo="none")
    assert advice not in str(model.requests[-1])
