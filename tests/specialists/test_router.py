import re

import pytest

from subagents import LeadAgent
from subagents.agents import CONTINUE, dispatcher_of
from subagents.app._agents import BUILT_IN
from subagents.specialists import calculator, clock
from subagents.specialists._places import zone_of
from subagents.specialists._router import keyword_chat

from ..support.waiting import eventually
from .test_calculator import SUMS

LEFT_WAITING = ["completed", "waiting"]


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
        *((text, "sum") for text in ("5k * 2 + 1", "2 * 3 million", "square root of 16 + 9")),
        *(
            (text, "sum")
            for text in ("2 * 3!?", "5! + 2 * 3", "1½ + 2 * 2", "calculate 2x + 3 - 1")
        ),
    ],
)
def test_a_refusal_reaches_the_user_and_the_record(message, cause):
    reply, records = ask(message)
    assert cause in reply
    assert [record.outcome.status for record in records] == ["failed"]


def test_the_router_offers_only_the_agents_that_the_lead_has():
    reply, records = ask("What time is it?", [calculator])
    assert (records, "São Paulo" in reply) == ([], False)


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
        ("GMT+2", "UTC+02:00"),
        ("../../etc/passwd", "None"),
    ],
)
def test_places(place, zone):
    assert str(zone_of(place)) == zone


WEATHER = "What is the weather in {}?".format


@pytest.mark.parametrize(
    ("message", "tasks"),
    [
        ("What's the weather like?", ["What is the weather?"]),
        ("Is it going to rain today?", ["What is the weather?"]),
        ("What's the temperature in London?", [WEATHER("London")]),
        ("What day is today?", ["What time is it?"]),
        ("What's the current date?", ["What time is it?"]),
        ("What is 100 / 5? Compute 2 ** 10", ["Calculate 100 / 5", "Calculate 2 ** 10"]),
        ("Search for machine learning", ["Search for machine learning"]),
        ("Tell me about Python programming", ["Search for Python programming"]),
        ("Check my email", ["List my email: in:inbox"]),
        ("What's in my inbox?", ["List my email: in:inbox"]),
        ("Summarize my unread emails", ["List my email: is:unread"]),
        ("Search my email for invoice", ["List my email: invoice"]),
        ("Any new mail from the bank?", ["List my email: is:unread from:(the bank)"]),
        (
            "What time is it and what's the weather in São Paulo?",
            ["What time is it?", WEATHER("São Paulo")],
        ),
        (
            "Who is J. R. R. Tolkien and what's 2+2? Then check my inbox.",
            ["Search for J. R. R. Tolkien", "Calculate 2+2", "List my email: in:inbox"],
        ),
        (
            "Weather for tomorrow in Tokyo, London and Paris, Texas please",
            list(map(WEATHER, ["Tokyo", "London", "Paris, Texas"])),
        ),
        ("Tell me about the weather in St. Louis", [WEATHER("St. Louis")]),
        ("In Paris, will it rain? Tokyo weather", [WEATHER("Paris"), WEATHER("Tokyo")]),
        ("Search for weather apps and 2+2", ["Search for weather apps", "Calculate 2+2"]),
        ("Check my email and weather in London", ["List my email: in:inbox", WEATHER("London")]),
        ("weather in London and time in Tokyo", [WEATHER("London"), "What time is it in Tokyo?"]),
        ("What's the time and weather in Tokyo?", ["What time is it in Tokyo?", WEATHER("Tokyo")]),
        ("weather at 5pm in Paris tomorrow morning in celsius, thanks", [WEATHER("Paris")]),
        ("What is the current date and time?", ["What time is it?"]),
        ("What's the time and date in Tokyo?", ["What time is it in Tokyo?"]),
        ("What's the date tomorrow?", ["What's the date tomorrow"]),
        ("what's the weather supposed to be like in Dallas today", [WEATHER("Dallas")]),
        ("What's the weather in Winter Park?", [WEATHER("Winter Park")]),
        ("What's the weather near me?", ["What is the weather?"]),
        ("Check my last 3 emails", ["List my last 3 emails: in:inbox"]),
        ("Do I have new mail?", ["List my email: is:unread"]),
        ("Search for salt and pepper", ["Search for salt and pepper"]),
        ("What day is 2027-03-05?", ["What day is 2027-03-05"]),
        ("My research on training in Ukraine is weathered; my email address is secret", []),
        ("I feel under the weather after my search for a flat", []),
    ],
)
def test_it_understands_words_and_several_requests_at_once(services, message, tasks):
    assert [record.task for record in ask(message, BUILT_IN)[1]] == tasks


