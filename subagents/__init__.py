"""A lead agent that delegates, and a record of what each subagent did."""

from typing import TYPE_CHECKING

from .records import DelegationDisclosure, DisclosureError, mask_secrets
from .runtime._lead import LeadAgent
from .runtime._limits import Limits
from .runtime._subagent import Subagent

if TYPE_CHECKING:
    from .history import subagent_chat, subagent_chat_history

__all__ = [
    "DelegationDisclosure",
    "DisclosureError",
    "LeadAgent",
    "Limits",
    "Subagent",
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
