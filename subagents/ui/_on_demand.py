"""Long texts and exports. They go over the session's own socket, so no URL leads to them."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any

from shiny import Inputs, Session, reactive

from .._exceptions import log_unexpected
from .._threads import in_thread
from ..history import REFUSED, SubagentHistory, open_record
from ..records import DelegationRecord, DisclosureError, Reference, ToolCall
from ..records._text import clip
from . import _words
from ._export import FORMATS, file_name
from ._messages import field, post
from ._report import Report, with_large_results
from ._steps import long_arguments, whole_text

MAX_OPENED_CHARS = 1_000_000
MAX_WAITING = 3

Answer = Callable[[SubagentHistory, object], Awaitable[dict[str, str]]]


def serve_on_demand(input: Inputs, session: Session, conversation: SubagentHistory) -> None:
    tasks: dict[str, asyncio.Task[None]] = {}

    async def respond(kind: str, answer: Answer, message: object) -> None:
        fields: dict[str, Any]
        try:
            with reactive.isolate():
                grant = conversation._view(records=False).grant
                fields = await answer(conversation, message)
                if conversation._view(records=False).grant != grant:
                    raise DisclosureError(REFUSED)
        except DisclosureError as error:
            fields = {"error": str(error)}
        except Exception as error:
            log_unexpected(f"Preparing the panel's {kind} failed.", error)
            fields = {"error": "The store could not be read. Try again."}
        await post(session, f"subagents-{kind}", **fields)

    def serve(kind: str, answer: Answer) -> None:
        waiting: deque[object] = deque(maxlen=MAX_WAITING)

        async def respond_to_all() -> None:
            while waiting:
                await respond(kind, answer, waiting.popleft())

        @reactive.effect
        @reactive.event(input[f"panel_{kind}"])
        def _() -> None:
            # One of each at a time, and outside the lock that all sessions share.
            waiting.append(input[f"panel_{kind}"]())
            if kind not in tasks or tasks[kind].done():
                tasks[kind] = asyncio.create_task(respond_to_all())

    serve("result", _full_text)
    serve("export", _export)


async def _full_text(conversation: SubagentHistory, message: object) -> dict[str, str]:
    view, key = conversation._view(), field(message, "id", str)
    source = view.unredacted(key) if key and key in view.sources else None
    records = source and (await in_thread(lambda: view.read(source))).records
    if not records or not (found := _part(records[0], field(message, "part", str) or "")):
        raise DisclosureError("You may not open this result.")
    text, reference = found
    if reference:
        if not (stored := await conversation.open_result(records[0].delegation_id, reference)):
            return {"error": "This result is no longer stored. Only its preview is left."}
        text += stored
    rest = " Export the conversation to read the rest." * (len(text) > MAX_OPENED_CHARS)
    return {"text": clip(text, MAX_OPENED_CHARS) + rest}


def _part(record: DelegationRecord, part: str) -> tuple[str, Reference | None] | None:
    """The text, or else what comes before a large result, and its reference."""
    if part == "task":
        return record.task, None
    if part == "answer":
        reference = record.outcome.reference
        return "" if reference else record.outcome.answer or "", reference
    for index, entry in enumerate(record.transcript):
        if str(index) == part:
            if isinstance(entry, ToolCall) and entry.reference:
                return long_arguments(entry), entry.reference
            return whole_text(entry), None
    return None


async def _export(conversation: SubagentHistory, message: object) -> dict[str, str]:
    view, lead = conversation._view(), conversation._lead
    if (kind := field(message, "format", str)) not in FORMATS or view.conversation_id is None:
        return {"error": "There is nothing to export yet."}
    if not (view.access.saved or view.access.live):
        raise DisclosureError(REFUSED)
    stored = conversation.chat and open_record(conversation.chat)
    turns, branch = list(lead.get_turns()), lead._branch()
    turns += lead._ledger.reply.turns_so_far("running") if lead._ledger.reply else ()
    notes = _words.status_notes(conversation._status(view.conversation_id))
    sources = list(map(view.unredacted, view.sources))

    readings = await in_thread(lambda: list(map(view.read, sources)))
    notes += dict.fromkeys(reading.problem for reading in readings if reading.problem)
    records = await with_large_results(
        [record for reading in readings for record in reading.records],
        lambda record, reference: conversation.open_result(record.delegation_id, reference),
    )
    report = Report(
        view.conversation_id, stored.title if stored else "", turns, branch, records, notes
    )
    extension, media_type, write = FORMATS[kind]
    text = await in_thread(lambda: write(report))
    return {"name": file_name(report, extension), "type": media_type, "text": text}
