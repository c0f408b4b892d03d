"""What the main view shows above the message box: approvals, questions, who is active, Retry."""

import json
import unicodedata
from itertools import islice
from typing import Any, NamedTuple

from shiny import Inputs, Session, reactive

from ..agents import CONTINUE, TRY_AGAIN, bad_ending_of
from ..conversations import JobCall
from ..history import Tab
from ..records import clip
from ..runtime import MAX_ARGUMENT_CHARS, ApprovalRequest
from ._adding import queued_in
from ._messages import Sender, field
from ._notes import just_noted

MAX_SHOWN_REQUESTS = 20
MAX_DESCRIPTION_CHARS = 120

Request = ApprovalRequest | JobCall

WENT_BACK = "The user left before it gave a summary."


class _Offer(NamedTuple):
    """To go on after a reply that did not end well."""

    text: str
    button: str = "Retry"
    message: str = TRY_AGAIN


_KEPT = "What its subagents completed is kept."
_OFFERS = {
    "interrupted": _Offer(f"The last reply did not finish. {_KEPT}", "Continue", CONTINUE),
    "timed_out": _Offer(f"The last reply ran out of time. {_KEPT}", "Continue", CONTINUE),
    "failed": _Offer(f"The last reply failed. {_KEPT}"),
    "empty": _Offer("The model answered with nothing."),
}


def serve_controls(input: Inputs, session: Session, tab: Tab, *, steering: bool) -> None:
    sender = Sender(session, "subagents-controls")
    errors: dict[str, str] = {}
    tab.work.approvals.has_page = not session.is_stub_session()

    # The outcome of a message to @name reaches its sender only through the policy.
    tab.dispatcher.allows_direct = tab.gate.may_see_live
    agents = [
        {"name": agent.name, "description": clip(agent.description, MAX_DESCRIPTION_CHARS)}
        for agent in tab.dispatcher.setup.agents
    ]
    box = Sender(session, "subagents-box")

    async def send() -> None:
        is_offered = not tab.work.stack.handoffs and tab.gate.may_see_live()
        chat, uploads = tab.chat and tab.chat.id, tab.attachments is not None
        await box.send(chat=chat, uploads=uploads, agents=agents if is_offered else [])
        waiting, stack = _waiting(tab), tab.work.stack
        shown = islice(waiting.items(), MAX_SHOWN_REQUESTS)
        offer, reply = _offer(tab), tab.work.reply
        await sender.send(
            chat=tab.chat and tab.chat.id,
            requests=[_described(key, request, errors.get(key)) for key, request in shown],
            waiting=len(waiting),
            stack=[{"id": h.id, "agent": h.name} for h in stack.handoffs if h.summary is None],
            offer=offer and offer._asdict(),
            queued=queued_in(tab) if steering else None,
            noted=just_noted(tab),
            silent=bool(reply and reply.is_model_silent),
        )

    if tab.updater:
        tab.updater.steps.append(send)
        tab.changed()

    @reactive.effect
    @reactive.event(input.panel_decide)
    async def decide() -> None:
        message, waiting = input.panel_decide(), _waiting(tab)
        errors.clear()
        # "All" means those that the person saw, so the page names each.
        for key in field(message, "ids", list) or field(message, "ids", tuple) or ():
            if isinstance(key, str) and key in waiting:
                try:
                    _decide(waiting[key], key, message, tab.gate.requester_name())
                except ValueError as error:
                    errors[key] = str(error)
        await send()

    @reactive.effect
    @reactive.event(input.panel_back)
    def go_back() -> None:
        active = tab.work.stack.active
        if active and active.id == input.panel_back():
            tab.lead.active_agent.end(WENT_BACK)

    @reactive.effect
    @reactive.event(input.panel_continue)
    def go_on() -> None:
        offer = _offer(tab)
        if tab.chat and offer:
            tab.chat.update_user_input(value=offer.message, submit=True)


def _waiting(tab: Tab) -> dict[str, Request]:
    here = {key: pending.request for key, pending in tab.work.approvals.waiting.items()}
    stored = tab.stored
    access = tab.saving(stored.id).access if stored and stored.jobs else None
    in_jobs = stored.jobs.calls(access.scope) if stored and access else []
    return {**here, **{call.key: call for call in in_jobs}}


def _offer(tab: Tab) -> _Offer | None:
    """The lead's turns hold the summaries of the subagents that had finished."""
    conversation = tab.stored
    if conversation is None or tab.work.reply or conversation.is_answered_elsewhere:
        return None
    ending = bad_ending_of(tab.lead.get_turns())
    return _OFFERS[ending] if ending else None


def _decide(request: Request, key: str, message: object, by: str) -> None:
    text = field(message, "arguments", str)
    if field(message, "approve", bool) is not True:
        request.reject(field(field(message, "reasons", dict), key, str) or "", by=by)
    elif request.question is not None:
        request.answer(field(message, "answer", str) or "", by=by)
    elif text is None:
        request.approve(by=by)
    elif len(text) > MAX_ARGUMENT_CHARS:
        raise ValueError(f"The arguments may have at most {MAX_ARGUMENT_CHARS:,} characters.")
    else:
        try:
            arguments = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"That is not valid JSON: {error}") from None
        # To `approve`, None would mean "unchanged".
        request.approve(() if arguments is None else arguments, by=by)  # type: ignore[arg-type]


def _described(key: str, request: Request, error: str | None) -> dict[str, Any]:
    arguments = request.arguments
    return {
        "id": key,
        "agent": request.agent,
        "tool": request.tool,
        "question": request.question and _visible(request.question),
        "fields": [[_visible(name), _shown(value)] for name, value in arguments.items()],
        "arguments": _visible(json.dumps(arguments, indent=2, ensure_ascii=False, default=str)),
        "error": error or (request.error if isinstance(request, JobCall) else None),
    }


def _shown(value: object) -> str:
    if isinstance(value, str) and value.strip():
        return _visible(value)
    return _visible(json.dumps(value, indent=2, ensure_ascii=False, default=str))


def _visible(text: str) -> str:
    """A person has to see all that they approve, so what would hide or reorder is spelt out."""
    hidden = {c for c in set(text) if unicodedata.category(c)[0] == "C"} - {"\n", "\t"}
    return text.translate({ord(c): json.dumps(c)[1:-1] for c in hidden})
