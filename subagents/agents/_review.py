"""Sends an agent's answer back to be mended: until it fits a model, and until it is accepted."""

import asyncio
import inspect
import re
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import orjson
from pydantic import BaseModel, JsonValue, RootModel

from .._errors import LimitReached, Refusal
from .._threads import in_thread
from ..records import Outcome, counted, well_formed
from ..runtime import Agent, Call, Delegation, current_call, is_agent
from ..tools import json_text
from ._extract import extract
from ._from_code import delegate_from_code
from ._local import tool_request

TYPED_TRIES = 3
MAX_ROUNDS = 20

Until = Agent | Callable[[str], Any]

_TO_CRITIC = """\
Judge whether this answer does its task well. If it does, reply with only the word ACCEPTED. \
If not, say what has to be mended.

## Task

{task}

## Answer

{answer}"""
# A critic that is plain code returns True.
_ACCEPTED = re.compile(r"\W*(accepted|true)\W*", re.IGNORECASE)


class _Check(NamedTuple):
    fault_in: Callable[[str], Awaitable[str | None]]
    tries: int
    complaint: str  # to the model, with the {fault}
    give_up: Callable[[str], Exception]


class AnswerReview:
    """The `Review` of one delegation. `answer` and `data` are the latest that were well formed."""

    def __init__(
        self,
        delegation: Delegation,
        shape: type[BaseModel] | None,
        until: Until | None,
        rounds: int,
    ) -> None:
        self.instruction = ""
        self.answer = ""
        self.data: JsonValue = None
        self._delegation = delegation
        self._checks: Sequence[_Check] = [
            *([self._fitting(shape)] if shape else []),
            *([self._accepted_by(until, rounds)] if until is not None else []),
        ]
        self._refused = [0] * len(self._checks)

    async def complaint_about(self, answer: str) -> str | None:
        self.answer = answer
        for number, check in enumerate(self._checks):
            fault = await check.fault_in(self.answer)
            if fault:
                self._refused[number] += 1
                if self._refused[number] == check.tries:
                    raise check.give_up(fault)
                return check.complaint.format(fault=fault)
        return None

    def _fitting(self, shape: type[BaseModel]) -> _Check:
        schema = json_text(shape.model_json_schema())
        self.instruction = f"Your final answer must be one JSON object of this schema:\n{schema}"

        async def fault_in(answer: str) -> str | None:
            try:
                self.answer, self.data = await in_thread(partial(_read, answer, shape))
            except ValueError as fault:
                return str(fault)
            return None

        def give_up(fault: str) -> Exception:
            return Refusal(f"No valid {shape.__name__} came in {TYPED_TRIES} tries. {fault}")

        complaint = "That cannot be used. {fault} Send the whole object again, corrected."
        return _Check(fault_in, TYPED_TRIES, complaint, give_up)

    def _accepted_by(self, until: Until, rounds: int) -> _Check:
        async def fault_in(answer: str) -> str | None:
            self._delegation.so_far = lambda: answer
            if is_agent(until):
                return await _critics_fault(until, self._delegation, answer)
            assert callable(until)
            return await asyncio.create_task(_functions_fault(until, self._delegation, answer))

        def give_up(fault: str) -> Exception:
            return LimitReached(f"No answer was accepted in {counted(rounds, 'round')}. {fault}")

        complaint = "That is not accepted yet. {fault}\n\nSend your whole answer again, mended."
        return _Check(fault_in, rounds, complaint, give_up)


def _read(answer: str, shape: type[BaseModel]) -> tuple[str, JsonValue]:
    value = extract(well_formed(answer), shape)
    try:
        text = value.model_dump_json(by_alias=True)
        outcome = Outcome(status="completed", data=value.model_dump(mode="json", by_alias=True))
        Outcome.model_validate_json(orjson.dumps(outcome.model_dump()))
    except (TypeError, ValueError):
        raise ValueError("It is too deep, or has a number that JSON cannot keep.") from None
    return text, outcome.data


async def _critics_fault(critic: Agent, writer: Delegation, answer: str) -> str | None:
    task = _TO_CRITIC.format(task=writer.task, answer=answer)
    outcome = (await delegate_from_code(writer, critic, task)).outcome
    verdict = (outcome.answer or "").strip()
    if outcome.status != "completed" or not verdict:
        raise Refusal(f"{critic.name} gave no verdict on the answer. {outcome.error or ''}".strip())
    return None if _ACCEPTED.fullmatch(verdict) else verdict


async def _functions_fault(
    check: Callable[[str], Any], writer: Delegation, answer: str
) -> str | None:
    """In a task of its own, where it is as a tool of the writer's is."""
    current_call.set(Call(writer, tool_request("until", {})))
    verdict = await in_thread(lambda: check(answer))
    if inspect.isawaitable(verdict):
        verdict = await verdict
    if verdict is True:
        return None
    if isinstance(verdict, str) and verdict.strip():
        return well_formed(verdict)
    if verdict is False:
        return "No reason was given."
    raise Refusal("until must return True, or text that says what to mend.")


def check_output(output: object) -> None:
    is_model = isinstance(output, type) and issubclass(output, BaseModel)
    if output is not None and (not is_model or issubclass(output, RootModel)):  # type: ignore[arg-type]
        raise TypeError(f"output must be a pydantic model with fields, not {output!r}.")


def check_until(until: object, rounds: object) -> None:
    if not (until is None or is_agent(until) or callable(until)):
        raise TypeError(f"until must be an agent, or a function of the answer, not {until!r}.")
    if type(rounds) is not int or not 0 < rounds <= MAX_ROUNDS:
        raise ValueError(f"max_rounds must be from 1 to {MAX_ROUNDS}, not {rounds!r}.")
