"""Text that a spreadsheet would run as a formula gets an apostrophe in a CSV file."""

import re

PLAIN_NUMBER = r"[+-]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"
FORMULA_STARTS = ("=", "@", "\t", "\r", "+", "-")


def is_formula(text: str) -> bool:
    return text.startswith(FORMULA_STARTS) and not re.fullmatch(PLAIN_NUMBER, text)


def unescaped(text: str) -> str:
    return text[1:] if text.startswith("'") and is_formula(text[1:]) else text


def is_escaped_sql(cell: str) -> str:
    """Where `unescaped` would take an apostrophe off, as a SQL condition."""
    return (
        rf"(starts_with({cell}, '''') AND regexp_matches({cell}, '^.[=@\t\r+-]')"
        f" AND NOT regexp_full_match({cell}, '.{PLAIN_NUMBER}'))"
    )
