"""What becomes of a delegation whose request fails or is cut off, through each API."""

import pytest

from subagents import LeadAgent, Limits, Subagent

from ..support.model_server import Call, Drop, End, Silence, Status, delegate, echo
from ..support.protocols import PROTOCOLS

pytestmark = pytest.mark.parametrize("protocol", PROTOCOLS)


@pytest.fixture
def lead(model, protocol):
    # Google's SDK does not retry unless it is told to.
    client = model.client(protocol, retries=0 if protocol == "google" else 1)
    return LeadAgent(client, subagents=[Subagent("worker", "Works.")])


def in_turn(*turns):
    """A script that answers each try differently."""
    left = list(turns)
    return [lambda _: left.pop(0)]


@pytest.mark.parametrize("fault", [Status(429), Status(500), Drop, Call("x", '{"a": "b')])
def test_a_passing_fault_is_retried(lead, model, fault):
    model.script["Work."] = in_turn([fault], "Done.")
    outcome = lead.delegate_sync("worker", "Work.").outcome
    assert (outcome.status, outcome.answer, len(model.requests)) == ("completed", "Done.", 2)


@pytest.mark.parametrize(
    ("parts", "status", "answer", "cause", "requests"),
    [
        ([Status(401, "Bad key.")], "failed", None, "Bad key.", 1),
        ([Silence], "failed", None, "ended before", 3),
        (["Half", Silence], "failed", "Half", "ended before", 1),
        (["Half", End("max_tokens")], "limit_reached", "Half", "max_tokens", 1),
        (["Half", End("content_filter")], "failed", "Half", "content filter", 1),
    ],
)
def test_otherwise_it_ends_with_its_cause_and_partial_text_and_a_sibling_finishes(
    lead, model, parts, status, answer, cause, requests
):
    both = [delegate("worker", "Work."), delegate("worker", "Other.")]
    model.script = {"Go": [both, echo], "Work.": [parts], "Other.": "Fine."}
    lead.chat("Go", echo="none")
    outcome, sibling = (record.outcome for record in lead.get_delegations())
    assert (outcome.status, outcome.answer, sibling.answer) == (status, answer, "Fine.")
    assert cause in outcome.error
    assert len(model.asked("Work.")) == requests


def test_retries_count_against_the_limit(lead, model):
    model.script["*"] = [[Silence]]
    lead.limits = Limits(max_requests=2)
    assert lead.delegate_sync("worker", "Work.").outcome.status == "limit_reached"
    with pytest.raises(Exception, match="ended before"):
        lead.chat("Go", echo="none")
    assert len(model.requests) == 4


def test_a_reply_that_is_cut_off_says_so_and_the_chat_goes_on(lead, model):
    model.script = {"Go": [["Half", End("max_tokens")]], "Next": "Fine."}
    assert lead.chat("Go", echo="none").content.split("\n\n") == [
        "Half",
        "*(The answer was cut off at the model's max_tokens.)*",
        "*(This reply reached a limit.)*",
    ]
    assert lead.chat("Next", echo="none").content == "Fine."
