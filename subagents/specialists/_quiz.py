"""A quiz in mental arithmetic: an agent that is handed the conversation."""

import random
import re
from dataclasses import dataclass
from decimal import Decimal

from chatlas import Tool

from ..agents import Subagent, current_agent
from ._route import Found, Route

QUESTIONS = 3

_ASKED = re.compile(r"\bquiz\b", re.IGNORECASE)
_LEAVING = re.compile(r"\b(?:stop|quit|enough|exit|back|done)\b", re.IGNORECASE)
_NUMBER = re.compile(r"(?:(?<!\w)-)?\d+(?:[.,]\d+)?")
_REASON = re.compile(r"\b(?:because|since|as)\b|[(;]", re.IGNORECASE)
_ANOTHER_QUESTION = re.compile(
    r"\b(?:what|how|who|when|where|calculate|weather|search|check|show|e?mail)"
    r"|\d\s*[-+*/^×÷x%:]\s*\d|\d\s*[ap]m\b",
    re.IGNORECASE,
)


@dataclass
class _Game:
    sum: tuple[int, int] | None = None  # the one being asked
    answered: int = 0
    right: int = 0

    def question(self) -> str:
        self.sum = self.sum or (random.randint(3, 12), random.randint(3, 12))
        return (
            f"Question {self.answered + 1} of {QUESTIONS}: what is {self.sum[0]} × {self.sum[1]}?"
        )


async def play(answer: str) -> str:
    """Mark the user's answer, given in their own words, and get the next question."""
    game: _Game = current_agent().data.setdefault("game", _Game())
    if game.sum is None:
        return game.question()
    product, mark = game.sum[0] * game.sum[1], "Stopped."
    given = _number_in(answer, *game.sum)
    if given == product or (given is not None and not _LEAVING.search(answer)):
        right = given == product
        mark = "Right." if right else f"No, it is {product}."
        game.sum, game.answered, game.right = None, game.answered + 1, game.right + right
        if game.answered < QUESTIONS:
            return f"{mark} {game.question()}"
    elif not _LEAVING.search(answer):
        return f'Answer with a number, or say "stop" to ask something else. {game.question()}'
    result = f"{mark} The score is {game.right} out of {game.answered}."
    current_agent().end(result)
    return result


def _number_in(answer: str, a: int, b: int) -> Decimal | None:
    """The one number that is offered, apart from the question itself and any reason."""
    times = r"\s*(?:[x×*·]|times)\s*"
    offer = re.sub(rf"(?i)(?<![\d.])(?:{a}{times}{b}|{b}{times}{a})(?!\d)", "", answer)
    offer = next((part for part in _REASON.split(offer) if _NUMBER.search(part)), "")
    if _ANOTHER_QUESTION.search(offer):
        return None
    numbers = {Decimal(number.replace(",", ".")) for number in _NUMBER.findall(offer)}
    return numbers.pop() if len(numbers) == 1 else None


quiz = Subagent(
    "quiz",
    "Quizzes the user on their times tables.",
    prompt="Call play with an empty answer to begin, and then with each message from the user. "
    "Tell them what it returns. Never give an answer away.",
    tools=[Tool.from_func(play, annotations={"title": "Quiz"})],
    handoff=True,
)
"""Takes over the conversation for a quiz on times tables."""

route = Route(
    agent=quiz,
    example="Quiz me.",
    find_tasks=lambda message: [Found(*m.span(), "Run a quiz.") for m in _ASKED.finditer(message)],
    call=lambda message: (play, {"answer": message}),
    extras=r"me|start|play|do|let['’]?s|i want|maths?|(?:on )?(?:my )?times tables?",
)
