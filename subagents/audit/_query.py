"""What is looked for, and where in an item it is."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from functools import cached_property
from typing import NamedTuple, get_args

from ..records import DelegationRecord, Settled, ToolCall, Unsettled
from ._items import DECIDED, decisions_in, tags_of, texts_of
from ._words import OVERFLOW, Term, Word, folded, pieces_of, tag, terms_in

MAX_QUERY_CHARS = 200
STATUSES = (*get_args(Settled), *get_args(Unsettled))

_DAY_SECONDS = 86_400
_BEFORE_CHARS, _AFTER_CHARS = 40, 100


class Match(NamedTuple):
    step: int
    snippet: tuple[str, str, str]
    call: ToolCall | None = None


@dataclass(frozen=True)
class Query:
    words: str = ""
    owner: str | None = None
    agent: str | None = None
    model: str | None = None
    status: str | None = None
    tool: str | None = None
    since: date | None = None
    until: date | None = None
    approvals: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.words, str):
            raise TypeError(f"The words must be a string, not {type(self.words).__name__}.")
        if len(self.words) > MAX_QUERY_CHARS:
            raise ValueError(f"A search may have at most {MAX_QUERY_CHARS} characters.")
        if self.status not in (None, *STATUSES):
            raise ValueError(f"The status must be one of {', '.join(STATUSES)}.")
        days_between(self.since, self.until)

    @cached_property
    def terms(self) -> list[Term]:
        return terms_in(self.words)

    @cached_property
    def tags(self) -> set[str]:
        facts = {"agent": self.agent, "model": self.model, "status": self.status, "tool": self.tool}
        tags = {tag(kind, value) for kind, value in facts.items() if value is not None}
        return tags | {DECIDED} if self.approvals else tags

    @property
    def period(self) -> tuple[float, float]:
        first, last = (_midnight(day) for day in days_between(self.since, self.until))
        return first, last + _DAY_SECONDS

    def for_index(self) -> list[list[Word]]:
        """An item can match only if it has all the words of one of these. None means any item."""
        tags = self.tags | {tag("owner", self.owner)} if self.owner is not None else self.tags
        chosen = [(each, False) for each in tags]
        words = [word for term in self.terms for word in term.words]
        if not words:
            return [chosen] if chosen else []
        return [[*chosen, *words], [*chosen, (OVERFLOW, False)]]

    def matches_in(self, item: DelegationRecord) -> list[Match]:
        """`item` is as the requester sees it. The index only suggested it."""
        start, end = self.period
        if not (self.tags <= tags_of(item) and start <= item.started_at.timestamp() < end):
            return []
        pieces = ((step, piece) for step, text in texts_of(item) for piece in pieces_of(text))
        texts = [(step, piece, folded(piece)) for step, piece in pieces] if self.terms else []
        if not all(any(term.is_in(plain) for *_, plain in texts) for term in self.terms):
            return []
        if self.approvals:
            calls = [(step, call) for step, call, _ in reversed(decisions_in(item))]
            chosen = [(step, call) for step, call in calls if self.tool in (None, call.name)]
            return [Match(step, _snippet(call.arguments, 0, 0), call) for step, call in chosen]
        if not self.terms:
            return [self._match_of_filters(item)]
        step, text, plain = max(texts, key=lambda each: sum(t.is_in(each[2]) for t in self.terms))
        first = next(term for term in self.terms if term.is_in(plain))
        return [Match(step, _snippet(text, *first.span_in(text)))]

    def _match_of_filters(self, item: DelegationRecord) -> Match:
        for step, entry in enumerate(item.transcript):
            if isinstance(entry, ToolCall) and entry.name == self.tool:
                return Match(step, _snippet(entry.arguments, 0, 0))
        step, text = (0, item.task) if item.task else next(iter(texts_of(item)), (0, ""))
        return Match(step, _snippet(text, 0, 0))


def days_between(since: date | None, until: date | None) -> tuple[date, date]:
    for day in (since, until):
        if day is not None and type(day) is not date:
            raise TypeError(f"A day must be a datetime.date, not {day!r}.")
    if since and until and since > until:
        raise ValueError(f"The first day, {since}, is after the last, {until}.")
    return since or date.min, until or date.max


def _midnight(day: date) -> float:
    return datetime.combine(day, time(), UTC).timestamp()


def _snippet(text: str, start: int, end: int) -> tuple[str, str, str]:
    before = "…" * (start > _BEFORE_CHARS) + text[max(0, start - _BEFORE_CHARS) : start]
    after = text[end : end + _AFTER_CHARS] + "…" * (len(text) > end + _AFTER_CHARS)
    before, found, after = (re.sub(r"\s+", " ", each) for each in (before, text[start:end], after))
    return before, found, after
