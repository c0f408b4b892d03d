"""Tools from MCP servers. A connection lasts as long as the delegation that opened it."""

import asyncio
import atexit
import importlib.util
import logging
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from chatlas import ContentToolResult, Tool
from pydantic import BaseModel, ConfigDict, Field, model_validator

from .._errors import Refusal, describe
from .._threads import in_thread
from ..records import note_secret
from ._define import remade, sendable_name
from ._mcp_results import result_of

CONNECT_SECONDS = 60
CLOSE_SECONDS = 10
MAX_TOOLS = 1_000

log = logging.getLogger("subagents")

# The loop keeps only weak references to tasks, and these outlive a delegation that is stopped.
_keepers: "dict[asyncio.Task[None], _Connection]" = {}


class MCPServer(BaseModel):
    """Where an agent gets tools from: a `command` to start (stdio), or a `url` (HTTP).

    Args:
        command, args, env, cwd: The process. It gets `env` and a few basic variables such as
            PATH, not the app's own environment.
        url, headers: A streamable HTTP endpoint.
        tools: The names of the tools to take. By default, all.
        prefix: Put before each tool's name, to keep two servers' tools apart.

    Example:
        >>> Subagent("git", "Reads history.", mcp_servers=[MCPServer(command="mcp-server-git")])
    """

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    command: str | Path | None = None
    args: tuple[str | Path, ...] = Field(default=(), repr=False)
    env: dict[str, str] = Field(default={}, repr=False)
    cwd: str | Path | None = None
    url: str | None = Field(default=None, pattern=r"^https?://", repr=False)
    headers: dict[str, str] = Field(default={}, repr=False)
    tools: tuple[str, ...] | None = None
    prefix: str = Field(default="", pattern=r"^[\w-]*$")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("Give an MCP server either a command or a url.")
        if (self.args or self.env or self.cwd) if self.url else self.headers:
            raise ValueError("args, env and cwd go with a command, and headers with a url.")
        if importlib.util.find_spec("mcp") is None:
            raise ImportError('MCP servers need an extra: pip install "chatlas[mcp]"')
        for name, value in (self.env | self.headers).items():
            note_secret(name, value)
        return self


@asynccontextmanager
async def connected(servers: Sequence[MCPServer]) -> AsyncIterator[list[Tool]]:
    if not servers:
        yield []
        return
    await in_thread(lambda: importlib.import_module("mcp"))  # It takes most of a second.
    connections = [_Connection(server) for server in servers]
    try:
        yield [tool for connection in connections for tool in await connection.tools()]
    finally:
        await asyncio.wait([connection.close() for connection in connections])


class _Connection:
    """The SDK must open and close in one task, and is only safe from anyio's cancellation.

    chatlas's `register_mcp_tools_*` would leave the process running if we were stopped while
    it connects.
    """

    def __init__(self, server: MCPServer) -> None:
        import anyio

        self._server = server
        self._tools: list[Tool] = []
        self._fault: BaseException | None = None
        self._ready = asyncio.Event()
        self._closing = asyncio.Event()
        self._scope = anyio.CancelScope()
        self._task = asyncio.create_task(self._keep())
        _keepers[self._task] = self
        self._task.add_done_callback(_keepers.pop)

    async def tools(self) -> list[Tool]:
        failed = f"Could not use the MCP server {_label_of(self._server)}."
        try:
            await asyncio.wait_for(self._ready.wait(), CONNECT_SECONDS)
        except TimeoutError:
            raise Refusal(f"{failed} It did not answer in {CONNECT_SECONDS} seconds.") from None
        if self._fault:
            raise Refusal(f"{failed} {describe(self._fault)}")
        return self._tools

    def close(self) -> asyncio.Task[None]:
        """An open session gets the time to say goodbye."""
        self._closing.set()
        grace = CLOSE_SECONDS if self._ready.is_set() else 0
        timer = asyncio.get_running_loop().call_later(grace, self._scope.cancel)
        self._task.add_done_callback(lambda _: timer.cancel())
        return self._task

    async def _keep(self) -> None:
        try:
            with self._scope:
                async with AsyncExitStack() as stack:
                    self._tools = await _list_tools(self._server, await _open(self._server, stack))
                    self._ready.set()
                    await self._closing.wait()
        except Exception as error:
            fault: BaseException = error
            while isinstance(fault, BaseExceptionGroup):
                fault = fault.exceptions[0]
            self._fault = fault
            log.info("An MCP connection ended with %s.", type(fault).__name__)
        finally:
            self._ready.set()


@atexit.register
def _close_all() -> None:
    """A script can end while its loop, in another thread, is still closing a connection."""

    async def close(connection: _Connection) -> None:
        await asyncio.wait([connection.close()], timeout=2 * CLOSE_SECONDS)

    for closing in [
        asyncio.run_coroutine_threadsafe(close(connection), task.get_loop())
        for task, connection in list(_keepers.items())
        if task.get_loop().is_running()
    ]:
        closing.result()


async def _open(server: MCPServer, stack: AsyncExitStack) -> Any:
    import httpx2
    import mcp
    from mcp.client.streamable_http import streamable_http_client

    if server.url:
        # A tool may be silent for long. The delegation's own timeout bounds that.
        timeout = httpx2.Timeout(CONNECT_SECONDS, read=None)
        http = await in_thread(lambda: httpx2.AsyncClient(headers=server.headers, timeout=timeout))
        transport = streamable_http_client(
            server.url, http_client=await stack.enter_async_context(http)
        )
    else:
        process = mcp.StdioServerParameters(
            command=str(server.command),
            args=list(map(str, server.args)),
            env=server.env,
            cwd=server.cwd,
        )
        transport = mcp.stdio_client(process, errlog=sys.__stderr__ or sys.stderr)
    return (await stack.enter_async_context(mcp.Client(transport))).session


async def _list_tools(server: MCPServer, session: Any) -> list[Tool]:
    from mcp.types import PaginatedRequestParams

    offered, cursor = {}, None
    for _ in range(MAX_TOOLS):
        page = await session.list_tools(params=PaginatedRequestParams(cursor=cursor))
        offered.update({tool.name: tool for tool in page.tools})
        cursor = page.next_cursor
        if not cursor or len(offered) > MAX_TOOLS:
            break
    if cursor or len(offered) > MAX_TOOLS:
        raise Refusal(f"It lists more than {MAX_TOOLS:,} tools.")
    wanted = offered if server.tools is None else server.tools
    missing = [name for name in wanted if name not in offered]
    if missing:
        raise Refusal(f"It has no tool {missing[0]!r}. Its tools are: {', '.join(offered)}.")
    tools = []
    for name in wanted:
        tool = calling_through(session, name, Tool.from_mcp(session, offered[name]))
        tools.append(remade(tool, name=sendable_name(server.prefix + name)))
    return tools


def calling_through(session: Any, name: str, tool: Tool) -> Tool:
    """chatlas's own call raises on most kinds of result, and drops structured content."""

    async def call(**arguments: Any) -> ContentToolResult:
        reply = await session.call_tool(name, arguments)
        return await in_thread(lambda: result_of(reply))

    return remade(tool, func=call)


def _label_of(server: MCPServer) -> str:
    """With no path, query or argument, any of which may hold a key."""
    return str(urlsplit(server.url).hostname if server.url else Path(server.command or "").name)
