"""The policy that decides who sees which part of a record."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import orjson

from .._exceptions import SubagentsError, log_unexpected
from ._models import DelegationRecord, Outcome, without_transcript
from ._text import map_text, well_formed

MIN_BYTES = 1024

Scope = dict[str, Any]


class DisclosureError(PermissionError, SubagentsError):
    """The requester may not see these records."""


class RedactionFault(SubagentsError):
    """The redactor gave no usable record. The message holds nothing from the record."""


@dataclass(frozen=True)
class DelegationDisclosure:
    """Who may see delegation records, and how much of them. By default, nobody.

    Args:
        authorize: `(requester, scope) -> bool`. Only `True` allows.
        redact: `(record, requester) -> record`, which returns a changed copy.
        max_bytes: Bounds each read, and each record when it is first saved.

    Example:
        >>> DelegationDisclosure(authorize=lambda user, scope: user == scope["owner"])
    """

    authorize: Callable[[Any, Scope], object] | None = None
    redact: Callable[[DelegationRecord, Any], DelegationRecord] | None = None
    max_bytes: int | None = None

    def __post_init__(self) -> None:
        for name in ("authorize", "redact"):
            function = getattr(self, name)
            if function is not None:
                check_function(name, function, arguments=2)
        if self.max_bytes is not None:
            check_max_bytes(self.max_bytes)


def allows(policy: DelegationDisclosure, requester: object, scope: Scope) -> bool:
    if policy.authorize is None:
        return False
    try:
        return policy.authorize(requester, scope) is True
    except Exception as error:
        log_unexpected("authorize raised, so access was refused.", error)
        return False


def redacted(
    policy: DelegationDisclosure, record: DelegationRecord, requester: object
) -> DelegationRecord:
    if policy.redact is None:
        return record
    try:
        result: object = policy.redact(record, requester)
    except Exception as error:
        raise RedactionFault(f"redact raised {type(error).__name__}") from None
    is_only_previewed = record.outcome.reference and record.outcome.data is not None
    if result is record and not is_only_previewed:
        return record
    if not isinstance(result, DelegationRecord):
        raise RedactionFault(f"redact returned {type(result).__name__}, not a record")
    try:
        # model_copy() checks nothing, and what is saved has to read back.
        fields = result.model_dump(warnings=False)
        fields["transcript"] = fields["transcript"] or ()
        result = map_text(DelegationRecord.model_validate(fields), well_formed)
    except ValueError:
        raise RedactionFault("redact returned a record that is not valid") from None
    if result.delegation_id != record.delegation_id:
        raise RedactionFault("redact changed a delegation_id")
    result = _with_data_as_answer(result, record.outcome)
    if result.outcome.reference and result.outcome.data is not None:
        result = _with_whole_data_redacted(policy, result, requester)
    if record.transcript and not result.transcript:
        return without_transcript(result, "redacted")
    return result


def _with_whole_data_redacted(
    policy: DelegationDisclosure, record: DelegationRecord, requester: object
) -> DelegationRecord:
    """The redactor has seen only a preview of the answer's text."""
    answer = orjson.dumps(record.outcome.data).decode()
    whole = record.outcome.model_copy(update={"answer": answer, "reference": None})
    holder = record.model_copy(update={"outcome": whole, "transcript": ()})
    data = redacted(policy, holder, requester).outcome.data
    return record.model_copy(update={"outcome": record.outcome.model_copy(update={"data": data})})


def _with_data_as_answer(result: DelegationRecord, before: Outcome) -> DelegationRecord:
    """What a redactor takes from a typed answer's text must not be left in its data."""
    after = result.outcome
    if (
        after.reference
        or after.data is None
        or after.data != before.data
        or after.answer == before.answer
    ):
        return result
    try:
        data = orjson.loads(after.answer or "")
    except ValueError:
        data = None
    return result.model_copy(update={"outcome": after.model_copy(update={"data": data})})


def check_max_bytes(max_bytes: object) -> None:
    if isinstance(max_bytes, bool) or not isinstance(max_bytes, int):
        raise TypeError(f"max_bytes must be a whole number of bytes, not {max_bytes!r}.")
    if max_bytes < MIN_BYTES:
        raise ValueError(f"max_bytes must be at least {MIN_BYTES}, not {max_bytes}.")


def check_function(name: str, function: object, *, arguments: int) -> None:
    """Refuse now what would otherwise show up later, as a silent refusal."""
    wanted = f"{name} must be a function of {arguments or 'no'} arguments"
    if not callable(function):
        raise TypeError(f"{wanted}, not {type(function).__name__}.")
    if inspect.iscoroutinefunction(function):
        raise TypeError(f"{name} cannot be async, because shinychat's save callback is not.")
    try:
        inspect.signature(function).bind(*[None] * arguments)
    except TypeError:
        raise TypeError(f"{wanted}.") from None
    except ValueError:
        pass  # Some built-in callables have no signature to check.
