import json

import pytest

from subagents import LeadAgent
from subagents.agents._extract import extract
from subagents.teams import Team
from subagents.teams._debate import Verdict

from ..support.model_server import Status
from ..support.protocols import WITH_AN_SDK
from ..support.teams import JUDGE, MANAGER, in_turn, members

SUMMARY = 'Use ```json\n{"a": 1}\n``` and C:\\new.'
SOUND = json.dumps({"decision": "exit", "summary": SUMMARY})


@pytest.mark.parametrize(
    "text",
    [
        SOUND,
        f"Here it is: {SOUND} Hope that helps }}",
        f"```json\n{SOUND}\n```",
        f"<answer>{SOUND}</answer>",
        f'A stray {{ and a {{" before {SOUND}',
        SOUND.replace("json\\n", "json\n"),
        f'{{"verdict": {SOUND}}}',
        f'A draft: {{"decision": "continue", "summary": ""}}. Final: {SOUND}',
        json.dumps(SOUND),
        f'{SOUND[:-1]}, "earlier": [{{"decision": "continue", "summary": "Inner."}}]}}',
        f'Like {{"decision": "continue", "summary": ""}}. Mine: {SOUND[:-1]},}}',
        f"{SOUND[:-1]},}}",
    ],
)
def test_json_is_found_wherever_a_model_puts_it(text):
    assert extract(text, Verdict) == Verdict(decision="exit", summary=SUMMARY)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("No.", "no whole JSON"),
        ('{"a":' * 30_000, "no whole JSON"),
        ('{"decision": "exit", "summary": "Half} a', "no whole JSON"),
        ('{"decision": "?"}', "decision: Input"),
    ],
    ids=["prose", "deep", "cut", "wrong"],
)
def test_what_is_wrong_is_said(text, fault):
    with pytest.raises(ValueError, match=fault):
        extract(text, Verdict)


@pytest.mark.parametrize("protocol", WITH_AN_SDK)
def test_a_providers_structured_output_is_asked_for_and_its_use_counted(model, protocol):
    team = Team("t", "T.", agents=members(model, "a"), manager="plan")
    model.script[MANAGER] = in_turn({"steps": []}, {"steps": [{"id": "s", "agents": ["a"]}]})
    lead = LeadAgent(model.client(protocol, model="claude-sonnet-4-5"), subagents=[team])
    assert lead.delegate_sync("t", "Go.").outcome.answer == "from-a"
    prompts = ("messages", "input", "system", "systemInstruction")
    assert "wait_for" in str({k: v for k, v in model.requests[0].items() if k not in prompts})
    assert lead.get_delegations()[1].usage.total_tokens == 40


@pytest.mark.parametrize("first", [[Status(400, "No response_format here.")], "I think so."])
def test_a_server_without_it_is_asked_in_words(model, run, first):
    model.script[JUDGE] = in_turn(first, f"Well: {SOUND}")
    assert (
        run(Team("t", "T.", agents=members(model, "ab"), mode="debate")).outcome.answer == SUMMARY
    )
    assert ["response_format" in request for request in model.requests[2:]] == [True, False]
