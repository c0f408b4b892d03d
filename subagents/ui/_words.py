"""A record's facts in plain words."""

from ..history._history import Status
from ..records import Approval, DelegationRecord, Retention, Usage

_REASONS = {
    "size": "to keep within a size limit",
    "redacted": "by the disclosure policy",
    "unfinished": "because the subagent had not finished when it was last saved",
}

STEERING = {"delivered": "Steering", "undelivered": "Steering that came too late to be delivered"}


def status_label(record: DelegationRecord) -> str:
    return record.outcome.status.replace("_", " ").capitalize()


def duration(record: DelegationRecord) -> str | None:
    if record.ended_at is None:
        return None
    seconds = max(0, (record.ended_at - record.started_at).total_seconds())
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 60 else f"{int(seconds // 60)} min {int(seconds % 60)} s"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def cost(usage: Usage) -> str:
    if usage.cost is None:
        return "cost unknown"
    if usage.cost == 0:
        return "no cost"
    return "under $0.0001" if usage.cost < 0.0001 else f"${usage.cost:,.4f}"


def usage_line(usage: Usage) -> str:
    requests, calls = count(usage.requests, "request"), count(usage.tool_calls, "tool call")
    return " · ".join([requests, calls, count(usage.total_tokens, "token"), cost(usage)])


def decision(tool: str, approval: Approval) -> str:
    verb = "refused" if approval.status == "rejected" else "approved"
    by = f" by {approval.by}" if approval.by else ""
    edit = f", with the arguments changed to {approval.arguments}" if approval.arguments else ""
    why = f" {approval.reason}" if approval.reason else ""
    return f"The call to {tool} was {verb}{by} at {approval.at:%H:%M} UTC{edit}.{why}"


def retention_note(retention: Retention) -> str | None:
    verb = {"shortened": "shortened", "omitted": "left out"}.get(retention.transcript)
    why = f" {_REASONS[retention.reason]}" if retention.reason else ""
    return f"The transcript was {verb}{why}." if verb else None


def status_notes(status: Status) -> list[str]:
    notes = [status.problem] if status.problem else []
    if status.left_out:
        notes.append(f"{count(status.left_out, 'subagent')} did not fit in the saved conversation.")
    return notes
