"""Copies of shinychat's conversation record: as it is, and with a reply still under way."""

import hashlib
import json
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import groupby

from chatlas import Turn, UserTurn
from shinychat.types import ConversationRecord

from ..agents import question_text
from ..conversations import snapshot
from ..runtime import is_question
from ._shinychat import first_title, stored_turn


def first_record(conversation_id: str, question: Turn) -> ConversationRecord:
    now = datetime.now(UTC).replace(microsecond=0)
    # shinychat's own title would show the markup round an attached file.
    title = first_title([stored_turn(UserTurn(question_text(question)))])
    return ConversationRecord(id=conversation_id, title=title, created_at=now, updated_at=now)


def with_unsaved_turns(record: ConversationRecord, turns: Sequence[Turn]) -> ConversationRecord:
    """Add the turns that shinychat has yet to add. Give it a copy, and never shinychat's own."""
    for asked, run in groupby(turns[len(record.path_turns()) :], key=is_question):
        stored = [stored_turn(turn) for turn in run]
        # A node is one question, or one whole reply.
        for group in [[turn] for turn in stored] if asked else [stored]:
            # The file store never rewrites a node, so one that may yet change is named by
            # its content. shinychat reads only the number.
            _rename_leaf(record, record.append_linear(group), _digest(group))
    later = record.children_of(record.current_leaf)
    if later:
        # An edit has cut the branch short, and its new message has not arrived.
        record = snapshot(record)  # This changes nodes above the leaf, which copies share.
        record.set_current_leaf(record.subtree_leaf(later[-1]))
    return record


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:12]


def _rename_leaf(record: ConversationRecord, leaf: str, suffix: str) -> None:
    name = f"{leaf}_{suffix}"
    node = record.nodes[name] = record.nodes.pop(leaf)
    if node.parent:
        parent = record.nodes[node.parent]
        parent.children[-1] = parent.selected_child = name
    record.current_leaf = name
