"""How a reply that did not end well says so, and how that is read back from its turns."""

from collections.abc import Sequence
from typing import Literal

from chatlas import Turn
from chatlas.types import ContentText, ContentThinking

from .._errors import describe
from ..markup import as_code
from ..models import NO_TEXT, advice_on, is_remark
from ..records import Settled, Unsettled

Ending = Literal["interrupted", "failed", "timed_out", "empty"]

CONTINUE = "Please continue from where you were interrupted."
TRY_AGAIN = "Please try again."

_ENDINGS = {
    "running": "was still being written",
    "cancelled": "was stopped",
    "failed": "failed",
    "limit_reached": "reached a limit",
    "timed_out": "ran out of time",
}


def closing_note(status: Settled | Unsettled) -> str:
    return f"*(This reply {_ENDINGS.get(status, 'was interrupted')}.)*"


def not_delivered(messages: Sequence[str]) -> str:
    quoted = "\n\n".join(map(as_code, messages))
    return f"\n\n*(The reply ended before this reached it:)*\n\n{quoted}"


def explanation(error: Exception, *, names_cause: bool) -> str:
    """As Markdown. An app that hides errors shows only the advice."""
    advice = advice_on(error)
    if not names_cause:
        return advice or "Try again, or tell whoever runs the app."
    cause = as_code(describe(error))
    return f"{advice}\n\n{cause}" if advice else cause


def bad_ending_of(turns: Sequence[Turn]) -> Ending | None:
    """That of the last reply, if asking again may help."""
    if not turns or turns[-1].role != "assistant":
        return None
    last = turns[-1]
    for status in ("interrupted", "failed", "timed_out"):
        if last.text.endswith(closing_note(status)):
            return status
    shown = (c for c in last.contents if not is_remark(c) and not isinstance(c, ContentThinking))
    is_empty = all(isinstance(c, ContentText) and c.text.strip() in ("", NO_TEXT) for c in shown)
    return "empty" if is_empty else None
