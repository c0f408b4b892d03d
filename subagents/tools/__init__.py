"""One call of a tool: what the model is offered, its arguments, and what comes back."""

from ._arguments import as_it_would_run
from ._call import call_tool, failure, unfinished
from ._callables import as_function
from ._cards import card_of
from ._define import (
    AnyTool,
    OwnTool,
    as_tools,
    check_unique,
    register,
    sendable_name,
    text_parameter,
    tool_of,
    without_bound_arguments,
)
from ._isolation import CAN_ISOLATE, WORKSPACE_VARIABLE, is_isolated, isolated, open_workspace, warm
from ._mcp import MCPServer, calling_through, connected
from ._results import (
    FILES,
    FILES_NOTE,
    REFERENCE,
    as_file,
    as_shown,
    files_in,
    made_files,
    noting_edit,
    noting_files,
    plain,
    plain_off_loop,
    text_of,
    with_note,
    with_text,
)
from ._tables import Table, table_in
from ._values import as_text, json_text

__all__ = [
    "CAN_ISOLATE",
    "FILES",
    "FILES_NOTE",
    "REFERENCE",
    "WORKSPACE_VARIABLE",
    "AnyTool",
    "MCPServer",
    "OwnTool",
    "Table",
    "as_file",
    "as_function",
    "as_it_would_run",
    "as_shown",
    "as_text",
    "as_tools",
    "call_tool",
    "calling_through",
    "card_of",
    "check_unique",
    "connected",
    "failure",
    "files_in",
    "is_isolated",
    "isolated",
    "json_text",
    "made_files",
    "noting_edit",
    "noting_files",
    "open_workspace",
    "plain",
    "plain_off_loop",
    "register",
    "sendable_name",
    "table_in",
    "text_of",
    "text_parameter",
    "tool_of",
    "unfinished",
    "warm",
    "with_note",
    "with_text",
    "without_bound_arguments",
]
