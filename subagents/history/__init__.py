"""Saves records with a shinychat conversation. Internal: import its names from `subagents`."""

from ._access import REFUSED, Access
from ._cards import delegation_card, fold_saved_reasoning, register_cards
from ._chat import subagent_chat
from ._history import Status, SubagentHistory, subagent_chat_history
from ._owner import (
    CREDENTIAL_HEADERS,
    USER,
    browser_owner,
    is_namespaced,
    on_connect,
    owner_of,
    posit_product,
    user_of,
    user_owner,
)
from ._page_updater import anywhere
from ._reading import as_interrupted, read
from ._results import disclosed, large_results, with_text
from ._revisions import mapped, unescape
from ._safe_chat import SafeChat
from ._shinychat import (
    UnsupportedShinychat,
    check_interception,
    file_store_name,
    lasting_folder,
    open_record,
)
from ._snapshot import first_record
from ._view import View

__all__ = [
    "CREDENTIAL_HEADERS",
    "REFUSED",
    "USER",
    "Access",
    "SafeChat",
    "Status",
    "SubagentHistory",
    "UnsupportedShinychat",
    "View",
    "anywhere",
    "as_interrupted",
    "browser_owner",
    "check_interception",
    "delegation_card",
    "disclosed",
    "file_store_name",
    "first_record",
    "is_namespaced",
    "large_results",
    "lasting_folder",
    "mapped",
    "on_connect",
    "open_record",
    "owner_of",
    "posit_product",
    "read",
    "subagent_chat",
    "subagent_chat_history",
    "unescape",
    "user_of",
    "user_owner",
    "with_text",
]

register_cards()
fold_saved_reasoning()
