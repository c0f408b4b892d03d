"""A team that stays up, takes more inputs, and tells subscribers of each result."""

import asyncio
import inspect
from collections.abc import Callable
from typing import Self

from .._exceptions import log_unexpected
from ..agents import LeadAgent, dispatcher_of
from ..records import DelegationRecord
from ..runtime import Delegation, Job
from ._team import Team

MAX_UNDER_WAY = 64

Subscriber = Callable[[DelegationRecord], object]


class LiveTeam:
    """Each input is one run, with a fresh budget, and runs overlap.

    Leaving `async with` waits for all of them, or after an exception cancels them.

    Args:
        lead: The agent that delegates each run, and keeps its records.
        team: What runs.

    Example:
        >>> async with LiveTeam(lead, team) as live:
        ...     live.subscribe(lambda record: print(record.agent, record.outcome.answer))
        ...     live.send("The first input.")
    """

    def __init__(self, lead: LeadAgent, team: Team) -> None:
        if not isinstance(lead, LeadAgent) or not isinstance(team, Team):
            raise TypeError("LiveTeam takes a LeadAgent and a Team.")
        self._dispatcher = dispatcher_of(lead)
        self._team = team
        self._subscribers: list[Subscriber] = []
        self._waiting: set[Job] = set()  # ours, whose results have yet to come
        self._results: asyncio.Queue[DelegationRecord] = asyncio.Queue()
        self._idle = asyncio.Event()
        self._idle.set()
        self._teller: asyncio.Task[None] | None = None

    async def __aenter__(self) -> Self:
        self._dispatcher.listeners.append(self._on_change)
        self._teller = asyncio.create_task(self._tell())
        return self

    async def __aexit__(self, kind: object, *_: object) -> None:
        assert self._teller
        try:
            if kind is None:
                await self.wait()
        finally:
            for job in list(self._waiting):
                job.stop("cancelled")
            self._dispatcher.listeners.remove(self._on_change)
            self._teller.cancel()
            self._teller = None

    def subscribe(self, subscriber: Subscriber) -> None:
        """Be told of each part's record as that ends, and of the team's own when a run does.

        Args:
            subscriber: A function of one record, sync or async.

        Example:
            >>> live.subscribe(lambda record: print(record.agent))
        """
        self._subscribers.append(subscriber)

    def send(self, task: str) -> "asyncio.Future[DelegationRecord]":
        """Start a run. Await what this returns for the team's record.

        Args:
            task: The team's input.

        Example:
            >>> record = await live.send("The first input.")
        """
        if self._teller is None:
            raise RuntimeError("Use a LiveTeam inside `async with`.")
        runs = [job for job in self._waiting if job.parent and job.parent.id is None]
        if len(runs) >= MAX_UNDER_WAY:
            raise RuntimeError(f"{MAX_UNDER_WAY} inputs are under way. Await one first.")
        work = self._dispatcher.start_delegation(self._team, task)
        self._waiting.add(work)
        self._idle.clear()
        return asyncio.ensure_future(work.wait())

    async def wait(self) -> None:
        """Wait until all that was sent has ended, and the subscribers have been told."""
        while True:
            await self._idle.wait()
            await self._results.join()
            if self._idle.is_set():  # A subscriber may have sent more.
                return

    def _on_change(self, job: Job | None) -> None:
        if not isinstance(job, Delegation):
            return
        if not job.ended and job.parent in self._waiting:
            self._waiting.add(job)
        elif job.ended and job in self._waiting:
            self._waiting.remove(job)
            self._results.put_nowait(job.record())
            if not self._waiting:
                self._idle.set()

    async def _tell(self) -> None:
        while True:
            record = await self._results.get()
            for subscriber in list(self._subscribers):
                try:
                    returned = subscriber(record)
                    if inspect.isawaitable(returned):
                        await returned
                except Exception as error:
                    log_unexpected("A team's subscriber raised.", error)
            self._results.task_done()
