"""A node in the tree of work: a reply of the lead, a call from code, or a delegation."""

import asyncio
from collections.abc import Callable, Container, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from contextvars import Context, ContextVar, copy_context
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from chatlas import ContentToolRequest, ContentToolResult, Turn

from .._errors import LimitReached
from ..models import AnyTurn, Chunk, Model, Prices, Tokens
from ..records import Approval, DelegationRecord, File, Reference, Settled, Unsettled, Usage
from ._approvals import STOPPED, Approvals, PendingCall
from ._limits import Budget
from ._permissions import Permissions, Refusals
from ._tree_files import TreeFiles
from ._usage import usage_of
from ._workspace import Workspace

LEAD = "lead"


class Kept(NamedTuple):
    """A large result, after the save policy."""

    reference: Reference
    stored: str  # with certain and likely secrets masked
    at_work: str  # with only the certain ones


class ResultStore(Protocol):
    """Where one user's large results go."""

    async def keep(self, conversation_id: str, holder: DelegationRecord) -> Kept | None:
        """Store the text beside the one reference in `holder`, as far as it may be saved."""

    async def fetch(self, conversation_id: str, sha256: str) -> str | None: ...


class Allowance(Protocol):
    """What one user may spend over all their replies. Past it, these raise `LimitReached`."""

    refusing: bool  # whether the last reply was refused
    limits_cost: bool

    async def take_reply(self) -> None: ...

    async def before_request(self) -> None: ...

    def charge(self, tokens: int, cost: float) -> None: ...


class Review(Protocol):
    """Checks an agent's answer before it is accepted."""

    instruction: str  # for its prompt

    async def complaint_about(self, answer: str) -> str | None:
        """What its model has to mend. It raises when there have been too many tries."""


class Journal(Protocol):
    """Keeps work that has to outlast its process."""

    @property
    def records(self) -> Mapping[str, DelegationRecord]:
        """What an earlier process left of this work, by id."""

    @property
    def waiting(self) -> Container[tuple[str, int]]:
        """The calls that then waited for a person: a delegation, and a call's number in it."""

    @property
    def seconds(self) -> Mapping[str, float]:
        """How long each had worked."""

    async def secure(self) -> None:
        """Return once all that has happened is stored, so that it will not be done again."""


@dataclass(kw_only=True, repr=False)
class Tree:
    """What all the work started by one reply, or by one call from code, has in common."""

    conversation_id: str | None
    anchor: str | None
    data: dict[str, Any]  # the lead's
    approvals: Approvals
    results: ResultStore | None
    allowance: Allowance | None
    prices: Prices
    unpriced: set[str]  # gains the name of each model that escapes a cost limit
    # Called when a job starts, takes a step or ends. It must not block.
    changed: Callable[["Job"], None]
    wrote: Callable[[str], None]  # The same, with a delegation's id, for each chunk of its text.
    files: TreeFiles = field(init=False)
    around_tool: Callable[[], AbstractContextManager[object]] = nullcontext
    journal: Journal | None = None
    secrets: Iterable[str] = ()  # its viewer's, which grow as tools ask for them
    refusals: Refusals = field(default_factory=Refusals)
    # Large results as models get them, by hash, where the stored text has more masked.
    unguessed: dict[str, str] = field(default_factory=dict)

    async def before_effect(self) -> None:
        if self.journal:
            await self.journal.secure()

    def for_model(self, turns: list[Turn]) -> list[Turn]:
        """Those of an agent's turns that its model is sent."""
        return turns


