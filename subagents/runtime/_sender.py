"""Sends an agent's turns to its model, counts what that uses, and passes on what is written."""

import asyncio
import time
from collections.abc import Callable, Sequence

from chatlas import Tool, Turn
from chatlas.types import Content
from pydantic import BaseModel

from .._errors import Refusal
from ..models import AnyTurn, Chunk, Model, Transient, WasReasoning
from ..tools import AnyTool
from ._job import Job
from ._large import PAGE_CHARS, has_references, reader_for
from ._omissions import size_of
from ._recovery import Recovery


class Sender:
    def __init__(
        self, job: Job, model: Model | None, data_model: type[BaseModel] | None, *, streamed: bool
    ) -> None:
        self._job = job
        self._model = model
        self._data_model = data_model
        self._streamed = streamed
        self._awaiting_acceptance: tuple[str, list[Content]] | None = None
        self.labelled: Callable[[Sequence[Turn]], list[Turn]] = list
        self.offered: list[AnyTool] = []
        self.text: list[str] = []  # of the turn under way
        self.remarks: list[Content] = []  # for the note that closes a reply which has failed
        self._heard_at: float | None = None  # while a request is under way

    @property
    def silent_seconds(self) -> float:
        return 0 if self._heard_at is None else time.monotonic() - self._heard_at

    async def send(
        self,
        prompt: str | None,
        own: Sequence[Turn],
        tools: Sequence[AnyTool],
        paused: Sequence[Turn],
    ) -> AnyTurn:
        """Sent again, with less in it, for as long as that may overcome a refusal."""
        model = self._model or self._job.model
        as_held = self.labelled([*own, *paused])
        turns = await self._job.tree.files.for_model(as_held)
        recovery = Recovery(turns, model, keeps_task=self._job.id is not None)
        self._job.count(requests=1)
        while True:
            self.offered = [*self._reader(as_held, tools, recovery), *tools]
            remarks = recovery.remarks(len(own))
            self._awaiting_acceptance = recovery.notice, remarks
            try:
                turn = await self._request(model, prompt, recovery.shown(turns))
            except Exception as error:
                try:
                    can_go_on = not "".join(self.text).strip() and recovery.give_way(error, turns)
                except Refusal:
                    self.remarks = recovery.remarks(len(own))
                    raise
                if not can_go_on:
                    raise
            else:
                self._note_acceptance()
                self.remarks = []
                return turn.model_copy(update={"contents": [*remarks, *turn.contents]})

    def _reader(
        self, turns: list[Turn], tools: Sequence[AnyTool], recovery: Recovery
    ) -> list[Tool]:
        """From the start, where results may be large, since a change of tools spoils a cache."""
        expects_some = self._job.tree.results is not None or recovery.omissions.shortens
        has_functions = any(isinstance(tool, Tool) for tool in tools)
        if not (expects_some and has_functions) and not has_references(turns):
            return []
        fitting = (size for _, size in recovery.omissions.cut_results)
        return [reader_for(turns, min([PAGE_CHARS, *fitting]))]

    async def _request(self, model: Model, prompt: str | None, turns: Sequence[Turn]) -> AnyTurn:
        job = self._job

        def count_by_size() -> None:
            sent = len(prompt or "") + sum(map(size_of, turns))
            job.count_unreported(model, sent, sum(map(len, self.text)))

        self._heard_at = time.monotonic()
        try:
            turn = await model.request(
                prompt,
                turns,
                self.offered,
                self._emit,
                prices=job.tree.prices,
                conversation_id=job.tree.conversation_id,
                data_model=self._data_model,
            )
        except asyncio.CancelledError:
            count_by_size()
            raise
        except Transient as fault:
            if fault.spent:
                job.count_turn(model, fault.spent)
            elif self.text:
                count_by_size()
            raise
        finally:
            self._heard_at = None
        job.count_turn(model, turn)
        if turn.tokens is None:
            count_by_size()
        return turn

    def _emit(self, chunk: Chunk | WasReasoning) -> None:
        self._heard_at = time.monotonic()
        self._note_acceptance()
        if isinstance(chunk, WasReasoning):
            self.text = []
            if self._streamed:
                self._job.was_reasoning(chunk.text)
            return
        if isinstance(chunk, str):
            self.text.append(chunk)
        if self._streamed:
            self._job.emit(chunk)

    def _note_acceptance(self) -> None:
        """What was left out is saved only once people have been told of it."""
        if self._awaiting_acceptance is None:
            return
        notice, self.remarks = self._awaiting_acceptance
        self._awaiting_acceptance = None
        if notice and not (self._data_model and self._job.id is None):  # That stream is JSON.
            self._job.notify(notice)
