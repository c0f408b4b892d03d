"""An agent revises its answer until a function or a critic accepts it."""

import pytest
from pydantic import BaseModel

from subagents import CodeAgent, LeadAgent, Limits, Subagent, current_agent

from ..support.teams import in_turn, role


async def written(client, model, *drafts, **options):
    model.script[role("writer")] = in_turn(*drafts)
    writer = Subagent("writer", "Writes.", prompt="Be writer.", **options)
    lead = LeadAgent(client, subagents=[writer], limits=Limits(max_concurrency=1))
    await lead.delegate("writer", "A title.")
    return lead.get_delegations()


def is_short(answer):
    return len(answer) < 6 or "Shorten {it}."


async def test_each_round_is_in_the_record(client, model):
    (record,) = await written(client, model, "Far too long", "Short", until=is_short)
    assert (record.outcome.status, record.outcome.answer) == ("completed", "Short")
    _, first, complaint, second = (entry.text for entry in record.transcript)
    assert (first, "Shorten {it}." in complaint, second) == ("Far too long", True, "Short")


async def test_if_none_is_accepted_the_outcome_says_so_and_has_the_last(client, model):
    async def never(answer):
        return False

    (record,) = await written(client, model, "One", "Two", until=never, max_rounds=2)
    assert (record.outcome.status, record.outcome.answer) == ("limit_reached", "Two")
    assert "No answer was accepted in 2 rounds" in record.outcome.error


async def test_a_critic_is_a_child_and_only_the_bare_word_accepts(client, model):
    model.script[role("critic")] = in_turn("Accepted, but mend the tone.", "**Accepted.**")
    critic = Subagent("critic", "Judges.", prompt="Be critic.")
    record, *verdicts = await written(client, model, "One", "Two", until=critic)
    assert (record.outcome.answer, "mend the tone" in record.transcript[2].text) == ("Two", True)
    assert [each.parent_id for each in verdicts] == [record.delegation_id] * 2
    assert ("A title." in verdicts[1].task, verdicts[1].task.endswith("Two")) == (True, True)


async def test_a_typed_answer_is_well_formed_before_it_is_judged(client, model):
    class Title(BaseModel):
        words: int

    judged = []

    def is_brief(answer):
        judged.append(answer)
        return answer == '{"words":1}' or "Fewer."

    drafts = ("no JSON", '{"words": 9}', '```json\n{"words": 1}\n```')
    (record,) = await written(client, model, *drafts, output=Title, until=is_brief)
    assert (record.outcome.data, judged) == ({"words": 1}, ['{"words":9}', '{"words":1}'])


@pytest.mark.parametrize(
    ("until", "cause"),
    [
        (lambda answer: None, "must return True"),
        (lambda answer: 1 / 0, "ZeroDivisionError"),
        (CodeAgent(lambda text: 1 / 0, "critic", "Breaks."), "critic gave no verdict"),
    ],
)
async def test_a_check_that_breaks_accepts_nothing(client, model, until, cause):
    record, *_ = await written(client, model, "One", until=until)
    assert (record.outcome.status, record.outcome.answer) == ("failed", "One")
    assert cause in record.outcome.error


async def test_the_function_works_as_the_writer_and_steering_meanwhile_is_heard(client, model):
    async def checked(answer):
        await lead.delegate("checker", answer)
        if answer == "One":
            lead.steer(current_agent().delegation_id, "Count on.")
        return True

    model.script[role("writer")] = in_turn("One", "Two")
    writer = Subagent("writer", "Writes.", prompt="Be writer.", until=checked)
    lead = LeadAgent(client, subagents=[writer, CodeAgent(lambda task: task, "checker", "Checks.")])
    record = await lead.delegate("writer", "Count.")
    assert record.outcome.answer == "Two"
    assert [each.parent_id for each in lead.get_delegations()[1:]] == [record.delegation_id] * 2
