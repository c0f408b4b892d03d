"""Takes off the apostrophe that keeps a CSV file's text from being run as a formula."""

from ..._formulas import PLAIN_NUMBER, is_formula


def unescaped(text: str) -> str:
    return text[1:] if text.startswith("'") and is_formula(text[1:]) else text


def is_escaped_sql(cell: str) -> str:
    """Where `unescaped` would take an apostrophe off, as a SQL condition."""
    return (
        rf"(starts_with({cell}, '''') AND regexp_matches({cell}, '^.[=@\t\r+-]')"
        f" AND NOT regexp_full_match({cell}, '.{PLAIN_NUMBER}'))"
    )
