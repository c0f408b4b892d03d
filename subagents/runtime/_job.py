"""A node in the tree of work: a reply of the lead, or a delegation."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from chatlas import ContentToolRequest, ContentToolResult

from ..records import DelegationRecord, Reference, Usage
from ..records._models import Settled, Unsettled
from ._errors import LimitReached
from ._limits import Budget
from ._model import AnyTurn, Chunk, Model


class ResultStore(Protocol):
    """Where one user's large results go."""

    async def keep(
        self, conversation_id: str, holder: DelegationRecord
    ) -> tuple[str, Reference] | None:
        """Store the text beside the one reference in `holder`, as far as it may be saved.

        Returns the text as stored and its real reference, or None if it was not stored.
        """

    async def fetch(self, conversation_id: str, sha256: str) -> str | None: ...


@dataclass
class Tree:
    """What all the work started by one reply, or by one call from code, has in common."""

    conversation_id: str | None
    anchor: str | None
    data: dict[str, Any]
    results: ResultStore | None
    # Called when a job starts, takes a step or ends. It must not block.
    changed: Callable[["Job"], None] = field(repr=False)


class Job(ABC):
    def __init__(self, tree: Tree, model: Model, budget: Budget) -> None:
        self.tree = tree
        self.model = model
        self.budget = budget
        self.limit: LimitReached | None = None  # one that it ran into since its last request
        self.children: list[Job] = []
        self.usage = Usage()
        self.ended = False
        self._unpriced = False

    @abstractmethod
    def emit(self, chunk: Chunk) -> None:
        """Take text as the model writes it, or a tool call as it starts."""

    async def before_request(self) -> LimitReached | None:
        """Raise to refuse a request, or return the limit that makes it the last."""
        if self.limit:
            raise self.limit
        await self.budget.take_slot()
        self.budget.take_request()
        return None

    async def before_tool(self, request: ContentToolRequest) -> None:
        """Raise to refuse the call."""
        try:
            self.budget.take_tool_call()
        except LimitReached as limit:
            self.limit = limit
            raise

    @abstractmethod
    async def after_tool(self, result: ContentToolResult) -> ContentToolResult:
        """Take a tool's result, and return the one that the model gets."""

    @abstractmethod
    def stop(self, status: Settled, cause: str | None = None) -> None:
        """End this job and its subtree now, keeping the partial work."""

    def stop_children(self, status: Settled | Unsettled, cause: str | None = None) -> None:
        """They share an ending that came from outside, and are otherwise cancelled."""
        for child in self.children:
            if status in ("interrupted", "timed_out"):
                child.stop(status, cause)
            else:
                child.stop("cancelled")

    def count(self, **amounts: int) -> None:
        totals = {name: getattr(self.usage, name) + more for name, more in amounts.items()}
        self.usage = self.usage.model_copy(update=totals)

    def count_turn(self, turn: AnyTurn) -> None:
        sent, received, cached = (max(0, int(n or 0)) for n in turn.tokens or (0, 0, 0))
        self.count(input_tokens=sent, output_tokens=received, cached_tokens=cached)
        self.budget.charge("max_tokens", sent + received + cached)
        self.budget.charge("max_cost", turn.cost or 0)
        self._unpriced = self._unpriced or turn.cost is None
        cost = None if self._unpriced else (self.usage.cost or 0) + (turn.cost or 0)
        self.usage = self.usage.model_copy(update={"cost": cost})


class Call(NamedTuple):
    job: Job
    request: ContentToolRequest


# chatlas tells a tool only its arguments. Ours read the rest here.
current_call: ContextVar[Call] = ContextVar("current_call")
