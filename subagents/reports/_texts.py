"""Finds text in a record."""

import re
from collections.abc import Iterator
from typing import Any

from ..records import MASK, DelegationRecord, Message, Thinking, ToolCall

MAX_QUERY_CHARS = 200
_CONTEXT_CHARS = 30


def texts_in(record: DelegationRecord) -> Iterator[tuple[int, str]]:
    """Each text, with the index of its transcript entry. The task and the outcome count as 0."""
    facts = (record.agent, record.task, record.outcome.answer, record.outcome.error)
    yield from ((0, text) for text in facts if text)
    yield from ((0, file.name) for file in record.outcome.files)
    for index, entry in enumerate(record.transcript):
        texts: list[str | None] = []
        if isinstance(entry, Message | Thinking):
            texts = [entry.text]
        elif isinstance(entry, ToolCall):
            texts = [entry.name, entry.arguments, entry.result, entry.error]
            texts += [entry.card.text, entry.card.markdown] if entry.card else []
        yield from ((index, text) for text in texts if text)


def has_masks(record: DelegationRecord) -> bool:
    return any(MASK in text for _, text in texts_in(record))


def search(record: DelegationRecord, query: str) -> dict[str, Any] | None:
    """Where the query's first word is, if the record holds all its words, in any case."""
    words = query.lower().split()
    first = words[0]
    texts = [(step, text, text.lower()) for step, text in texts_in(record)]
    if not all(any(word in lower for _, _, lower in texts) for word in words):
        return None
    step, text, lower = next(found for found in texts if first in found[2])
    text = text if len(text) == len(lower) else lower  # A few letters grow in lower case.
    start = lower.index(first)
    end = start + len(first)
    before = text[max(0, start - _CONTEXT_CHARS) : start]
    if start > _CONTEXT_CHARS:
        before = f"…{before}"
    pieces = (before, text[start:end], text[end : end + 3 * _CONTEXT_CHARS])
    return {"step": step, "snippet": [re.sub(r"\s+", " ", piece) for piece in pieces]}
