"""Starts an agent's tool loop: afresh, after the records that it follows up, or where it was."""

from collections.abc import Container

from chatlas import UserTurn

from ..records import MASK, Entry, Outcome, ToolCall
from ..tools import unfinished
from ._clearance import WAS_ASKED
from ._delegation import Delegation
from ._exchange import Exchange
from ._job import Tree
from ._replay import is_unfinished, replay, result_of, turns_of


def exchange_for(delegation: Delegation) -> Exchange:
    earlier = [turn for record in delegation.earlier for turn in turns_of(record.transcript)]
    journal = delegation.tree.journal
    if not (journal and delegation.is_resumed):
        question = UserTurn([delegation.task, *delegation.attachments])
        return Exchange(delegation, [*earlier, question])

    entries = delegation.transcript.entries()
    turns, last_calls = replay(entries)
    results = {}
    for index, (place, call) in enumerate(last_calls.items()):
        entry = entries[place]
        if not is_unfinished(entry):
            results[index] = result_of(entry, call)
            continue
        delegation.transcript.reopen(call, place)
        if (delegation.id, place) in journal.waiting:
            call.extra[WAS_ASKED] = True
        elif not _only_delegates(entry, journal.records):
            results[index] = unfinished(call)
            delegation.transcript.finish_call(results[index], None)
    exchange = Exchange(delegation, [*earlier, *turns])
    exchange.resume(list(last_calls.values()), results)
    return exchange


def outcome_left_in(tree: Tree, delegation_id: str | None) -> Outcome | None:
    """Of a delegation that an earlier process ended, or that cannot go on."""
    left = tree.journal.records.get(delegation_id or "") if tree.journal else None
    return left.outcome if left and left.outcome.settled else None


def _only_delegates(entry: Entry, records: Container[str]) -> bool:
    """Such a call can be made again, since its child is on record before it does anything."""
    if not isinstance(entry, ToolCall) or entry.delegation_id is None:
        return False
    return entry.delegation_id in records or MASK not in entry.arguments
