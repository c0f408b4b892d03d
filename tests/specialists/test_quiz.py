import re

import pytest

from subagents import LeadAgent
from subagents.specialists import quiz
from subagents.specialists._router import keyword_chat

WAY_OUT = 'Answer with a number, or say "stop" to ask something else. Question 1 of 3'


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        ("{product}, because {a} x {b}", "Right."),
        ("{product} since {product} / {a} is {b}", "Right."),
        ("{b} times {a} is {product}", "Right."),
        ("{a}×{b}={product}", "Right."),
        ("{product}.0", "Right."),
        ("Is it {product}?", "Right."),
        ("{product}, done", "Right."),
        ("{product}.5", "No, it is"),
        ("-{product}", "No, it is"),
        ("1, because {a} x {b}", "No, it is"),
        ("What is 17 + 25?", WAY_OUT),
        ("200 / 4", WAY_OUT),
        ("1 or {product}", WAY_OUT),
        ("Stop, 1 is enough", "Stopped."),
    ],
)
def test_marking(answer, verdict):
    lead = LeadAgent(keyword_chat(), subagents=[quiz])
    asked = lead.chat("Quiz me.", echo="none").content
    a, b = map(int, re.search(r"(\d+) × (\d+)", asked).groups())
    reply = lead.chat(answer.format(a=a, b=b, product=a * b), echo="none").content
    assert reply.startswith(verdict)
