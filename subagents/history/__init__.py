"""Saves records with a shinychat conversation. Internal: import its names from `subagents`."""

from ._cards import fold_saved_reasoning, register_cards
from ._chat import subagent_chat
from ._history import SubagentHistory, subagent_chat_history
from ._shinychat import UnsupportedShinychat, check_interception

__all__ = [
    "SubagentHistory",
    "UnsupportedShinychat",
    "check_interception",
    "subagent_chat",
    "subagent_chat_history",
]

register_cards()
fold_saved_reasoning()
