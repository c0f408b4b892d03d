"""Dates and times of day, as people type them."""

import re
from datetime import date, time, timedelta

from .._errors import Refusal

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
_DAY = r"\d{1,2}(?:st|nd|rd|th)?\b"
_NEAR = {"today": 0, "tomorrow": 1, "yesterday": -1}

DATE = (
    rf"(?:\d{{4}}-\d\d?-\d\d?|\d\d?[/.]\d\d?[/.]\d{{2,4}}|{'|'.join(_NEAR)}"
    rf"|(?:{_DAY}\s+(?:of\s+)?{_MONTH}|{_MONTH}\.?\s+{_DAY})(?:,?\s+\d{{4}})?"
    r"|(?:in\s+)?\d{1,5}\s+(?:day|week)s?(?:\s+(?:ago|from\s+(?:now|today)))?)"
)
TIME = r"(?:\d\d?(?:[:.]\d\d)?\s*[ap]\.?m\b\.?|\d\d?:\d\d|noon|midnight)"


def date_of(text: str, today: date) -> date:
    """With no year, it is the next such day."""
    text = " ".join(text.lower().split()) or "today"
    numbers = [int(number) for number in re.findall(r"\d+", text[:100])]
    if not re.fullmatch(DATE, text):
        raise Refusal("Give a date such as 2027-03-05, 5 March, tomorrow or in 3 weeks.")
    if re.match(r"\d+[/.]", text):
        raise Refusal(f"{text} can be read in two ways. Name the month, or write 2027-03-05.")
    try:
        if text in _NEAR:
            return today + timedelta(_NEAR[text])
        if re.search("day|week", text):
            return today + timedelta(
                numbers[0] * (7 if "week" in text else 1) * (-1 if "ago" in text else 1)
            )
        if "-" in text:
            return date(*numbers)
        month = next(n for n, name in enumerate(_MONTHS, 1) if name in text)
        if len(numbers) == 2:
            return date(numbers[1], month, numbers[0])
        days = (_if_real(today.year + ahead, month, numbers[0]) for ahead in range(9))
        return min(day for day in days if day and day >= today)
    except (ValueError, OverflowError):
        raise Refusal(f"There is no such date as {text}.") from None


def lacks_a_year(text: str) -> bool:
    return bool(re.search(_MONTH, text, re.IGNORECASE)) and not re.search(r"\d{4}", text)


def time_of(text: str) -> time:
    text = text.lower().strip()
    if re.fullmatch(TIME, text):
        if text in ("noon", "midnight"):
            return time(12 * (text == "noon"))
        hour, minute, *_ = [*map(int, re.findall(r"\d+", text)), 0]
        half = re.search("[ap]", text)
        if minute < 60 and (1 <= hour <= 12 if half else hour < 24):
            return time(hour % 12 + 12 * (half[0] == "p") if half else hour, minute)
    raise Refusal("Give a time such as 15:30, 3:30 pm or noon.")


def _if_real(year: int, month: int, day: int) -> date | None:
    try:
        return date(year, month, day)
    except ValueError:
        return None
