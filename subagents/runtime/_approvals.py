"""Tool calls that wait for a person's decision."""

import asyncio
import inspect
from collections.abc import Callable, Mapping
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from copy import deepcopy
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from typing import Any, Literal

from chatlas import ContentToolRequest, Tool, ToolRejectError

from .._errors import MAX_ERROR_CHARS, LimitReached, Refusal
from .._exceptions import log_unexpected
from .._threads import in_thread
from ..records import Approval
from ..records._text import cut, well_formed
from ..tools import as_it_would_run, json_text
from ._job import Job, current_call
from ._marks import new_id
from ._permissions import Rules, asks

MAX_NAME_CHARS = 200
MAX_ARGUMENT_CHARS = 1_000_000

NOBODY = "Nobody was there to ask."
STOPPED = "The work was stopped before anyone decided."
REPEATED = "It was refused earlier in this reply, so nobody was asked again."

Approver = Callable[["ApprovalRequest"], object]


class ApprovalRequest:
    """A tool call that needs a person. It can be decided once, from any thread.

    Attributes:
        agent: The name of the agent that made the call.
        delegation_id: Its delegation, or None if it is the lead.
        tool: The tool's name.
        arguments: The arguments, as the model gave them. A change to them is an edit.
    """

    def __init__(self, job: Job, tool: Tool, call: ContentToolRequest) -> None:
        self.agent = job.name
        self.delegation_id = job.id
        self.tool = tool.name
        self.arguments: dict[str, Any] = deepcopy(call.arguments)  # type: ignore[arg-type]
        self._id = new_id()
        self._job = job
        self._tool = tool
        self._call = call
        self._decided: Future[tuple[Approval, object]] = Future()
        self._decided.set_running_or_notify_cancel()  # A cancelled wait must not cancel it.

    def __repr__(self) -> str:
        return f"ApprovalRequest({self.agent!r}, {self.tool!r})"

    def approve(self, arguments: Mapping[str, Any] | None = None, *, by: str = "code") -> bool:
        """Let the call run, with other `arguments` if given. False if it is too late.

        Raises `ValueError`, and decides nothing, if the tool would not take the arguments.
        """
        if not isinstance(arguments, Mapping | None):
            raise ValueError("The arguments must be an object that maps their names to values.")
        edited = deepcopy(dict(self.arguments if arguments is None else arguments))
        if edited == self._call.arguments:
            return self._decide(_decision("approved", by))
        try:
            as_it_would_run(self._tool, edited)
        except Refusal as error:
            raise ValueError(str(error)) from None
        return self._decide(_decision("edited", by, arguments=json_text(edited)), edited)

    def reject(self, reason: str = "", *, by: str = "code") -> bool:
        """Refuse the call. The model is told the `reason`. False if it is too late."""
        return self._decide(_decision("rejected", by, reason=reason))

    def _decide(self, decision: Approval, edited: object = None) -> bool:
        with suppress(InvalidStateError):
            self._decided.set_result((decision, self._call.arguments if edited is None else edited))
            return True
        return False

    def _refuse(self, reason: str) -> None:
        self._decide(_decision("rejected", None, reason=reason))

    def _withdraw(self) -> None:
        """End the wait, and put its decision on record."""
        self._refuse(STOPPED)
        if self in self._job.asking:
            self._job.asking.remove(self)
            self._job.tree.approvals.waiting.pop(self._id, None)
            self._job.on_approval(self._call, self._decided.result()[0])


