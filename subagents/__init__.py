"""A lead agent that delegates, and a record of what each subagent did.

Define agents with `Subagent`, give them to a `LeadAgent`, and in a Shiny app pass that to
`subagent_chat`. The panel is in `subagents.ui`, and a scripted model in `subagents.testing`.

Example:
    >>> lead = LeadAgent(ChatOpenAI(), subagents=[Subagent("poet", "Writes verse.")])
    >>> lead.chat("Get me a haiku on rain.")
    >>> lead.get_delegations()[0].outcome.answer
"""

from typing import TYPE_CHECKING

from ._exceptions import SubagentsError
from ._lazy import lazy_names, names_in
from ._version import __version__

if TYPE_CHECKING:
    from .agents import (
        CodeAgent,
        LeadAgent,
        Memory,
        RunningAgent,
        Skill,
        Subagent,
        Subtasks,
        current_agent,
    )
    from .audit import Audit
    from .conversations import DailyLimits
    from .definitions import load_skills, load_subagents
    from .files import Artifact
    from .history import subagent_chat, subagent_chat_history
    from .records import DelegationDisclosure, DisclosureError, mask_secrets
    from .reports import records_frame
    from .runtime import ApprovalRequest, Limits
    from .specialists import run_agent, run_agents, run_agents_async
    from .tools import MCPServer, isolated
else:
    __dir__ = names_in(__name__)
    __getattr__ = lazy_names(
        __name__,
        {
            ".agents": (
                "CodeAgent LeadAgent Memory RunningAgent Skill Subagent Subtasks current_agent"
            ),
            ".audit": "Audit",
            ".conversations": "DailyLimits",
            ".definitions": "load_skills load_subagents",
            ".files": "Artifact",
            ".history": "subagent_chat subagent_chat_history",
            ".records": "DelegationDisclosure DisclosureError mask_secrets",
            ".reports": "records_frame",
            ".runtime": "ApprovalRequest Limits",
            ".specialists": "run_agent run_agents run_agents_async",
            ".tools": "MCPServer isolated",
        },
    )

__all__ = [
    "ApprovalRequest",
    "Artifact",
    "Audit",
    "CodeAgent",
    "DailyLimits",
    "DelegationDisclosure",
    "DisclosureError",
    "LeadAgent",
    "Limits",
    "MCPServer",
    "Memory",
    "RunningAgent",
    "Skill",
    "Subagent",
    "SubagentsError",
    "Subtasks",
    "__version__",
    "current_agent",
    "isolated",
    "load_skills",
    "load_subagents",
    "mask_secrets",
    "records_frame",
    "run_agent",
    "run_agents",
    "run_agents_async",
    "subagent_chat",
    "subagent_chat_history",
]
