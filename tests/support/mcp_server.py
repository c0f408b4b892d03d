"""An MCP server on the SDK. Its arguments: a folder for its trace, and a port or a fault."""

import asyncio
import os
import signal
import sys
from pathlib import Path

folder, mode = Path(sys.argv[1]), "".join(sys.argv[2:])
(folder / f"{os.getpid()}.pid").touch()
if mode == "mute":
    signal.pause()

from mcp.server.mcpserver import Context, MCPServer  # noqa: E402
from mcp.types import CallToolResult  # noqa: E402

server = MCPServer("test", log_level="ERROR")


@server.tool()
def add(a: int, b: int) -> str:
    """Adds."""
    return f"{a + b} from {os.getpid()}"


@server.tool(name="env.read")
def read(name: str, context: Context) -> str:
    """Reads a request header, or else a variable."""
    request = context.request_context.request
    return (request.headers if request else os.environ).get(name, "unset")


@server.tool()
async def hang() -> str:
    """Never returns."""
    (folder / "hanging").touch()
    await asyncio.Event().wait()


@server.tool()
def crash() -> str:
    """Ends the process."""
    os._exit(1)


@server.tool()
def reply(result: dict) -> CallToolResult:
    """Returns the result that it is given."""
    return CallToolResult.model_validate(result)


@server.tool()
def rows() -> list[dict[str, int]]:
    """Returns what the SDK sends both as text and as structured content."""
    return [{"n": 1}, {"n": 2}]


if mode:
    server.run("streamable-http", host="127.0.0.1", port=int(mode))
else:
    server.run()
