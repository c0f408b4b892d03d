import contextlib

import pytest
from hypothesis import given, settings, strategies as st

from subagents.specialists._arithmetic import SumError, evaluate

SUMS = {
    "42 * 17 + 8": "722",
    "156 × 23": "3588",
    "100 ÷ 5": "20",
    "2 ** 10": "1024",
    "2^10": "1024",
    "15% of 80": "12",
    "1,234.5 + 1": "1235.5",
    "0.1 + 0.2": "0.3",
    "1/3": "0.333333333333333",
    "-(2 + 3) * 4": "-20",
    "sqrt(16) + 1": "5",
    "10 % 3": "1",
    "3 x 4": "12",
    "7 times 6 minus 2": "40",
    "007 + 1.05": "8.05",
    "2^64": "18446744073709551616",
    "1.0001^100000": "22015.456048528",
    "80 + 15% of 80": "92",
    "100 / 10% of 50": "20",
    "2^50% of 8": "16",
    "10 percent of (20 + 30)": "5",
    "10 mod (1 + 2)": "1",
    "ceil(exp(50))": "5.18470552858707e+21",
    "e^0 + 1": "2",
    "√16 + 9": "13",
    "5 – 3 * 2": "-1",
    "[2+3]*4": "20",
    "2 + 3²": "11",
}


@pytest.mark.parametrize(("expression", "answer"), SUMS.items())
def test_sums_as_people_type_them(expression, answer):
    assert evaluate(expression) == answer


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("9**9**9**9", "more than 1,000 digits"),
        ("1e999999999", "more than 1,000 digits"),
        ("10^900 * 10^900", "more than 1,000 digits"),
        ("1.5^99999", "too large"),
        ("1/0", "divides by zero"),
        ('__import__("os")', "only numbers"),
        ("(1).real", "only numbers"),
        ("1,5 + 1", "only numbers"),
        ("True + 1", "only numbers"),
        ("sqrt(-1)", "real numbers"),
        ("(-8)^0.5", "real numbers"),
        ("80 + 15%", "what the percentage is of"),
        ("80 + 15 percent", "what the percentage is of"),
        ("80 + 1,000%", "what the percentage is of"),
        ("10% of 2^3", "not a sum"),
        ("2 +", "not a sum"),
        ("1+" * 300 + "1", "at most 500"),
    ],
)
def test_what_is_refused_says_why(expression, cause):
    with pytest.raises(SumError, match=cause):
        evaluate(expression)


@settings(max_examples=500)
@given(st.lists(st.sampled_from([*"0129.+-*/%^()e, \x00", "999", "sqrt(", "exp(", "pi", "**"])))
def test_anything_gives_a_bounded_number_or_a_refusal(pieces):
    with contextlib.suppress(SumError):
        assert len(evaluate("".join(pieces))) <= 1_002
