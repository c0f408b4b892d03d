"""Whether a tool call may run: by the rules, and if they say so, by a person."""

import asyncio
from collections.abc import Callable
from fnmatch import fnmatchcase

from chatlas import ContentToolRequest, Tool, ToolRejectError

from .._errors import LimitReached, Refusal
from ..tools import as_it_would_run, json_text
from ._approvals import (
    MAX_ARGUMENT_CHARS,
    NOBODY,
    REPEATED,
    Decision,
    PendingCall,
    approval_of,
    is_asking,
)
from ._job import Job, current_call
from ._permissions import Rules, asks

# In a call's `extra`: an earlier process asked a person, whose answer still counts.
WAS_ASKED = "subagents_was_asked"
# Or it let the call run, with these arguments.
WAS_CLEARED = "subagents_was_cleared"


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
    arguments = await _approved(job, tool, call)
    await job.tree.before_effect()
    return arguments


async def _approved(job: Job, tool: Tool, call: ContentToolRequest) -> object:
    if WAS_CLEARED in call.extra:
        return call.extra[WAS_CLEARED]
    if is_asking(tool):  # It is put to a person in any case.
        return call.arguments
    rules, was_asked = job.permissions.rules_for(tool), WAS_ASKED in call.extra
    if not (rules or was_asked):
        return call.arguments
    # Rules see what the tool would get, and nobody is asked about a call that cannot run.
    arguments = as_it_would_run(tool, call.arguments)
    if not (was_asked or any(asks(rule, arguments) for rule in rules)):
        return call.arguments

    if len(json_text(call.arguments)) > MAX_ARGUMENT_CHARS:
        raise Refusal(f"Nobody can review arguments of over {MAX_ARGUMENT_CHARS:,} characters.")

    refusals = job.tree.refusals
    if refusals.covers(call) and not was_asked:
        decision, given = approval_of("rejected", None, reason=REPEATED), None
        job.on_approval(call, decision)
        if refusals.insists(job.id, job.usage.requests):
            job.limit = LimitReached("Stopped for repeating calls that were refused.")
    else:
        decision, given = await decision_of(job, PendingCall(tool, call, job.name, job.id))
    if decision.status == "rejected":
        refusals.add(call)
        why = f" Reason: {decision.reason}" if decision.reason else ""
        raise Refusal(f"The call was not approved, and did not run. Do not repeat it.{why}")
    return given


async def decision_of(job: Job, pending: PendingCall) -> Decision:
    async def ask() -> None:
        await job.tree.approvals.ask(pending, job.tree.refusals)
        if pending.id in job.tree.approvals.waiting:
            job.tree.changed(job)

    job.asking.append(pending)
    job.on_approval(pending.call, None)
    asking = asyncio.create_task(ask())
    try:
        return await asyncio.wrap_future(pending.decided)
    finally:
        if job.ended:  # Otherwise an approver that has decided may finish what it was doing.
            asking.cancel()
        job.withdraw(pending)
