from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest

from subagents import run_agent
from subagents.specialists import clock
from subagents.specialists._clock import convert_time
from subagents.specialists._dates import date_of


def test_it_tells_the_real_time():
    before = datetime.now(ZoneInfo("Asia/Tokyo"))
    told = run_agent(clock, "Tokyo").outcome.answer
    assert any(f"{t:%H:%M} on {t:%A}" in told for t in (before, datetime.now(before.tzinfo)))


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("What day is 5 March 2027?", "Friday, 5 March 2027"),
        ("what day of the week was July 4th, 1776", "Thursday, 4 July 1776"),
        ("How many days between 2028-02-01 and March 1 2028?", "is 29 days after Tuesday, 1 Feb"),
        ("What's the date tomorrow?", "1 day after today"),
        ("What was the date 2 weeks ago?", "14 days before today"),
        ("What time is 3pm in Tokyo in Kathmandu?", "is 11:45 on"),
        ("Convert 12:30 am UTC+5:30 to utc", "is 19:00 on"),
        ("What day is 03/04/2027?", "can be read in two ways"),
        ("What day is 2027-02-30?", "no such date"),
        ("25:00 Tokyo to Lima", "Give a time such as"),
    ],
)
def test_dates_and_zones_as_people_type_them(question, said):
    outcome = run_agent(clock, question).outcome
    assert said in (outcome.answer or outcome.error)


def test_a_day_with_no_year_is_the_next_one():
    today = date(2026, 12, 25)
    found = [date_of(text, today) for text in ("Dec 25", "1st of Jan", "29 February")]
    assert found == [today, date(2027, 1, 1), date(2028, 2, 29)]


async def test_a_time_that_the_clocks_skip_is_refused():
    with pytest.raises(Exception, match="skipped or repeated"):
        await convert_time("2:30 am", "New York", "UTC", "2027-03-14")
