"""A record's facts in plain words, for the panel, the exports and the terminal alike."""

from collections.abc import Sequence
from datetime import UTC, datetime

from ..conversations import Rating, Status
from ..records import Approval, DelegationRecord, Message, Retention, Usage, counted
from ..runtime import ASK_USER, total
from ._tree import Node, records_under

_REASONS = {
    "size": "to keep within a size limit",
    "redacted": "by the disclosure policy",
    "unfinished": "because the subagent had not finished when it was last saved",
}
_ENDINGS = {
    "queued": "It waits for a turn, since only so many subagents may work at once.",
    "cancelled": "It was stopped before it finished.",
    "interrupted": "Its tab or its server went away before it finished.",
}

STEERING = {"delivered": "Steering", "undelivered": "Steering that came too late to be delivered"}
# So that no status is told by colour alone.
MARKS = {
    "queued": "○",
    "running": "●",
    "waiting": "◆",
    "completed": "✓",
    "failed": "✕",
    "cancelled": "■",
    "timed_out": "◷",
    "limit_reached": "▲",
    "interrupted": "◌",
}
FROM_CODE = "Started by the app"
UNFINISHED_CALL = "This call did not finish."


def status_label(status: str) -> str:
    return status.replace("_", " ").capitalize()


def kind_of(record: DelegationRecord) -> str | None:
    if record.continues:
        return "Follow-up"
    if record.direct:
        return "Asked by the user"
    return "In the background" if record.background else None


def label_of(message: Message) -> str | None:
    """For a message in the user's place that no user wrote as a task."""
    if message.notice:
        return "From the app"
    return STEERING[message.steering] if message.steering else None


def worked_seconds(record: DelegationRecord) -> float:
    return _elapsed(record) if record.worked_seconds is None else record.worked_seconds


def duration(record: DelegationRecord) -> str | None:
    if record.ended_at is None:
        return None
    worked = worked_seconds(record)
    waited = _elapsed(record) - worked
    return time_taken(worked) + (f" (and {time_taken(waited)} waiting)" if waited >= 0.001 else "")


def period(record: DelegationRecord) -> str:
    times = (time.astimezone(UTC) for time in (record.started_at, record.ended_at) if time)
    return " to ".join(f"{time:%Y-%m-%d %H:%M:%S}" for time in times) + " UTC"


def moment(verb: str, time: datetime | None) -> str:
    return f"{verb} {time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC" if time else ""


def _elapsed(record: DelegationRecord) -> float:
    return max(0, ((record.ended_at or record.started_at) - record.started_at).total_seconds())


def time_taken(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 60 else f"{int(seconds // 60)} min {int(seconds % 60)} s"


def cost(usage: Usage) -> str:
    if usage.cost is None:
        return "cost unknown"
    if usage.cost == 0:
        return "no cost"
    if usage.cost < 0.0001:
        return "under $0.0001"
    return f"${usage.cost:,.{4 if usage.cost < 1 else 2}f}"


def spent(usage: Usage, remark: str = "") -> str:
    tokens = counted(usage.total_tokens, "token") + remark
    return f"{tokens} · {cost(usage)}" if usage.total_tokens or usage.cost else tokens


def usage_line(usage: Usage) -> str:
    if not usage.requests:
        return f"No requests of its own · {counted(usage.tool_calls, 'tool call')}"
    requests, calls = counted(usage.requests, "request"), counted(usage.tool_calls, "tool call")
    return " · ".join([requests, calls, counted(usage.total_tokens, "token"), cost(usage)])


def subtree_line(node: Node) -> str | None:
    below = sum(1 for _ in node.walk()) - 1
    return f"With {counted(below, 'subagent')}: {spent(node.total)}" if below else None


def failures_below(node: Node) -> str | None:
    bad = _unsuccessful(records_under(node.children))
    return f"{counted(bad, 'subagent')} below it did not succeed" if bad else None


def _unsuccessful(records: Sequence[DelegationRecord]) -> int:
    return sum(each.outcome.status in ("failed", "timed_out", "limit_reached") for each in records)


def totals_line(records: Sequence[DelegationRecord], lead: Usage) -> str:
    if not records:
        return spent(lead)
    bad = _unsuccessful(records)
    number = counted(len(records), "subagent") + (f" ({bad:,} unsuccessful)" if bad else "")
    own = f" (the lead's {lead.total_tokens:,} included)" if lead.total_tokens else ""
    return f"{number} · {spent(total([lead, *(each.usage for each in records)]), own)}"


def decision(tool: str, approval: Approval) -> str:
    verb = "refused" if approval.status == "rejected" else "approved"
    by = f" by {approval.by}" if approval.by else ""
    edit = f", with the arguments changed to {approval.arguments}" if approval.arguments else ""
    why = f" {approval.reason}" if approval.reason else ""
    if tool == ASK_USER:
        verb = "left unanswered" if approval.status == "rejected" else "answered"
        return f"The question was {verb}{by} at {approval.at:%H:%M} UTC.{why}"
    return f"The call to {tool} was {verb}{by} at {approval.at:%H:%M} UTC{edit}.{why}"


def feedback(rating: Rating | None) -> str:
    return f"Feedback: thumb {rating.thumb}. {rating.note}".strip() if rating else ""


def preview(characters: int) -> str:
    return f"This is only the start of {characters:,} characters."


def gap(entries: int) -> str:
    return f"{counted(entries, 'step')} left out here, to keep within a size limit."


def notes_on(record: DelegationRecord, *, masked: bool) -> list[str]:
    """What a reader should know about how it ended, and about what is missing."""
    ending = None if record.outcome.error else _ENDINGS.get(record.outcome.status)
    secrets = "Text that looked like a secret is shown as [masked]." if masked else None
    follows = record.continues and f"It follows up the delegation {record.continues[:8]}."
    return list(filter(None, [follows, ending, _retention_note(record.retention), secrets]))


def left_out(number: int) -> str:
    return f"{counted(number, 'subagent')} did not fit in the saved conversation."


def status_notes(status: Status) -> list[str]:
    notes = [status.problem] if status.problem else []
    if status.left_out:
        notes.append(left_out(status.left_out))
    if status.without_transcript:
        number = counted(status.without_transcript, "subagent")
        notes.append(f"The saved conversation has no transcript for {number}. Each says why.")
    return notes


def _retention_note(retention: Retention) -> str | None:
    verb = {"shortened": "shortened", "omitted": "left out"}.get(retention.transcript)
    why = f" {_REASONS[retention.reason]}" if retention.reason else ""
    return f"The transcript was {verb}{why}." if verb else None
