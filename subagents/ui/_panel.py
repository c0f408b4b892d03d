"""The panel as a Shiny module. All that it sends has passed the disclosure policy."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import Any

from htmltools import HTMLDependency, Tag, TagChild, tags
from shiny import Inputs, Outputs, Session, module, reactive, render, ui
from shinychat import Chat, chat_ui

from ..history import SubagentHistory
from ..history._results import large_results
from ..records import DelegationRecord, DisclosureError
from ..records._models import Entry
from ..records._text import clip
from ..runtime._delegation import Delegation
from ..runtime._threads import in_thread
from . import _detail, _words
from ._controls import serve_controls
from ._messages import Sender, field, post
from ._notes import serve_notes

ROW_TASK_CHARS = 200
MAX_SHOWN_CHARS = 1_000_000

_assets = HTMLDependency(
    "shiny-subagents",
    "0.1.0",
    source={"subdir": str(files(__package__) / "www")},
    script={"src": "panel.js", "type": "module"},
    stylesheet=[{"href": "panel.css"}, {"href": "controls.css"}],
    all_files=True,
)


@module.ui
def subagent_chat_button() -> Tag:
    """A "Subagents" button that opens the chat's drawer. Give it the panel's id."""
    return ui.input_action_button("toggle", "Subagents", class_="btn-sm btn-outline-primary")


@module.ui
def subagent_chat_ui() -> Tag:
    """The panel, for a `chat_drawer()` or any other place in a page."""
    return tags.div(
        {"class": "subagents-panel", "id": module.resolve_id("panel")},
        Tag("subagent-list"),
        Tag("subagent-actions"),
        tags.section(
            {"class": "subagents-detail", "aria-label": "Transcript"},
            ui.output_ui("facts"),
            chat_ui(
                "transcript",
                drawer=False,
                show_history=False,
                fill=False,
                width="100%",
                tool_grouping="none",
            ),
        ),
        _assets,
    )


@module.server
def subagent_chat_server(
    input: Inputs,
    output: Outputs,
    session: Session,
    conversation: SubagentHistory,
    *,
    steering: bool = False,
) -> None:
    """Fill the panel, and show approval requests and handoffs above the chat's message box.

    Args:
        conversation: What `subagent_chat` or `subagent_chat_history` returned.
        steering: Whether users may stop and steer the running subagents that they can see.
    """
    if not isinstance(conversation, SubagentHistory):
        raise TypeError("conversation must come from subagent_chat() or subagent_chat_history().")
    transcript = Chat("transcript", history=False)
    picked: reactive.Value[str | None] = reactive.Value(None)
    # Set only when it differs, so that other subagents' events do not redraw it.
    shown: reactive.Value[DelegationRecord | None] = reactive.Value(None)
    sender = Sender(session, "subagents")
    drawn: tuple[Entry, ...] = ()
    lead = conversation._lead
    serve_controls(input, session, conversation)
    serve_notes(input, session, lead)

    def steerable(delegation_id: object) -> Delegation | None:
        if not steering or not isinstance(delegation_id, str):
            return None
        return conversation._running(delegation_id)

    @reactive.effect
    async def send_rows() -> None:
        view = conversation._view(transcript=False)
        notes = _words.status_notes(conversation.status())
        if view.problem:
            notes.append(view.problem)
        rows = [_row(record, depth) for record, depth in _as_tree(view.records)]
        running = steerable(picked())
        await sender.send(
            rows=rows,
            notes=notes,
            picked=picked(),
            actions=running and {"id": running.id, "queued": len(running.steering)},
            memory=lead.memory is not None,
        )

    @reactive.effect
    @reactive.event(input.panel_act)
    def act() -> None:
        message = input.panel_act()
        try:
            if (running := steerable(field(message, "id", str))) is None:
                raise ValueError("That subagent is not running, or you may not steer it.")
            match field(message, "action", str):
                case "stop":
                    lead.stop(running.id)
                case "steer":
                    running.steer(field(message, "text", str) or "")
                case "clear":
                    running.clear_steering()
        except ValueError as error:
            ui.notification_show(str(error), type="warning")

    @reactive.effect
    @reactive.event(input.panel_pick)
    async def pick() -> None:
        picked.set(str(input.panel_pick()))
        if conversation.chat:
            await conversation.chat.drawer.show()

    @reactive.effect
    @reactive.event(input.toggle)
    async def toggle() -> None:
        if conversation.chat:
            await conversation.chat.drawer.toggle()

    @reactive.effect
    def read_picked() -> None:
        wanted = picked()
        found = conversation._view(transcript=True, delegation_id=wanted).records if wanted else []
        record = found[0] if found else None
        with reactive.isolate():
            if record != shown():
                shown.set(record)

    @output(suspend_when_hidden=False)
    @render.ui
    async def facts() -> TagChild:
        record = shown()
        return await in_thread(lambda: _detail.facts(record)) if record else None

    @reactive.effect
    async def draw_transcript() -> None:
        nonlocal drawn
        record = shown()
        entries = _detail.finished_entries(record) if record else ()
        # A running subagent's steps are appended, so that open cards stay open.
        start = len(drawn) if entries[: len(drawn)] == drawn else 0
        if start == 0:
            await transcript.clear_messages()
        drawn = entries
        for message in await in_thread(lambda: _detail.messages(entries, start)):
            await transcript.append_message(message)

    @reactive.effect
    @reactive.event(input.panel_result)
    async def open_result() -> None:
        result = await _large_result(conversation, shown(), input.panel_result())
        await post(session, "subagents-result", **result)


async def _large_result(
    conversation: SubagentHistory, record: DelegationRecord | None, sha256: object
) -> dict[str, str]:
    references = dict(large_results(record)) if record else {}
    reference = next((found for found in references if found.sha256 == sha256), None)
    try:
        if record is None or reference is None:
            raise DisclosureError
        text = await conversation.open_result(record.delegation_id, reference)
    except DisclosureError:
        return {"error": "You may not open this result."}
    except Exception:
        return {"error": "The store could not be read. Try again."}
    if text is None:
        return {"error": "This result is no longer stored. Only its preview is left."}
    return {"text": clip(text, MAX_SHOWN_CHARS)}


def _row(record: DelegationRecord, depth: int) -> dict[str, Any]:
    figures = [_words.duration(record), _words.count(record.usage.total_tokens, "token")]
    return {
        "id": record.delegation_id,
        "depth": depth,
        "agent": record.agent,
        "task": clip(record.task, ROW_TASK_CHARS),
        "status": record.outcome.status,
        "label": _words.status_label(record),
        "figures": " · ".join(filter(None, figures)),
    }


def _as_tree(records: Sequence[DelegationRecord]) -> Iterator[tuple[DelegationRecord, int]]:
    """Each record after its parent, with its depth. One whose parent is not shown is a root."""
    children: dict[str | None, list[DelegationRecord]] = defaultdict(list)
    earlier: set[str] = set()
    for record in records:
        children[record.parent_id if record.parent_id in earlier else None].append(record)
        earlier.add(record.delegation_id)
    stack = [(record, 0) for record in reversed(children[None])]
    while stack:
        record, depth = stack.pop()
        yield record, depth
        stack += [(child, depth + 1) for child in reversed(children[record.delegation_id])]
