"""The root of our errors, and how any error is logged. It imports nothing of ours."""

import logging
import traceback

MAX_CAUSES = 4

log = logging.getLogger("subagents")


class SubagentsError(Exception):
    """Every error class of this package descends from it.

    A wrong argument is a plain `TypeError` or `ValueError`, and a subagent's failure is no
    exception but an outcome in its record. Raise this class itself in a tool, and its message
    reaches the model and the record with no type's name before it.

    Example:
        >>> try:
        ...     lead.chat("Hello")
        ... except SubagentsError as error:
        ...     print(error)
    """


def outline(error: BaseException) -> str:
    """For the log: types and HTTP statuses, since a provider's message can quote the request."""
    return ", from ".join(map(_kind_of, _with_causes(error)))


def log_unexpected(what_happened: str, error: BaseException) -> None:
    """With the traceback, but no message and no source, which may hold a conversation's text."""
    lines = [what_happened]
    for each in _with_causes(error):
        lines.append("Traceback (most recent call last):" if each is error else "Caused by:")
        for frame, number in traceback.walk_tb(each.__traceback__):
            code = frame.f_code
            lines.append(f'  File "{code.co_filename}", line {number}, in {code.co_name}')
        lines.append(_kind_of(each))
    log.error("%s", "\n".join(lines))


def _with_causes(error: BaseException) -> list[BaseException]:
    chain = [error]
    while chain[-1].__cause__ is not None and len(chain) < MAX_CAUSES:
        chain.append(chain[-1].__cause__)
    return chain


def _kind_of(error: BaseException) -> str:
    status = getattr(error, "status_code", None) or getattr(error, "code", None)
    return type(error).__name__ + (f" (HTTP {status})" if type(status) is int else "")
