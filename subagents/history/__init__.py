"""Saves records with a shinychat conversation. Internal: import its names from `subagents`."""

from ._cards import delegation_card, fold_saved_reasoning, register_cards
from ._chat import subagent_chat
from ._gate import Gate
from ._history import SubagentHistory, subagent_chat_history, tab_of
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
from ._reactive_tools import reactive_tools
from ._safe_chat import SafeChat
from ._shinychat import (
    UnsupportedShinychat,
    check_interception,
    file_store_name,
    lasting_folder,
    open_record,
)
from ._snapshot import first_record
from ._tab import Tab

__all__ = [
    "CREDENTIAL_HEADERS",
    "USER",
    "Gate",
    "SafeChat",
    "SubagentHistory",
    "Tab",
    "UnsupportedShinychat",
    "anywhere",
    "browser_owner",
    "check_interception",
    "delegation_card",
    "file_store_name",
    "first_record",
    "is_namespaced",
    "lasting_folder",
    "on_connect",
    "open_record",
    "owner_of",
    "posit_product",
    "reactive_tools",
    "subagent_chat",
    "subagent_chat_history",
    "tab_of",
    "user_of",
    "user_owner",
]

register_cards()
fold_saved_reasoning()
