"""The lead, the kinds of subagent, and their tools. Its public names are in `subagents`."""

from ._code import CodeAgent
from ._connect import ConnectViewer
from ._defined import DefinedAgent, restrict
from ._dispatcher import Dispatcher
from ._endings import CONTINUE, TRY_AGAIN, bad_ending_of, closing_note, explanation
from ._extract import Shape, extract
from ._files import files_of_lead, files_on_branch, uploads_in
from ._handle import RunningAgent, current_agent
from ._handoff_turns import ADDED, RETURNED, SPEAKER
from ._lead import LeadAgent, dispatcher_of
from ._lead_usage import lead_usage_in
from ._live_work import LiveWork, Steerable
from ._local import Contents, LocalProvider, Request, tool_request
from ._memory import (
    MAX_NOTE_CHARS,
    MAX_NOTES,
    MOST_NOTES,
    Memory,
    Revision,
    credentials_in,
    is_automatic,
    set_automatic,
    undo,
)
from ._output import ReplyOutput
from ._pricing import HOW_TO_PRICE, no_price_warning, unpriced_under_a_limit, warn_of
from ._replies import Said, question_text, replies_in, shown_in
from ._reply import Reply
from ._reports import MAX_IN_BACKGROUND, TOO_MUCH_IN_BACKGROUND, start_order
from ._roster import DELEGATE, HAND_OFF, Roster, delegated, rules_on_starting
from ._setup import Setup, setup_of, setups_of
from ._skills import READ_SKILL, Skill
from ._subagent import Subagent, revise_until
from ._subtasks import Subtasks
from ._tree import Order, tree_of

__all__ = [
    "ADDED",
    "CONTINUE",
    "DELEGATE",
    "HAND_OFF",
    "HOW_TO_PRICE",
    "MAX_IN_BACKGROUND",
    "MAX_NOTES",
    "MAX_NOTE_CHARS",
    "MOST_NOTES",
    "READ_SKILL",
    "RETURNED",
    "SPEAKER",
    "TOO_MUCH_IN_BACKGROUND",
    "TRY_AGAIN",
    "CodeAgent",
    "ConnectViewer",
    "Contents",
    "DefinedAgent",
    "Dispatcher",
    "LeadAgent",
    "LiveWork",
    "LocalProvider",
    "Memory",
    "Order",
    "Reply",
    "ReplyOutput",
    "Request",
    "Revision",
    "Roster",
    "RunningAgent",
    "Said",
    "Setup",
    "Shape",
    "Skill",
    "Steerable",
    "Subagent",
    "Subtasks",
    "bad_ending_of",
    "closing_note",
    "credentials_in",
    "current_agent",
    "delegated",
    "dispatcher_of",
    "explanation",
    "extract",
    "files_of_lead",
    "files_on_branch",
    "is_automatic",
    "lead_usage_in",
    "no_price_warning",
    "question_text",
    "replies_in",
    "restrict",
    "revise_until",
    "rules_on_starting",
    "set_automatic",
    "setup_of",
    "setups_of",
    "shown_in",
    "start_order",
    "tool_request",
    "tree_of",
    "undo",
    "unpriced_under_a_limit",
    "uploads_in",
    "warn_of",
]
