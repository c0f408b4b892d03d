"""The records that are saved with one conversation."""

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

from .._exceptions import log_unexpected
from ..records import VALUES_KEY, Archive, Encoded, NoRoom, RedactionFault, Scope
from ..runtime import Delegation
from ._access import Access
from ._saved_state import STATE_KEY, SavedState

DEFAULT_MAX_BYTES = 16 * 1024**2

_NOT_SAVED = "New subagents were not saved"


class SavedRecords:
    def __init__(
        self, values: Mapping[str, Any] | None = None, *, after: "SavedRecords | None" = None
    ) -> None:
        """`values` are the stored ones. `after` is what the same lead had open before."""
        values = values or {}
        self.archive: Archive = Archive(
            values.get(VALUES_KEY), after=after.archive if after else None
        )
        self.state = SavedState(values.get(STATE_KEY))
        # As another tab has saved them since. These are only shown, and never saved from.
        self.later = Archive()
        self.max_bytes = DEFAULT_MAX_BYTES  # as at the last save
        self.save_problem: str | None = None
        self.read_problem: str | None = None

    def add(self, live: Iterable[Delegation], access: Access | None, max_bytes: int) -> None:
        """Add what is new in `live`. `access` is None if it was refused. Never raises."""
        self.max_bytes = max_bytes
        try:
            self.save_problem = self._add(live, access, max_bytes)
        except NoRoom as reason:
            self.save_problem = f"{_NOT_SAVED}: {reason}."
        except Exception as error:
            self.note_fault(error)

    def to_store(self) -> dict[str, Any]:
        values = {VALUES_KEY: self.archive.value, STATE_KEY: self.state.value}
        return {key: value for key, value in values.items() if value is not None}

    def note_fault(self, error: Exception) -> None:
        self.save_problem = f"{_NOT_SAVED}: {type(error).__name__} was raised."
        log_unexpected("Saving a conversation's subagents failed.", error)

    def _add(self, live: Iterable[Delegation], access: Access | None, max_bytes: int) -> str | None:
        if access is None:
            return "The last save added no subagents: the disclosure policy refused it."
        finished = self.archive.finished()
        records, withheld, problem = [], [], None
        for delegation in live:
            if delegation.id in finished:
                continue
            try:
                records.append(access.redacted(delegation.record(stub=True)))
            except RedactionFault as fault:
                withheld.append(delegation.id)
                problem = f"Some subagents were not saved: {fault}."
        self.archive.add(
            access.scope,
            records,
            withheld=withheld,
            max_bytes=max_bytes,
            max_record_bytes=access.policy.max_bytes,
        )
        return problem

    def absorb(self, before: object, after: object) -> object:
        if before != after:
            self.archive.take_changes(Archive(before), Archive(after), self.max_bytes)
        return self.archive.value

    def absorb_state(self, stored: Mapping[str, Any]) -> dict[str, Any]:
        self.state.absorb(stored.get(STATE_KEY))
        return {} if self.state.value is None else {STATE_KEY: self.state.value}

    def add_to(self, stored: object, before: object, after: object) -> object:
        archive = Archive(stored)
        archive.take_changes(Archive(before), Archive(after), self.max_bytes)
        return archive.value

    def current(self, scope: Scope, own: Container[str], alive: Container[str]) -> list[Encoded]:
        """As they stand now. A stub that is neither our `own` nor `alive` was interrupted."""
        items = {item.id: item for item in self.archive.items(scope)}
        for item in self.later.items(scope):
            is_settled_here = item.id in items and items[item.id].outline.outcome.settled
            if item.id not in own and not is_settled_here:
                items[item.id] = item
        return [
            item if key in own or key in alive else as_interrupted(item)
            for key, item in items.items()
        ]

    def problems(self, scopes: Sequence[Scope]) -> list[str]:
        faults = filter(None, [self.save_problem, self.read_problem, self.state.problem])
        return [*self.archive.problems(*scopes), *faults]


def as_interrupted(item: Encoded) -> Encoded:
    if item.outline.outcome.settled:
        return item
    outcome = item.outline.outcome.model_copy(update={"status": "interrupted"})
    return Encoded(item.record.model_copy(update={"outcome": outcome}))
