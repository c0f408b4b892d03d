from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from subagents import LeadAgent
from subagents.specialists import calculator, clock
from subagents.specialists._clock import current_time
from subagents.specialists._places import zone_of
from subagents.specialists._router import keyword_chat

from .test_calculator import SUMS


def ask(message, agents=(clock, calculator)):
    lead = LeadAgent(keyword_chat(), subagents=agents)
    return lead.chat(message, echo="none").content, lead.get_delegations()


@pytest.mark.parametrize(("expression", "answer"), SUMS.items())
def test_a_sum_is_found_whole_inside_a_sentence(expression, answer):
    _, (record,) = ask(f"Tell me, what is {expression}?")
    assert record.outcome.answer == f"{expression} = {answer}"


@pytest.mark.parametrize(
    ("message", "tasks"),
    [
        ("What time is it?", ["What time is it?"]),
        ("what's the date today", ["What time is it?"]),
        ("2+2, and the time in new york please", ["Calculate 2+2", "What time is it in new york?"]),
        (
            "What time is it in Oslo, Lima and Paris, France right now?",
            [f"What time is it in {place}?" for place in ("Oslo", "Lima", "Paris, France")],
        ),
        (
            "What time is it in Tokyo and what time is it in Oslo?",
            ["What time is it in Tokyo?", "What time is it in Oslo?"],
        ),
        ("In Tokyo, what time is it?", ["What time is it in Tokyo?"]),
        ("What time is it over in Washington D.C.?", ["What time is it in Washington D.C.?"]),
        ("The current time for Paris?", ["What time is it in Paris?"]),
        ("Sometimes I wonder", []),
        ("I had a good time in school on 2026-01-02, in room 12", []),
    ],
)
def test_each_request_in_a_message_goes_to_its_specialist(message, tasks):
    reply, records = ask(message)
    assert [record.task for record in records] == tasks
    assert all(record.outcome.status == "completed" for record in records)
    assert tasks or "What is 15% of 80?" in reply


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("What is 1/0?", "That divides by zero."),
        ('Calculate __import__("os")', "A sum may hold only numbers"),
        ("What time is it in Atlantis?", "I know no time zone for Atlantis."),
        ("What time is it in Paris, Texas?", "I know no time zone for"),
        # A part of these would be a sum, with a wrong answer.
        ("What is 2(3 + 4)?", "Write * before a bracket"),
        ("What is 80 + 15 percent?", "what the percentage is of"),
        ("What is 1 000 + 5?", "not a sum"),
    ],
)
def test_a_refusal_reaches_the_user_and_the_record(message, cause):
    reply, records = ask(message)
    assert cause in reply
    assert [record.outcome.status for record in records] == ["failed"]


def test_the_router_offers_only_the_agents_that_the_lead_has():
    reply, records = ask("What time is it?", [calculator])
    assert (records, "time" in reply) == ([], False)


def test_limits_are_stated():
    assert "at most 2,000 characters" in ask("1+1 " * 600)[0]
    assert "at most 20 requests" in ask("; ".join(f"{n}+1" for n in range(21)))[0]


def test_the_users_text_stays_text():
    assert r"\<b>" in ask("What time is it in <b>x</b>?")[0]
    assert ask("2*3*4")[0] == r"2\*3\*4 = 24"


@pytest.mark.parametrize(
    ("place", "zone"),
    [
        ("São Paulo", "America/Sao_Paulo"),
        ("MUMBAI", "Asia/Kolkata"),
        ("the UK", "Europe/London"),
        ("London, UK", "Europe/London"),
        ("Japan", "Asia/Tokyo"),
        ("America/Argentina/Buenos_Aires", "America/Argentina/Buenos_Aires"),
        ("utc", "UTC"),
        ("GMT+2", "None"),
        ("../../etc/passwd", "None"),
    ],
)
def test_places(place, zone):
    assert str(zone_of(place)) == zone


def test_the_clock_tells_the_real_time():
    before = datetime.now(ZoneInfo("Asia/Tokyo"))
    told = current_time("Tokyo").value
    assert any(f"{t:%H:%M} on {t:%A}" in told for t in (before, datetime.now(before.tzinfo)))
