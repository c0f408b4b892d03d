"""The tree of jobs: a delegation's life, budgets, approvals and the tool loop. Internal."""

from ._approvals import MAX_ARGUMENT_CHARS, ApprovalRequest, Approvals, Approver, cleared, refuser
from ._background import finish, under_way
from ._delegation import Agent, Delegation, check_name, summary_of
from ._exchange import Exchange
from ._graph import Node
from ._handoff import Handoff, Stack
from ._handoff_turns import (
    RETURNED,
    SPEAKER,
    add_speech,
    leave_open,
    left_open,
    speaker_turns,
    without_handoffs,
)
from ._job import LEAD, Allowance, Call, Job, Kept, ResultStore, Tree, current_call
from ._large import READ_RESULT, bounded, previewed_if_large, whole_at_work
from ._limits import Budget, Limits, check_limits, limits_cost
from ._marks import (
    Branch,
    delegation_id_of,
    failed_calls,
    is_marked,
    is_question,
    mark,
    mark_decision,
    new_anchor,
    new_id,
    questions,
    read_mark,
    reply_key,
)
from ._memory import MAX_NOTE_CHARS, MAX_NOTES, MAX_RECALLED, Memory, MemoryStore
from ._permissions import (
    NeedsApproval,
    Permissions,
    Rule,
    Rules,
    as_rules,
    check_guardable,
    check_names,
)
from ._recovery import as_notice
from ._saved_turns import Originals, saved_turn
from ._subtasks import Subtasks, as_subtasks, resolved, subtask_model
from ._threads import iterate, on_loop, wait_for
from ._tracing import agent_span
from ._transcript import Transcript
from ._usage import total, usage_of

__all__ = [
    "LEAD",
    "MAX_ARGUMENT_CHARS",
    "MAX_NOTES",
    "MAX_NOTE_CHARS",
    "MAX_RECALLED",
    "READ_RESULT",
    "RETURNED",
    "SPEAKER",
    "Agent",
    "Allowance",
    "ApprovalRequest",
    "Approvals",
    "Approver",
    "Branch",
    "Budget",
    "Call",
    "Delegation",
    "Exchange",
    "Handoff",
    "Job",
    "Kept",
    "Limits",
    "Memory",
    "MemoryStore",
    "NeedsApproval",
    "Node",
    "Originals",
    "Permissions",
    "ResultStore",
    "Rule",
    "Rules",
    "Stack",
    "Subtasks",
    "Transcript",
    "Tree",
    "add_speech",
    "agent_span",
    "as_notice",
    "as_rules",
    "as_subtasks",
    "bounded",
    "check_guardable",
    "check_limits",
    "check_name",
    "check_names",
    "cleared",
    "current_call",
    "delegation_id_of",
    "failed_calls",
    "finish",
    "is_marked",
    "is_question",
    "iterate",
    "leave_open",
    "left_open",
    "limits_cost",
    "mark",
    "mark_decision",
    "new_anchor",
    "new_id",
    "on_loop",
    "previewed_if_large",
    "questions",
    "read_mark",
    "refuser",
    "reply_key",
    "resolved",
    "saved_turn",
    "speaker_turns",
    "subtask_model",
    "summary_of",
    "total",
    "under_way",
    "usage_of",
    "wait_for",
    "whole_at_work",
    "without_handoffs",
]
