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
from ._isolation import CAN_ISOLATE, is_isolated, isolated, warm
from ._mcp import MCPServer, calling_through, connected
from ._results import (
    REFERENCE,
    as_file,
    as_shown,
    files_in,
    noting_edit,
    plain,
    plain_off_loop,
    text_of,
    with_note,
    with_text,
)
from ._values import json_text

__all__ = [
    "CAN_ISOLATE",
    "REFERENCE",
    "AnyTool",
    "MCPServer",
    "OwnTool",
    "as_file",
    "as_function",
    "as_it_would_run",
    "as_shown",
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
    "noting_edit",
    "plain",
    "plain_off_loop",
    "register",
    "sendable_name",
    "text_of",
    "text_parameter",
    "tool_of",
    "unfinished",
    "warm",
    "with_note",
    "with_text",
    "without_bound_arguments",
]