class Job:
    """As it stands, the root of the work that code starts in the lead's name."""

    id: str | None = None
    name = LEAD
    memory_name = LEAD  # whose notes it reads
    parent: "Job | None" = None
    review: Review | None = None
    learners: frozenset[str] = frozenset()  # the members of self-improving teams above it

    def __init__(self, tree: Tree, model: Model, budget: Budget, permissions: Permissions) -> None:
        self.tree = tree
        self.model = model
        self.budget = budget
        self.permissions = permissions
        self.data = tree.data
        self.loop: asyncio.AbstractEventLoop | None = None  # once it has started
        self.limit: LimitReached | None = None  # one that it ran into since its last request
        self.children: list[Job] = []
        self.asking: list[PendingCall] = []
        self.usage = Usage()
        self.ended = False
        self._unpriced = False

    @cached_property
    def workspace(self) -> Workspace:
        return Workspace(lambda: self.tree.files)

    def maker(self, call: ContentToolRequest, file: File) -> DelegationRecord | None:
        """The record in which the save policy judges its files. The lead has none."""
        return None

    def add_files(self, files: Iterable[File]) -> None:
        """Note what it, or an agent below it, has made."""

    def emit(self, chunk: Chunk) -> None:
        """Take text as the model writes it, or a tool call as it starts."""

    def was_reasoning(self, text: str) -> None:
        """The last `text` that it was given has turned out to be reasoning."""

    def notify(self, notice: str) -> None:
        """Tell whoever reads its work what the model is no longer shown."""

    def equip(self, prompt: str | None, tools: Iterable[str]) -> None:
        """Note what the agent's model is given."""

    async def proceed(self, turns: list[Turn], *, answered: bool) -> bool:
        """Whether to make another request. It may wait, and add to the agent's `turns`."""
        return not answered

    async def before_request(self) -> LimitReached | None:
        """Raise to refuse a request, or return the limit that makes it the last."""
        if self.limit:
            raise self.limit
        await self.budget.take_slot()
        if self.tree.allowance:
            await self.tree.allowance.before_request()
        self.budget.take_request()
        return None

    def take_messages(self) -> list[Turn]:
        """What has come for the agent, to go with the request that is being made."""
        return []

    def before_tool(self) -> None:
        """Raise to refuse the call."""
        try:
            self.budget.take_tool_call()
        except LimitReached as limit:
            self.limit = limit
            raise

    def on_approval(self, call: ContentToolRequest, decision: Approval | None) -> None:
        """A call waits for a person (None), or has been decided."""

    async def after_tool(self, result: ContentToolResult) -> ContentToolResult:
        """Take a tool's result, and return the one that the model gets."""
        return result

    def stop(self, status: Settled, cause: str | None = None) -> None:
        """End this job and its subtree now, keeping the partial work."""
        self.stop_children(status, cause)

    def stop_children(self, status: Settled | Unsettled, cause: str | None = None) -> None:
        """They share an ending that came from outside, and are otherwise cancelled."""
        for child in self.children:
            if status in ("interrupted", "timed_out"):
                child.stop(status, cause)
            else:
                child.stop("cancelled")

    def withdraw_questions(self) -> None:
        for pending in list(self.asking):
            self.withdraw(pending)

    def withdraw(self, pending: PendingCall) -> None:
        """End a call's wait for a person, and put its decision on record."""
        pending.refuse(STOPPED)
        if pending in self.asking:
            self.asking.remove(pending)
            self.tree.approvals.waiting.pop(pending.id, None)
            self.on_approval(pending.call, pending.decided.result().approval)

    def count(self, **amounts: int) -> None:
        totals = {name: getattr(self.usage, name) + more for name, more in amounts.items()}
        self.usage = self.usage.model_copy(update=totals)

    def count_unreported(self, model: Model, sent_chars: int, received_chars: int) -> None:
        """A request that is stopped, or a server that counts nothing, must not escape a limit."""
        tokens = Tokens(sent_chars // 4, received_chars // 4)
        self._charge(model, tokens.input + tokens.output, model.cost_of(tokens, self.tree.prices))

    def count_turn(self, model: Model, turn: AnyTurn) -> None:
        used = usage_of(turn)
        self.count(**used.model_dump(include={"input_tokens", "output_tokens", "cached_tokens"}))
        if turn.tokens:
            self._charge(model, used.total_tokens, turn.cost)
        self._unpriced = self._unpriced or turn.cost is None
        cost = None if self._unpriced else (self.usage.cost or 0) + (turn.cost or 0)
        self.usage = self.usage.model_copy(update={"cost": cost})

    def _charge(self, model: Model, tokens: int, cost: float | None) -> None:
        allowance = self.tree.allowance
        self.budget.charge("max_tokens", tokens)
        self.budget.charge("max_cost", cost or 0)
        if allowance:
            allowance.charge(tokens, cost or 0)
        if cost is None and (self.budget.limits_cost or (allowance and allowance.limits_cost)):
            self.tree.unpriced.add(model.name)


class Call(NamedTuple):
    job: Job
    request: ContentToolRequest


# chatlas tells a tool only its arguments. Ours read the rest here.
current_call: ContextVar[Call] = ContextVar("current_call")


def outside_any_call() -> Context:
    """The present context, less the call. Timers and connections keep a context for minutes."""
    context = Context()
    for variable, value in copy_context().items():
        if variable is not current_call:
            context.run(variable.set, value)
    return context