class Approvals:
    """Who can be asked for one lead: its code first, and then its page."""

    def __init__(self, approver: Approver | None = None) -> None:
        self.approver = approver
        self.waiting: dict[str, ApprovalRequest] = {}  # for the page
        self.has_page = False
        self._one_at_a_time = asyncio.Lock()

    def close_page(self) -> None:
        self.has_page = False
        for request in list(self.waiting.values()):
            request._refuse(NOBODY)

    async def ask(self, request: ApprovalRequest) -> None:
        try:
            if inspect.iscoroutinefunction(self.approver):
                _take(request, await self.approver(request))
            elif self.approver:
                async with self._one_at_a_time:  # It may be a prompt in a terminal.
                    await _ask_in_thread(self.approver, request)
        except Exception as error:
            log_unexpected("The approver raised, so the call was refused.", error)
            request._refuse(f"The approver raised {type(error).__name__}.")
        if not self.has_page:
            request._refuse(NOBODY)
        elif not request._decided.done():
            self.waiting[request._id] = request
            request._job.tree.changed(request._job)


async def _ask_in_thread(approver: Approver, request: ApprovalRequest) -> None:
    refusals = request._job.tree.refusals
    if refusals.has_exactly(request._call):  # While this one waited its turn.
        return request._refuse(REPEATED)
    verdict = await in_thread(lambda: approver(request))
    _take(request, await verdict if inspect.isawaitable(verdict) else verdict)
    if request._decided.done() and request._decided.result()[0].status == "rejected":
        refusals.add_exactly(request._call)


def _take(request: ApprovalRequest, verdict: object) -> None:
    if verdict is True:
        request.approve()
    elif verdict is False:
        request.reject()


def refuser(rules: Rules) -> Callable[[ContentToolRequest], None]:
    """A callback for chatlas's own tool loop, as in `parallel_chat`, where nobody can be asked."""

    def refuse(request: ContentToolRequest) -> None:
        call = current_call.get(None)
        ours = call is not None and call.request is request
        if not ours and any(fnmatchcase(request.name, name) for name, _ in rules):
            raise ToolRejectError(NOBODY)

    return refuse


async def cleared(job: Job, tool: Tool, call: ContentToolRequest) -> object:
    """The arguments to run the call with. Raises `Refusal` if it may not run."""
    if not (rules := job.permissions.rules_for(tool)):
        return call.arguments
    # Rules see what the tool would get, and nobody is asked about a call that cannot run.
    arguments = as_it_would_run(tool, call.arguments)
    if not any(asks(rule, arguments) for rule in rules):
        return call.arguments

    if len(json_text(call.arguments)) > MAX_ARGUMENT_CHARS:
        raise Refusal(f"Nobody can review arguments of over {MAX_ARGUMENT_CHARS:,} characters.")

    refusals = job.tree.refusals
    if refusals.covers(call):
        decision, given = _decision("rejected", None, reason=REPEATED), None
        job.on_approval(call, decision)
        if refusals.insists(job.id, job.usage.requests):
            job.limit = LimitReached("Stopped for repeating calls that were refused.")
    else:
        decision, given = await _wait(job, ApprovalRequest(job, tool, call))
    if decision.status == "rejected":
        refusals.add(call)
        why = f" Reason: {decision.reason}" if decision.reason else ""
        raise Refusal(f"The call was not approved, and did not run. Do not repeat it.{why}")
    return given


async def _wait(job: Job, request: ApprovalRequest) -> tuple[Approval, object]:
    job.asking.append(request)
    job.on_approval(request._call, None)
    asking = asyncio.create_task(job.tree.approvals.ask(request))
    try:
        return await asyncio.wrap_future(request._decided)
    finally:
        if job.ended:  # Otherwise an approver that has decided may finish what it was doing.
            asking.cancel()
        request._withdraw()


def _decision(
    status: Literal["approved", "edited", "rejected"],
    by: str | None,
    *,
    reason: str = "",
    arguments: str | None = None,
) -> Approval:
    if not isinstance(reason, str) or not isinstance(by, str | None):
        raise TypeError("reason and by must be text.")
    return Approval(
        status=status,
        by=by and cut(well_formed(by), MAX_NAME_CHARS),
        at=datetime.now(UTC),
        reason=cut(well_formed(reason.strip()), MAX_ERROR_CHARS // 2) or None,
        arguments=arguments,
    )
