"""The lead, the kinds of subagent, and their tools. Its public names are in `subagents`."""

from ._code import CodeAgent
from ._handle import RunningAgent, current_agent
from ._lead import LeadAgent
from ._local import Contents, LocalProvider, Request, tool_request
from ._pricing import HOW_TO_PRICE, no_price_warning, unpriced_under_a_limit, warn_of
from ._replies import question_text, replies_in
from ._roster import DELEGATE, HAND_OFF, Roster, delegated, rules_on_starting
from ._setup import Setup, setups_of
from ._skills import READ_SKILL, Skill
from ._subagent import Subagent

__all__ = [
    "DELEGATE",
    "HAND_OFF",
    "HOW_TO_PRICE",
    "READ_SKILL",
    "CodeAgent",
    "Contents",
    "LeadAgent",
    "LocalProvider",
    "Request",
    "Roster",
    "RunningAgent",
    "Setup",
    "Skill",
    "Subagent",
    "current_agent",
    "delegated",
    "no_price_warning",
    "question_text",
    "replies_in",
    "rules_on_starting",
    "setups_of",
    "tool_request",
    "unpriced_under_a_limit",
    "warn_of",
]