@pytest.mark.parametrize(
    ("message", "left_over"),
    [
        ("What is $20 + $30 * 2?", "20"),
        ("What is 6 times 7 times two?", "times two"),
        ("What is 3 x 4 in binary?", "binary"),
        ("What is negative 5 + 3?", "negative"),
        ("What is the average of 2+2 and 3+5?", "average of"),
        ("What day is 3 days before 5 March 2027?", "before 5 March 2027"),
        ("What's the date next Friday?", "next Friday"),
        ("What date is next Friday?", "What date is next Friday"),
        ("How many days until 12/31?", "many days until"),
        ("What is the date 12/31?", "What is the date 12/31"),
        ("How many working days until 1 May?", "working"),
        ("How many days since 1 May?", "How many days since 1 May"),
        ("What is Tokyo's local time?", "Tokyo's"),
        ("What time is it there?", "there"),
        ("What was the weather in Paris last Tuesday?", "last Tuesday"),
        ("Weather in Paris next week", "next week"),
        ("Will it rain in London on Friday?", "on Friday"),
        ("What is the temperature for roasting potatoes?", "roasting potatoes"),
        ("Don't search for that", "Don't"),
        ("Check my email and delete the spam", "delete the spam"),
        ("Will it rain in Paris the day after tomorrow?", "day after"),
        ("What's the weather in Paris two weeks ago?", "weeks ago"),
        ("What is the weather at work?", "work"),
        ("what is the forecast for bitcoin", "bitcoin"),
        ("What's the temperature in the oven?", "oven"),
        ("Any emails from Bob today?", "today"),
        ("Check my email from Bob and delete it", "delete it"),
        ("In 10 days, what is the date?", "10 days"),
        ("If it's 3pm in London, what time is it in Tokyo?", "3pm"),
        ("what time is it in Tokyo when it is 3pm in London", "when it is 3pm"),
        ("Quiz me on history", "on history"),
    ],
)
def test_it_declines_what_it_has_not_wholly_understood(message, left_over):
    reply, records = ask(message, BUILT_IN)
    assert records == []
    assert any(left_over in quoted for quoted in re.findall("“(.*?)”", reply))
    assert "--model" in reply


@pytest.mark.parametrize(
    "message", ["Book a flight, and what time is it?", "What time is it? Book a flight. Thanks!"]
)
def test_of_two_requests_it_names_the_one_that_it_left(message):
    reply, records = ask(message)
    assert [record.task for record in records] == ["What time is it?"]
    assert reply.startswith("I did not understand “Book a flight”. I answer only the rest.")
    assert "\n\nIt is " in reply


def test_a_place_can_come_in_the_next_message(services):
    lead = LeadAgent(keyword_chat(), subagents=BUILT_IN)
    assert "Which place" in lead.chat("Is it raining?", echo="none").content
    assert "Tokyo, Japan: partly cloudy" in lead.chat("In Tokyo.", echo="none").content
    lead.chat("Is it raining?", echo="none")
    assert "no keyword" in lead.chat("Never mind", echo="none").content


def test_failing_services_never_stop_the_reply():
    reply, records = ask("Weather in Oslo? Who is Grieg? Check my email. 2+2", BUILT_IN)
    assert [record.outcome.status for record in records] == ["failed"] * 3 + ["completed"]
    assert (reply.count("unavailable"), reply.endswith("2+2 = 4")) == (2, True)


async def test_continue_asks_again_only_for_what_was_left_unfinished():
    lead = LeadAgent(keyword_chat(), subagents=[clock, calculator], needs_approval=["calculate"])
    dispatcher = dispatcher_of(lead)
    dispatcher.work.approvals.has_page = True
    stream = await lead.stream_async("What time is it in Oslo, and what is 6 * 7?")
    await eventually(lambda: [r.outcome.status for r in lead.get_delegations()] == LEFT_WAITING)
    await eventually(lambda: len(dispatcher.work.reply._exchange.unfinished()) == 1)
    dispatcher.work.stop_all("interrupted")
    await stream.aclose()
    dispatcher.work.approvals.has_page = False
    await lead.chat_async(CONTINUE, echo="none")
    assert [record.task for record in lead.get_delegations()[2:]] == ["Calculate 6 * 7"]
