"""The Gmail subagent. It reaches the running app only through names that any user has."""

from ._agent import GMAIL_SERVICE, gmail, list_email
from ._mailbox import GMAIL_SCOPE, Mailbox

__all__ = ["GMAIL_SCOPE", "GMAIL_SERVICE", "Mailbox", "gmail", "list_email"]
