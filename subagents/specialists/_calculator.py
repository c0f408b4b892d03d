"""The calculator subagent."""

import re

from chatlas import ContentToolResult, Tool
from htmltools import tags

from ..runtime._errors import Refusal
from ..runtime._subagent import Subagent
from ._arithmetic import FUNCTIONS, SumError, evaluate
from ._perform import perform, shown
from ._route import Found, Route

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
_ASKED = re.compile(r"\b(?:calculate|compute|evaluate)\b:?\s+(.+)", re.IGNORECASE)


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


def _find_sums(message: str) -> list[Found]:
    sums = [(m.start(), m[0]) for m in _SUM.finditer(message) if not _NOT_A_SUM.fullmatch(m[0])]
    # What the user calls a sum goes to the calculator whatever it holds, to be told why not.
    if not sums and (asked := _ASKED.search(message)):
        sums = [(asked.start(), asked[1].rstrip("?. "))]
    return [Found(position, f"Calculate {text}") for position, text in sums]


route = Route(
    agent=calculator,
    example="What is 15% of 80?",
    find_tasks=_find_sums,
    call=lambda task: (calculate, {"expression": task.removeprefix("Calculate ")}),
)
