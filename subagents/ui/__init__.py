"""The read-only panel that shows what subagents did, and the audit page."""

from ._audit import subagent_audit_server, subagent_audit_ui
from ._messages import field as field
from ._panel import (
    serve_panel as serve_panel,
    subagent_chat_button,
    subagent_chat_server,
    subagent_chat_ui,
)
from ._requests import Answer as Answer, Requests as Requests

__all__ = [
    "subagent_audit_server",
    "subagent_audit_ui",
    "subagent_chat_button",
    "subagent_chat_server",
    "subagent_chat_ui",
]
