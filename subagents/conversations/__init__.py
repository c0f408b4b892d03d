"""A conversation owns its work, its records and its writes. Nothing here holds a session."""

from ._access import REFUSED, Access
from ._conversation import Conversation, Saving
from ._place import Mark, Place
from ._reader import Reader, Source, Status, Unread
from ._registry import registry
from ._revisions import mapped, unescape
from ._saved import SavedRecords
from ._stored import StoredConversation, Watcher
from ._writer import snapshot

__all__ = [
    "REFUSED",
    "Access",
    "Conversation",
    "Mark",
    "Place",
    "Reader",
    "SavedRecords",
    "Saving",
    "Source",
    "Status",
    "StoredConversation",
    "Unread",
    "Watcher",
    "mapped",
    "registry",
    "snapshot",
    "unescape",
]
