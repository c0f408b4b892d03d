"""Starts an agent's tool loop: afresh, after the records that it follows up, or where it was."""

import json
from collections.abc import Sequence

from chatlas import ContentToolRequest, Turn, UserTurn

from ..records import MASK, Entry, Outcome, ToolCall
from ..tools import unfinished
from ._clearance import WAS_ASKED, WAS_CLEARED
from ._delegation import Delegation
from ._exchange import Exchange
from ._job import Tree
from ._replay import calls_in, is_unfinished, replay, result_of, turns_of


def exchange_for(delegation: Delegation) -> Exchange:
    earlier = [turn for record in delegation.earlier for turn in turns_of(record)]
    journal = delegation.tree.journal
    if not (journal and delegation.is_resumed):
        question = UserTurn([delegation.task, *delegation.attachments])
        return Exchange(delegation, [*earlier, question])

    entries = delegation.transcript.entries()
    turns, last_calls = replay(entries, delegation.id)
    _recall_refusals(turns, entries, delegation.tree)
    results = {}
    for index, (place, call) in enumerate(last_calls.items()):
        entry = entries[place]
        if not is_unfinished(entry):
            results[index] = result_of(entry, call)
            continue
        delegation.transcript.reopen(call, place)
        assert isinstance(entry, ToolCall)
        if (delegation.id, len(calls_in(entries[:place]))) in journal.waiting:
            call.extra[WAS_ASKED] = True
        elif entry.delegation_id in journal.records:
            # It only waits for its child again, which is on record before it does anything.
            edited = entry.approval and entry.approval.arguments
            call.extra[WAS_CLEARED] = json.loads(edited) if edited else call.arguments
        elif entry.delegation_id is None or MASK in entry.arguments:
            results[index] = unfinished(call)
            delegation.transcript.finish_call(results[index], None)
    exchange = Exchange(delegation, [*earlier, *turns])
    exchange.resume(list(last_calls.values()), results)
    return exchange


def outcome_left_in(tree: Tree, delegation_id: str | None) -> Outcome | None:
    """Of a delegation that an earlier process ended, or that cannot go on."""
    left = tree.journal.records.get(delegation_id or "") if tree.journal else None
    return left.outcome if left and left.outcome.settled else None


def is_taken_up(tree: Tree, delegation_id: str | None) -> bool:
    """Whether it began in an earlier stretch of its job, and so has its attachments."""
    return tree.journal is not None and delegation_id in tree.journal.records


def _recall_refusals(turns: Sequence[Turn], entries: Sequence[Entry], tree: Tree) -> None:
    calls = (c for turn in turns for c in turn.contents if isinstance(c, ContentToolRequest))
    for call, entry in zip(calls, calls_in(entries), strict=True):
        if entry.approval and entry.approval.status == "rejected":
            tree.refusals.add(call)
