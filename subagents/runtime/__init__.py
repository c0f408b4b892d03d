"""The tree of jobs: a delegation's life, budgets, approvals and the tool loop. Internal."""

from ._approvals import (
    ASK_USER,
    MAX_ARGUMENT_CHARS,
    ApprovalRequest,
    Approvals,
    Approver,
    PendingCall,
    checked_answer,
)
from ._asking import answer_to, ask_user, check_question
from ._background import BackgroundDelegation, finish_background
from ._children import Children
from ._clearance import cleared, refuser
from ._delegation import (
    Agent,
    Delegation,
    Traits,
    check_name,
    checked_steering,
    is_agent,
    run_as,
    traits_of,
)
from ._exchange import Exchange
from ._job import LEAD, Allowance, Call, Job, Kept, ResultStore, Tree, current_call
from ._large import READ_RESULT, bounded, previewed_if_large, whole_at_work
from ._limits import Budget, Count, Limits, check_limits, limits_cost
from ._marks import (
    Branch,
    decision_on,
    delegation_id_of,
    failed_calls,
    is_marked,
    is_question,
    mark,
    mark_anchor,
    mark_decision,
    new_anchor,
    new_id,
    questions,
    read_mark,
    reply_key,
)
from ._permissions import (
    NeedsApproval,
    Permissions,
    Refusals,
    Rule,
    Rules,
    as_rules,
    check_guardable,
    check_names,
)
from ._recovery import as_notice
from ._replay import calls_in, has_whole_transcript, is_unfinished
from ._resume import exchange_for, is_taken_up, outcome_left_in
from ._saved_turns import Originals, saved_turn
from ._state import State
from ._state_log import Change, StateLog, StateOnBranch
from ._summary import summary_of
from ._threads import iterate, on_loop, wait_for
from ._tool_run import run_tool
from ._tracing import agent_span
from ._transcript import Transcript
from ._tree_files import Earlier, FileStore, TreeFiles
from ._usage import total, usage_of

__all__ = [
    "ASK_USER",
    "LEAD",
    "MAX_ARGUMENT_CHARS",
    "READ_RESULT",
    "Agent",
    "Allowance",
    "ApprovalRequest",
    "Approvals",
    "Approver",
    "BackgroundDelegation",
    "Branch",
    "Budget",
    "Call",
    "Change",
    "Children",
    "Count",
    "Delegation",
    "Earlier",
    "Exchange",
    "FileStore",
    "Job",
    "Kept",
    "Limits",
    "NeedsApproval",
    "Originals",
    "PendingCall",
    "Permissions",
    "Refusals",
    "ResultStore",
    "Rule",
    "Rules",
    "State",
    "StateLog",
    "StateOnBranch",
    "Traits",
    "Transcript",
    "Tree",
    "TreeFiles",
    "agent_span",
    "answer_to",
    "as_notice",
    "as_rules",
    "ask_user",
    "bounded",
    "calls_in",
    "check_guardable",
    "check_limits",
    "check_name",
    "check_names",
    "check_question",
    "checked_answer",
    "checked_steering",
    "cleared",
    "current_call",
    "decision_on",
    "delegation_id_of",
    "exchange_for",
    "failed_calls",
    "finish_background",
    "has_whole_transcript",
    "is_agent",
    "is_marked",
    "is_question",
    "is_taken_up",
    "is_unfinished",
    "iterate",
    "limits_cost",
    "mark",
    "mark_anchor",
    "mark_decision",
    "new_anchor",
    "new_id",
    "on_loop",
    "outcome_left_in",
    "previewed_if_large",
    "questions",
    "read_mark",
    "refuser",
    "reply_key",
    "run_as",
    "run_tool",
    "saved_turn",
    "summary_of",
    "total",
    "traits_of",
    "usage_of",
    "wait_for",
    "whole_at_work",
]
