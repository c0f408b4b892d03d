"""The ways that people write numbers, dates and truth values, and the SQL that reads each.

The patterns are read by both Python and DuckDB, so they keep to what the two share.
"""

import re
from typing import NamedTuple

from ._database import literal

MISSING = (
    *("na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "nil", "\\n"),
    *("-", "--", "–", "—", ".", "..", "?", "$-", "$ -"),
    *("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
)


class Spelling(NamedTuple):
    type: str  # a SQL type, or NUMBER, whose type depends on the digits
    pattern: str
    template: str = "{}"  # SQL that turns a cell into what can be cast to the type
    style: str = ""  # what it assumes, where another spelling assumes otherwise

    def sql(self, cell: str) -> str:
        return self.template.replace("{}", cell)

    def fits(self, text: str) -> bool:
        return re.fullmatch(self.pattern, text, re.ASCII) is not None


POINT = "a decimal point"
COMMA = "a decimal comma"
DAY_FIRST = "the day first"
MONTH_FIRST = "the month first"

SPACES = " \u00a0\u202f\u2009"
CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥￥₹₩₽₺₪]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|SEK|NOK|DKK|kr|zł)"
UNIT = f"{CURRENCY}|%"
# Such a value would lose something as a number: leading zeros, a phone's plus, or digits.
CODE = r"0[0-9]+|\+[0-9 ]{7,}|-?[0-9]{19,}"


def _dressed_number(decimal_mark: str, group_mark: str, style: str) -> Spelling:
    """With thousands separators, a currency, a percent sign, or brackets for a minus."""
    space = f"[{SPACES}]*"
    grouped = f"[1-9][0-9]{{0,2}}(?:[{group_mark}'’{SPACES}][0-9]{{3}})+"
    lakhs = f"[1-9][0-9]?(?:[{group_mark}][0-9]{{2}})+[{group_mark}][0-9]{{3}}"
    whole = f"(?:{grouped}|{lakhs}|[0-9]+)" if style == POINT else f"(?:{grouped}|[0-9]+)"
    digits = f"(?:{whole}(?:[{decimal_mark}][0-9]+)?|[{decimal_mark}][0-9]+)"
    before = f"(?:{CURRENCY}{space})?"
    after = f"(?:{space}(?:{UNIT}))?"
    pattern = (
        f"[-+−]?{before}{digits}{after}|{before}[-−]{space}{digits}|{digits}-"
        rf"|{before}\({before}{digits}{after}\){after}"
    )
    unsigned = f"regexp_replace({{}}, '[^0-9{decimal_mark}]', '', 'g')"
    if style == COMMA:
        unsigned = f"replace({unsigned}, ',', '.')"
    sign = "if(regexp_matches({}, '[-−(]'), '-', '')"
    return Spelling("NUMBER", pattern, f"{sign} || {unsigned}", style)


def _plain_number(decimal_mark: str, template: str, style: str) -> Spelling:
    digits = f"(?:[0-9]+(?:[{decimal_mark}][0-9]*)?|[{decimal_mark}][0-9]+)"
    # 12E3 is more often a part's code than twelve thousand.
    exponent = f"{digits}(?:e|[eE][-+])[0-9]+|[0-9][{decimal_mark}][0-9]+E[0-9]+"
    return Spelling("NUMBER", f"[-+]?(?:{digits}|{exponent}|[iI]nf)", template, style)


PLAIN_NUMBER = _plain_number(".", "{}", POINT)
NUMBERS = (
    PLAIN_NUMBER,
    _dressed_number(".", ",", POINT),
    _plain_number(",", "replace({}, ',', '.')", COMMA),
    _dressed_number(",", ".", COMMA),
)

CLOCK = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?"
CLOCK_FORMATS = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p")
ISO_DAY = "[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}"
MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]{0,6}"


def _dates(pattern: str, formats: list[str], style: str = "") -> list[Spelling]:
    """Without and with a time of day. The formats have a space where a date has any mark."""
    spaced = r"regexp_replace({}, '[-/, ]+|\.\s*', ' ', 'g')"
    clocks = [clock.replace(".", " ") for clock in CLOCK_FORMATS]
    timed = [f"{day} {clock}" for day in formats for clock in clocks]

    def parsed(formats: list[str]) -> str:
        return f"try_strptime({spaced}, [{', '.join(map(literal, formats))}])"

    timed_pattern = f"(?:{pattern})(?:,? {CLOCK}(?: [AaPp][Mm])?)?"
    return [
        Spelling("DATE", pattern, parsed(formats), style),
        Spelling("TIMESTAMP", timed_pattern, parsed(timed + formats), style),
    ]


def _with_years(*starts: str) -> list[str]:
    # %y is tried first, since %Y would take 24 for the year 24.
    return [f"{start} {year}" for start in starts for year in ("%y", "%Y")]


YEAR = "(?:[0-9]{4}|[0-9]{2})"
NUMERIC_DATE = (
    rf"[0-9]{{1,2}}[-/][0-9]{{1,2}}[-/]{YEAR}"
    r"|[0-9]{1,2}\. ?[0-9]{1,2}\. ?[0-9]{4}|[0-9]{2}\.[0-9]{2}\.[0-9]{2}"
)
WORDED_DATE = rf"[0-9]{{1,2}}[- ]{MONTH}[- ]{YEAR}|{MONTH}\.? [0-9]{{1,2}},? [0-9]{{4}}"
ISO_DATES = (
    Spelling("DATE", ISO_DAY),
    Spelling("TIMESTAMP", f"{ISO_DAY}(?:[T ]{CLOCK})?"),
)
DATES = (
    *ISO_DATES,
    Spelling("TIMESTAMPTZ", f"{ISO_DAY}[T ]{CLOCK}(?:Z| UTC|[-+][0-9]{{2}}(?::?[0-9]{{2}})?)"),
    *_dates("[0-9]{4}[/.][0-9]{1,2}[/.][0-9]{1,2}", ["%Y %m %d"]),
    *_dates(NUMERIC_DATE, _with_years("%d %m"), DAY_FIRST),
    *_dates(NUMERIC_DATE, _with_years("%m %d"), MONTH_FIRST),
    *_dates(WORDED_DATE, _with_years("%d %b", "%d %B", "%b %d", "%B %d")),
)
TIME = Spelling("TIME", r"[0-9]{1,2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?")
BOOLEAN = Spelling("BOOLEAN", "(?i:true|false)")

SPELLINGS = (*NUMBERS, *DATES, TIME, BOOLEAN)
# Reading these changes nothing that a note need tell.
STANDARD = (PLAIN_NUMBER, *ISO_DATES, TIME, BOOLEAN)


def kind_of(cell: str) -> str:
    """empty, year, number, date or text: enough to tell a header from the rows below it."""
    text = cell.strip()
    if not text or text.lower() in MISSING:
        return "empty"
    if re.fullmatch("(19|20)[0-9]{2}", text):
        return "year"
    if any(spelling.fits(text) for spelling in NUMBERS):
        return "number"
    if any(spelling.fits(text) for spelling in (*DATES, TIME)):
        return "date"
    return "text"
