"""A lead agent that delegates, and a record of what each subagent did."""

from typing import TYPE_CHECKING

from .records import DelegationDisclosure, DisclosureError, mask_secrets
from .runtime._approvals import ApprovalRequest
from .runtime._handle import RunningAgent, current_agent
from .runtime._lead import LeadAgent
from .runtime._limits import Limits
from .runtime._mcp import MCPServer
from .runtime._memory import Memory
from .runtime._subagent import Subagent
from .runtime._subtasks import Subtasks

if TYPE_CHECKING:
    from .history import subagent_chat, subagent_chat_history

__all__ = [
    "ApprovalRequest",
    "DelegationDisclosure",
    "DisclosureError",
    "LeadAgent",
    "Limits",
    "MCPServer",
    "Memory",
    "RunningAgent",
    "Subagent",
    "Subtasks",
    "current_agent",
    "mask_secrets",
    "subagent_chat",
    "subagent_chat_history",
]


def __getattr__(name: str) -> object:
    # These two need Shiny, which a script should not have to load.
    if name in ("subagent_chat", "subagent_chat_history"):
        from . import history

        return getattr(history, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
