"""Subagents with an `output`."""

import json
from datetime import date

import pytest
from pydantic import BaseModel, RootModel

from subagents import DelegationDisclosure, LeadAgent, Subagent, mask_secrets
from subagents.records import Reference
from subagents.records._archive import Archive
from subagents.records._disclosure import redacted
from subagents.reports import facts

from ..support.model_server import PROTOCOLS, Call


class Verdict(BaseModel):
    approve: bool
    due: date
    amount: int = 0
    notes: dict[str, list[str] | str] = {}


GOOD = {"approve": True, "due": "2025-03-01", "amount": 5, "notes": {}}


def look() -> str:
    """Looks."""
    return "Seen."


async def judged(model, *answers, protocol="openai-completions"):
    model.script = {"Judge.": [Call("look", {}), answers[0]], "*": answers[-1]}
    judge = Subagent("judge", "Judges.", tools=[look], output=Verdict)
    return await LeadAgent(model.client(protocol), subagents=[judge]).delegate("judge", "Judge.")


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_an_invalid_answer_goes_back_to_be_repaired(model, protocol):
    fenced = f"Here:\n```json\n{json.dumps(GOOD)}\n```"
    record = await judged(model, '{"approve": true, "due": "soon"}', fenced, protocol=protocol)
    assert record.outcome.data == json.loads(record.outcome.answer) == GOOD
    assert (record.usage.requests, record.usage.tool_calls) == (3, 1)
    assert "due: Input should be a valid date" in record.transcript[-2].text
    assert "approve" in record.transcript[0].prompt


@pytest.mark.parametrize("answer", ["Yes.", json.dumps(GOOD | {"amount": 10**30})])
async def test_repairs_are_bounded(model, answer):
    record = await judged(model, answer)
    assert (record.outcome.status, record.outcome.data) == ("failed", None)
    assert ("in 3 tries" in record.outcome.error, record.usage.requests) == (True, 4)


async def test_its_data_is_saved_whole_masked_and_shown_as_fields(model):
    notes = {"password": "tr0ub4dor-and-3", "transcript": ["<b>x</b>"], "who": "Jane Roe"}
    record = await judged(model, json.dumps(GOOD | {"notes": notes}))
    archive = Archive()
    archive.add({}, [record], max_bytes=10**6)
    assert [item.record for item in Archive(archive.value).items({})] == [record]
    assert mask_secrets(record).outcome.data["notes"] == notes | {"password": "[masked]"}
    assert all(part in facts(record) for part in ("<dt>due</dt>", "&lt;b&gt;x"))

    def only_the_answer(each, _):
        answer = each.outcome.answer.replace("Jane Roe", "[name]")
        return each.model_copy(
            update={"outcome": each.outcome.model_copy(update={"answer": answer})}
        )

    shown = redacted(DelegationDisclosure(redact=only_the_answer), record, None)
    assert shown.outcome.data["notes"]["who"] == "[name]"

    # Of a long answer the record has only the start, and all the data.
    reference = Reference(sha256="0" * 64, characters=50_000)
    start = record.outcome.model_copy(update={"answer": "{", "reference": reference})
    long = record.model_copy(update={"outcome": start})
    shown = redacted(DelegationDisclosure(redact=only_the_answer), long, None)
    assert shown.outcome.data["notes"]["who"] == "[name]"


@pytest.mark.parametrize("output", [dict, Verdict(**GOOD), RootModel[list[int]]])
def test_a_wrong_output_raises(output):
    with pytest.raises(TypeError, match="pydantic model"):
        Subagent("judge", "Judges.", output=output)
