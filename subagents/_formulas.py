"""Text that a spreadsheet would run as a formula. In a CSV file of ours it gets an apostrophe."""

import re

PLAIN_NUMBER = r"[+-]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"
FORMULA_STARTS = ("=", "@", "\t", "\r", "+", "-")


def is_formula(text: str) -> bool:
    return text.startswith(FORMULA_STARTS) and not re.fullmatch(PLAIN_NUMBER, text)
