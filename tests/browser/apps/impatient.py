"""The app, which mentions a silent model after a second. With HIDE_ERRORS, as a host may run it."""

import os

from subagents.agents import _reply
from subagents.app import create_app

_reply.SILENT_SECONDS = 1

app = create_app(subagents=[])
app.sanitize_errors = bool(os.environ.get("HIDE_ERRORS"))
