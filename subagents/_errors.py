"""Turns exceptions into text that is safe to store, show and log."""

from ._exceptions import SubagentsError
from .records import cut, mask_secrets, well_formed

MAX_ERROR_CHARS = 2_000


class Refusal(SubagentsError):
    """An error whose message is already written for its reader."""


class LimitReached(Refusal):
    """An agent was stopped by a limit."""


def describe(error: BaseException) -> str:
    try:
        message = str(error)
    except Exception:
        message = ""
    if message == "Event loop is closed":
        message += ". A client cannot be used in a second asyncio.run(): use delegate_sync()"
    is_written_for_its_reader = isinstance(error, Refusal) or type(error) is SubagentsError
    if not is_written_for_its_reader:
        message = f"{type(error).__name__}: {message}" if message else type(error).__name__
    return cut(mask_secrets(well_formed(message)), MAX_ERROR_CHARS)
