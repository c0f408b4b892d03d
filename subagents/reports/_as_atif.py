"""A report in the Agent Trajectory Interchange Format, with each subagent nested in its parent."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import orjson

from .._version import __version__
from ..agents import Said
from ..records import Entry, Gap, Message, Thinking, ToolCall, Usage
from ..runtime import LEAD, is_unfinished, total
from . import _words
from ._report import Format, Report, Section
from ._tree import Node, walk

VERSION = "ATIF-v1.8"
_MAX_NESTING = 20  # Deeper ones are listed at this level.

Json = dict[str, Any]


def as_atif(report: Report) -> str:
    sections, spending = list(report.sections()), report.spending
    roots = [root for section in sections for root in section.roots]
    trajectory = _trajectory(
        report.conversation_id,
        {"name": LEAD},
        [step for section in sections for step in _steps_of_reply(section, report)],
        total([spending.lead, spending.lead_elsewhere]),
        [_subagent(root, report) for root in roots],
    )
    trajectory |= {
        "session_id": report.conversation_id,
        "notes": " ".join(report.notes) or None,
        "extra": {"title": report.title, "total_usage": spending.whole.model_dump()},
    }
    return json.dumps(trajectory, indent=2, ensure_ascii=False) + "\n"


def _trajectory(id: str, agent: Json, steps: list[Json], own: Usage, below: list[Json]) -> Json:
    steps = steps or [{"source": "system", "message": "Nothing was said."}]  # It needs one.
    for number, step in enumerate(steps, 1):
        step["step_id"] = number
        for call in step.get("tool_calls", ()):
            (result,) = step["observation"]["results"]
            call["tool_call_id"] = result["source_call_id"] = f"call-{number}"
    return {
        "schema_version": VERSION,
        "trajectory_id": id,
        "agent": {"version": __version__, **agent},
        "steps": steps,
        "final_metrics": {
            "total_prompt_tokens": own.input_tokens + own.cached_tokens,
            "total_cached_tokens": own.cached_tokens,
            "total_completion_tokens": own.output_tokens,
            "total_cost_usd": own.cost,
            "total_steps": len(steps),
        },
        "subagent_trajectories": below or None,
    }


def _steps_of_reply(section: Section, report: Report) -> Iterator[Json]:
    yield {
        "source": "user" if section.asked else "system",
        "message": section.title,
        "timestamp": _time(section.asked_at),
        "extra": {"attached": section.attached, "feedback": report.feedback_on(section.key)},
    }
    for step in section.steps:
        if isinstance(step, Said):
            yield _step(step.entry, ()) | {"extra": {"speaker": step.speaker or LEAD}}
        else:
            yield _start_of(step)


def _subagent(node: Node, report: Report) -> Json:
    record, outcome = node.record, node.record.outcome
    below = walk(node.children) if node.depth == _MAX_NESTING else node.children
    children = below if node.depth <= _MAX_NESTING else []
    first = record.transcript[0] if record.transcript else None
    steps: list[Json] = []
    if isinstance(first, Message) and first.prompt:
        steps.append({"source": "system", "message": first.prompt})
    steps.append({"source": "user", "message": record.task, "timestamp": _time(record.started_at)})
    steps += [_step(entry, children) for entry in record.transcript[1:]]
    called = {entry.delegation_id for entry in record.transcript if isinstance(entry, ToolCall)}
    steps += [_start_of(child) for child in children if child.record.delegation_id not in called]
    if outcome.answer and steps[-1]["message"].strip() != outcome.answer.strip():
        steps.append({"source": "agent", "message": outcome.answer})
    agent = {"name": record.agent, "model_name": record.model}
    nested = [_subagent(child, report) for child in children]
    return _trajectory(record.delegation_id, agent, steps, record.usage, nested) | {
        "notes": " ".join(_words.notes_on(record, masked=False)) or None,
        "extra": {
            "status": outcome.status,
            "error": outcome.error,
            "parent_id": record.parent_id,
            "ended_at": _time(record.ended_at),
            "files": [file.name for file in outcome.files],
            "feedback": report.feedback_on(record.delegation_id),
        },
    }


def _step(entry: Entry, children: Sequence[Node]) -> Json:
    match entry:
        case Gap():
            return {"source": "system", "message": _words.gap(entry.entries)}
        case Thinking():
            return {"source": "agent", "message": "", "reasoning_content": entry.text}
        case Message(role="user"):
            return {"source": "system" if entry.notice else "user", "message": entry.text}
        case Message():
            return {"source": "agent", "message": entry.text}
        case ToolCall():
            is_nested = any(each.record.delegation_id == entry.delegation_id for each in children)
            return _call(entry, entry.delegation_id if is_nested else None)


def _start_of(node: Node) -> Json:
    """For a delegation that no call in a transcript stands for."""
    record = node.record
    arguments = json.dumps({"agent": record.agent, "task": record.task})
    answer, error = record.outcome.answer or "", record.outcome.error
    call = ToolCall(name="delegate", arguments=arguments, result=answer, error=error)
    return _call(call, record.delegation_id) | {"timestamp": _time(record.started_at)}


def _call(call: ToolCall, started: str | None) -> Json:
    error = _words.UNFINISHED_CALL if is_unfinished(call) else call.error
    approval = call.approval.model_dump(mode="json") if call.approval else None
    result = {
        "content": error or call.result,
        "subagent_trajectory_ref": [{"trajectory_id": started}] if started else None,
        "extra": {
            "is_error": error is not None,
            "is_preview": call.reference is not None,
            "files": [file.name for file in call.files],
        },
    }
    made = {"function_name": call.name, "arguments": _arguments(call.arguments)}
    return {
        "source": "agent",
        "message": "",
        "tool_calls": [made | {"extra": {"approval": approval}}],
        "observation": {"results": [result]},
    }


def _arguments(text: str) -> Json:
    """The format wants an object, and masking or shortening may have left none."""
    with suppress(ValueError):
        orjson.loads(text)  # Unlike `json`, it refuses NaN and lone surrogates.
        arguments = json.loads(text)
        if isinstance(arguments, dict):
            return arguments
    return {"text": text}


def _time(moment: datetime | None) -> str | None:
    return moment.isoformat() if moment else None


FORMAT = Format("ATIF", "atif.json", "application/json", as_atif)
