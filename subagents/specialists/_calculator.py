"""The calculator subagent."""

import re

from chatlas import ContentToolResult, Tool
from htmltools import tags

from .._errors import Refusal
from ..agents import Subagent
from ._arithmetic import FUNCTIONS, SumError, evaluate
from ._perform import perform, shown
from ._route import Found, Invocation, Route

_NUMBER = r"(?:\d+(?:[.,]\d+)*(?:e[-+]?\d+)?|\.\d+|\b(?:pi|e)\b)"
_BEFORE = rf"(?:[-−(\[√]\s*|\b(?:{'|'.join(FUNCTIONS)})\s*\(\s*)"
_AFTER = r"(?:\s*[)\]²³]| squared| cubed)"
_TERM = rf"{_BEFORE}{{0,20}}{_NUMBER}{_AFTER}*"
_OPERATOR = (
    r"(?:\*\*|//|(?:%|percent)\s*of|[-+*/^%×÷−–·x]"
    r"|plus|minus|times|mod|multiplied by|divided by|to the power of"
    # Numbers side by side are taken too, to be refused: a part of them would give a wrong answer.
    r"|(?<=\s)(?=\d)|(?=\())"
)
_PERCENT = r"(?:%| percent)?"
_SUM = re.compile(
    rf"(?<![\w.:]){_TERM}(?:{_PERCENT}\s*{_OPERATOR}\s*{_TERM})*{_PERCENT}(?![\w:])",
    flags=re.IGNORECASE,
)
_NOT_A_SUM = re.compile(
    rf"[-−(\[\s]*{_NUMBER}[\d\s.,()\[\]]*{_PERCENT}|\d{{4}}-\d\d-\d\d", re.IGNORECASE
)
_GOES_BACK = re.compile(
    r"(?:\S*[\d½¼¾⅓]\S*(?:\s+(?:hundred|thousand|[mb]illion))?\s*[-+*/^×÷−]\s*"
    r"|\b(?:(?:square|cube)\s+root|half|third|quarter|factorial)\s+of\s+|\b(?:twice|double)\s+)$",
    re.IGNORECASE,
)
_GOES_ON = re.compile(
    r"\s+(?:hundred|thousand|[mb]illion|trillion|dozen|factorial)\b|!(?=\?)"
    r"|!?\s*[-+*/^×÷−]\s*\S*[\d½¼¾⅓]\S*",
    re.IGNORECASE,
)
_ASKED = re.compile(r"\b(?:calculate|compute|evaluate)\b:?\s+([^?\n]+)", re.IGNORECASE)


async def calculate(expression: str) -> ContentToolResult:
    """Work out a sum exactly, such as `42 * 17 + 8`, `2^10`, `15% of 80` or `sqrt(2)`."""
    try:
        answer: str = await perform("calculator", evaluate, expression)
    except SumError as error:
        raise Refusal(str(error)) from None
    card = tags.div(tags.div(f"{expression} ="), tags.div(answer, class_="fs-3 text-break"))
    return shown(f"{expression} = {answer}", expression, answer, card)


calculator = Subagent(
    "calculator",
    "Works out arithmetic exactly.",
    prompt="Use the calculate tool for every sum, however small. Give the sum and its result.",
    tools=[Tool.from_func(calculate, annotations={"title": "Calculator"})],
)
"""Works out arithmetic exactly."""


def _with_its_neighbours(message: str, found: re.Match[str]) -> tuple[int, str]:
    """In "5k * 2 + 1", to answer only "2 + 1" would be wrong. The whole is refused instead."""
    before = _GOES_BACK.search(message[max(0, found.start() - 60) : found.start()])
    after = _GOES_ON.match(message, found.end())
    start = found.start() - len(before[0] if before else "")
    return start, message[start : after.end() if after else found.end()]


def _call(task: str) -> Invocation:
    plain = re.sub(r"(?i)^(?:calculate|compute|evaluate|what is|what's)\s+", "", task)
    return calculate, {"expression": plain.rstrip("?= ")}


def _find_sums(message: str) -> list[Found]:
    sums = [
        _with_its_neighbours(message, found)
        for found in _SUM.finditer(message)
        if not _NOT_A_SUM.fullmatch(found[0])
    ]
    # What the user calls a sum goes to the calculator whatever it holds, to be told why not.
    if not sums and (asked := _ASKED.search(message)):
        sums = [(asked.start(1), asked[1].rstrip("?. "))]
    return [Found(start, start + len(text), f"Calculate {text}") for start, text in sums]


route = Route(
    agent=calculator,
    example="What is 15% of 80?",
    find_tasks=_find_sums,
    call=_call,
    extras=r"calculate|compute|evaluate|solve|work out|much|does|equals?|answer to",
)
