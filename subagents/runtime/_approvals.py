"""Tool calls that wait for a person's decision."""

import asyncio
import inspect
from collections.abc import Callable, Mapping
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from copy import deepcopy
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from chatlas import ContentToolRequest, Tool

from .._errors import MAX_ERROR_CHARS, Refusal
from .._exceptions import log_unexpected
from .._threads import in_thread
from ..records import Approval, cut, well_formed
from ..tools import OwnTool, as_it_would_run, json_text
from ._marks import new_id
from ._permissions import Refusals

MAX_NAME_CHARS = 200
MAX_ARGUMENT_CHARS = 1_000_000
MAX_ANSWER_CHARS = 10_000

ASK_USER = "ask_user"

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
        question: Set if the agent asks the user something. It then takes `answer`, not `approve`.
    """

    def __init__(self, pending: "PendingCall", agent: str, delegation_id: str | None) -> None:
        self.agent = agent
        self.delegation_id = delegation_id
        self.tool = pending.tool.name
        self.arguments: dict[str, Any] = deepcopy(pending.call.arguments)  # type: ignore[arg-type]
        self.question: str | None = self.arguments["question"] if pending.is_a_question else None
        self._pending = pending

    def __repr__(self) -> str:
        return f"ApprovalRequest({self.agent!r}, {self.tool!r})"

    def approve(self, arguments: Mapping[str, Any] | None = None, *, by: str = "code") -> bool:
        """Let the call run. False if it is too late.

        Args:
            arguments: To run it with, in place of the model's.
            by: Who decided, for the record.

        Raises:
            ValueError: The tool would not take the arguments. Nothing is decided.

        Example:
            >>> request.approve({**request.arguments, "amount": 100}, by="the refund policy")
        """
        if not isinstance(arguments, Mapping | None):
            raise ValueError("The arguments must be an object that maps their names to values.")
        pending = self._pending
        if pending.is_a_question:
            return False  # An approver that was written for tools leaves it to the page.
        edited = deepcopy(dict(self.arguments if arguments is None else arguments))
        if edited == pending.call.arguments:
            return pending.decide(approval_of("approved", by), pending.call.arguments)
        try:
            as_it_would_run(pending.tool, edited)
        except Refusal as error:
            raise ValueError(str(error)) from None
        return pending.decide(approval_of("edited", by, arguments=json_text(edited)), edited)

    def answer(self, text: str, *, by: str = "code") -> bool:
        """Answer the agent's `question`. False if it is too late.

        Args:
            text: Up to 10,000 characters.
            by: Who answered, for the record.

        Raises:
            ValueError: It is no question, or the text is empty or too long.

        Example:
            >>> request.answer(input(request.question))
        """
        if not self._pending.is_a_question:
            raise ValueError(f"The call to {self.tool} is no question. Approve or reject it.")
        return self._pending.decide(approval_of("approved", by), checked_answer(text))

    def reject(self, reason: str = "", *, by: str = "code") -> bool:
        """Refuse the call. False if it is too late.

        Args:
            reason: What the model is told.
            by: Who decided, for the record.

        Example:
            >>> request.reject("That order was refunded already.")
        """
        return self._pending.decide(approval_of("rejected", by, reason=reason))


class Decision(NamedTuple):
    approval: Approval
    arguments: object = None  # to run the call with, or a question's answer


class PendingCall:
    """Our side of an `ApprovalRequest`."""

    def __init__(
        self, tool: Tool, call: ContentToolRequest, agent: str, delegation_id: str | None
    ) -> None:
        self.id = new_id()
        self.tool = tool
        self.call = call
        self.is_a_question = is_asking(tool)
        self.request = ApprovalRequest(self, agent, delegation_id)
        self.decided: Future[Decision] = Future()
        self.decided.set_running_or_notify_cancel()  # A cancelled wait must not cancel it.

    @property
    def is_rejected(self) -> bool:
        return self.decided.done() and self.decided.result().approval.status == "rejected"

    def decide(self, approval: Approval, arguments: object = None) -> bool:
        with suppress(InvalidStateError):
            self.decided.set_result(Decision(approval, arguments))
            return True
        return False

    def refuse(self, reason: str) -> None:
        """Reject it in no person's name."""
        self.decide(approval_of("rejected", None, reason=reason))


class Approvals:
    """Who can be asked for one lead: its code first, and then its page."""

    def __init__(self) -> None:
        self.approver: Approver | None = None
        self.waiting: dict[str, PendingCall] = {}  # for the page
        self.has_page = False
        self._one_at_a_time = asyncio.Lock()

    def close_page(self) -> None:
        self.has_page = False
        for pending in list(self.waiting.values()):
            pending.refuse(NOBODY)

    async def ask(self, pending: PendingCall, refusals: Refusals) -> None:
        """What the code leaves undecided is put in `waiting`."""
        try:
            if inspect.iscoroutinefunction(self.approver):
                _take(pending.request, await self.approver(pending.request))
            elif self.approver:
                async with self._one_at_a_time:  # It may be a prompt in a terminal.
                    await _ask_in_thread(self.approver, pending, refusals)
        except Exception as error:
            log_unexpected("The approver raised, so the call was refused.", error)
            pending.refuse(f"The approver raised {type(error).__name__}.")
        if not self.has_page:
            pending.refuse(NOBODY)
        elif not pending.decided.done():
            self.waiting[pending.id] = pending


async def _ask_in_thread(approver: Approver, pending: PendingCall, refusals: Refusals) -> None:
    if refusals.has_exactly(pending.call):  # While this one waited its turn.
        return pending.refuse(REPEATED)
    verdict = await in_thread(lambda: approver(pending.request))
    if inspect.isawaitable(verdict):
        verdict = await verdict
    _take(pending.request, verdict)
    if pending.is_rejected:
        refusals.add_exactly(pending.call)


def _take(request: ApprovalRequest, verdict: object) -> None:
    if verdict is True:
        request.approve()
    elif verdict is False:
        request.reject()


def is_asking(tool: Tool) -> bool:
    return isinstance(tool, OwnTool) and tool.name == ASK_USER


def checked_answer(text: object) -> str:
    if not isinstance(text, str) or not 0 < len(text.strip()) <= MAX_ANSWER_CHARS:
        raise ValueError(f"The answer must be text of 1 to {MAX_ANSWER_CHARS:,} characters.")
    return well_formed(text.strip())


def approval_of(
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
