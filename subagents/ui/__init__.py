"""The read-only panel that shows what subagents did, and the audit page."""

from ._audit import subagent_audit_server, subagent_audit_ui
from ._panel import subagent_chat_button, subagent_chat_server, subagent_chat_ui

__all__ = [
    "subagent_audit_server",
    "subagent_audit_ui",
    "subagent_chat_button",
    "subagent_chat_server",
    "subagent_chat_ui",
]
