"""An agent whose answer is a checked JSON object: a manager, a judge or a critic."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic

from chatlas import AssistantTurn, Turn, UserTurn

from .._errors import LimitReached, Refusal
from .._threads import in_thread
from ..agents import Setup, Shape, extract
from ..models import Transient, streams_structured_output
from ..records import DelegationRecord
from ..runtime import Agent, Delegation, Exchange
from ..tools import json_text

MAX_ATTEMPTS = 3
RETRY_SECONDS = 0.5  # doubled each time


@dataclass
class Structured(Agent, Generic[Shape]):
    """It serves one delegation, and then holds its `value`."""

    name: str
    prompt: str
    shape: type[Shape]
    check: Callable[[Shape], None] | None = None  # raises a ValueError for the model
    subagents: Sequence[Agent] = ()
    value: Shape | None = None
    description = ""

    def result(self, record: DelegationRecord) -> Shape:
        if self.value is None or record.outcome.status != "completed":
            raise failure_of(record)
        return self.value

    async def _run(self, delegation: Delegation) -> str:
        schema = json_text(self.shape.model_json_schema())
        prompt = f"{self.prompt}\n\nEnd with one JSON object of this schema:\n{schema}"
        setup = Setup(name=self.name, prompt=prompt, tools=(), agents=self.subagents)
        # Some providers cannot do both tools and structured output.
        native = streams_structured_output(delegation.model.provider) and not self.subagents
        turns: list[Turn] = [UserTurn([delegation.task, *delegation.attachments])]
        attempt = 0
        while True:
            exchange = Exchange(delegation, turns, data_model=self.shape if native else None)
            try:
                await setup.run(delegation, exchange, delegation.attachments)
            except (LimitReached, Transient):
                raise
            except Exception as error:
                status = getattr(error, "status_code", None) or getattr(error, "code", None)
                if not native or status not in (None, 400, 404, 422):
                    raise
                native = False  # The server refused the format, or did not keep to it.
                if not exchange.said.strip():
                    continue
            try:
                self.value = await in_thread(partial(self._checked, exchange.said))
                return self.value.model_dump_json()
            except ValueError as fault:
                attempt = attempt + 1
                if attempt == MAX_ATTEMPTS:
                    raise Refusal(f"No usable answer came in {attempt} tries. {fault}") from None
                again = f"That cannot be used. {fault} Send the whole object again, corrected."
            work = [] if native else exchange.turns[:-1]  # Its tool calls need not be made again.
            turns = [
                *turns,
                *work,
                AssistantTurn(exchange.said.strip() or "(nothing)"),
                UserTurn(again),
            ]
            delegation.note_message(again)
            await asyncio.sleep(RETRY_SECONDS * 2 ** (attempt - 1))

    def _value_in(self, text: str) -> Shape:
        return extract(text, self.shape)

    def _checked(self, text: str) -> Shape:
        value = self._value_in(text)
        if self.check:
            self.check(value)
        return value


def failure_of(*records: DelegationRecord, more: str = "") -> Refusal:
    """What a team ends with when these did not complete."""
    causes = (
        f"{r.agent} ended as {r.outcome.status}{f': {r.outcome.error}' if r.outcome.error else '.'}"
        for r in records
    )
    limited = all(record.outcome.status == "limit_reached" for record in records)
    return (LimitReached if limited else Refusal)(" ".join(filter(None, [*causes, more])))
