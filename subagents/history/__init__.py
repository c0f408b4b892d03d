"""Saves records with a shinychat conversation. Internal: import its names from `subagents`."""

from ._cards import fold_saved_reasoning, register_cards
from ._chat import subagent_chat
from ._history import SubagentHistory, subagent_chat_history

__all__ = ["SubagentHistory", "subagent_chat", "subagent_chat_history"]

register_cards()
fold_saved_reasoning()
