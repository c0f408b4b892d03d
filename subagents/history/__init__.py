"""Saves records with a shinychat conversation. Internal: import its names from `subagents`."""

from ._cards import delegation_card, fold_saved_reasoning, register_cards
from ._chat import subagent_chat
from ._gate import Gate
from ._history import SubagentHistory, subagent_chat_history, tab_of
from ._owner import (
    CREDENTIAL_HEADERS,
    USER,
    browser_owner,
    is_deployed,
    is_namespaced,
    on_connect,
    owner_of,
    posit_product,
    user_of,
    user_owner,
)
from ._page_updater import anywhere
from ._reactive_tools import reactive_tools
from ._risks import risk_of_place, warn_once
from ._safe_chat import SafeChat
from ._shinychat import (
    UnsupportedShinychat,
    chat_action_in,
    check_interception,
    file_store_name,
    first_inputs,
    lasting_folder,
    message_input,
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
    "chat_action_in",
    "check_interception",
    "delegation_card",
    "file_store_name",
    "first_inputs",
    "first_record",
    "is_deployed",
    "is_namespaced",
    "lasting_folder",
    "message_input",
    "on_connect",
    "open_record",
    "owner_of",
    "posit_product",
    "reactive_tools",
    "risk_of_place",
    "subagent_chat",
    "subagent_chat_history",
    "tab_of",
    "user_of",
    "user_owner",
    "warn_once",
]

register_cards()
fold_saved_reasoning()
