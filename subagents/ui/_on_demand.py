"""Long texts and exports. They go over the session's own socket, so no URL leads to them."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from shiny import Inputs, Session, reactive

from .._exceptions import log_unexpected
from .._threads import in_thread
from ..conversations import REFUSED, Reader, ratings_in
from ..history import Tab, open_record
from ..records import DelegationRecord, DisclosureError, Reference, ToolCall, clip
from ..reports import FORMATS, file_name, read_report
from ._messages import field, post
from ._steps import long_arguments, whole_text

MAX_OPENED_CHARS = 1_000_000
MAX_WAITING = 3

Answer = Callable[[Tab, Reader, object], Awaitable[dict[str, str]]]


def serve_on_demand(input: Inputs, session: Session, tab: Tab) -> None:
    tasks: dict[str, asyncio.Task[None]] = {}

    async def respond(kind: str, answer: Answer, message: object) -> None:
        fields: dict[str, Any]
        try:
            with reactive.isolate():
                reader = tab.reader()
                fields = await answer(tab, reader, message)
                if not tab.still_allows(reader):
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


async def _full_text(tab: Tab, reader: Reader, message: object) -> dict[str, str]:
    record = await reader.read_one(field(message, "id", str))
    found = _part(record, field(message, "part", str) or "") if record else None
    if record is None or found is None:
        raise DisclosureError("You may not open this result.")
    text, reference = found
    if reference:
        stored = await reader.open_result(record.delegation_id, reference)
        if not stored:
            return {"error": "This result is no longer stored. Only its preview is left."}
        text += stored
    rest = " Export the conversation to read the rest." if len(text) > MAX_OPENED_CHARS else ""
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


async def _export(tab: Tab, reader: Reader, message: object) -> dict[str, str]:
    chosen = FORMATS.get(field(message, "format", str) or "")
    if chosen is None or reader.conversation_id is None:
        return {"error": "There is nothing to export yet."}
    if not (reader.access.saved or reader.access.live):
        raise DisclosureError(REFUSED)
    stored = open_record(tab.chat) if tab.chat else None
    turns, branch = tab.dispatcher.turns_so_far("running"), tab.dispatcher.branch()
    files = chosen.holds_files
    report = await read_report(reader, stored, turns, branch, transcripts=True, files=files)
    if tab.place:
        report = replace(report, ratings=await ratings_in(tab.place, reader.conversation_id))
    text = await in_thread(lambda: chosen.write(report))
    return {"name": file_name(report, chosen.extension), "type": chosen.media_type, "text": text}
