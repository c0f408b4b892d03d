"""Conversations with records, put straight into a store, and the people who ask about them."""

import secrets
from datetime import UTC, datetime, timedelta

from chatlas import AssistantTurn, UserTurn
from shinychat.types import ConversationPartition, ConversationRecord

from subagents import Audit
from subagents.app._viewer import VIEWING, Viewer
from subagents.history._shinychat import stored_turn
from subagents.records import Archive, DelegationRecord, Message, Outcome, ToolCall, Usage

THEN = datetime(2026, 3, 2, 12, tzinfo=UTC)


def worked(*steps, task="A task.", answer="Done.", status="completed", day=0, **fields):
    """Each step is a call, or else a result of `look_up`."""
    calls = [
        step
        if isinstance(step, ToolCall)
        else ToolCall(name="look_up", arguments="{}", result=step)
        for step in steps
    ]
    start = THEN + timedelta(days=day)
    usual = {
        "delegation_id": secrets.token_hex(8),
        "agent": "worker",
        "model": "P/small",
        "usage": Usage(requests=2, input_tokens=30, output_tokens=10, cost=0.25),
    }
    return DelegationRecord(
        task=task,
        started_at=start,
        ended_at=start + timedelta(seconds=2),
        outcome=Outcome(status=status, answer=answer),
        transcript=(Message(role="user", text=task), *calls),
        **usual | fields,
    )


def conversation_of(owner, records, *, id="c1", asked="Go.", answered="Gone."):
    stored = ConversationRecord(id=id, title=f"Title of {id}", created_at=THEN, updated_at=THEN)
    stored.client_info = {"provider": "P", "model": "large"}
    stored.append_linear([stored_turn(UserTurn(asked))])
    stored.append_linear([stored_turn(AssistantTurn(answered, tokens=(70, 30, 0), cost=1.0))])
    stored.updated_at = THEN
    archive = Archive()
    archive.add({"owner": owner, "chat_conversation_id": id}, list(records), max_bytes=10**8)
    stored.values = {"subagents": archive.value} if records else {}
    return stored


def place_of(owner):
    return ConversationPartition("chat", owner)


async def file(store, owner, *records, **options):
    stored = conversation_of(owner, records, **options)
    await store.put(place_of(owner), stored)
    return stored


def audit_by(store, name, *, sees="full", is_auditor=False):
    """Under the app's own policy."""
    return Audit(store, disclosure=VIEWING, requester=Viewer(name, sees, is_auditor), name=name)


def auditor(store, sees="full"):
    return audit_by(store, "user:eve", sees=sees, is_auditor=True)
