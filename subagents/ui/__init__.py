"""The read-only panel that shows what subagents did."""

from ._panel import subagent_chat_button, subagent_chat_server, subagent_chat_ui

__all__ = ["subagent_chat_button", "subagent_chat_server", "subagent_chat_ui"]
