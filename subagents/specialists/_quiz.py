"""A quiz in mental arithmetic: an agent that is handed the conversation."""

import random
import re
from dataclasses import dataclass

from chatlas import Tool

from ..runtime._handle import current_agent
from ..runtime._subagent import Subagent
from ._route import Found, Route

QUESTIONS = 3

_ASKED = re.compile(r"\bquiz\b", re.IGNORECASE)
_LEAVING = re.compile(r"\b(?:stop|quit|enough|exit|back|done)\b", re.IGNORECASE)
_NUMBER = re.compile(r"-?\d{1,9}(?:[.,]\d+)?")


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
    if numbers := _NUMBER.findall(answer):
        right = numbers[-1] == str(product)
        mark = "Right." if right else f"No, it is {product}."
        game.sum, game.answered, game.right = None, game.answered + 1, game.right + right
        if game.answered < QUESTIONS:
            return f"{mark} {game.question()}"
    elif not _LEAVING.search(answer):
        return f'Answer with a number, or say "stop". {game.question()}'
    result = f"{mark} The score is {game.right} out of {game.answered}."
    current_agent().end(result)
    return result


quiz = Subagent(
    "quiz",
    "Quizzes the user on their times tables.",
    prompt="Call play with an empty answer to begin, and then with each message from the user. "
    "Tell them what it returns. Never give an answer away.",
    tools=[Tool.from_func(play, annotations={"title": "Quiz"})],
    handoff=True,
)

route = Route(
    agent=quiz,
    example="Quiz me.",
    find_tasks=lambda message: [Found(m.start(), "Run a quiz.") for m in _ASKED.finditer(message)],
    call=lambda message: (play, {"answer": message}),
)
