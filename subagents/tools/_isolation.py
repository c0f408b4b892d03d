"""Calls a function in a process of its own, forked from a warm one: see `_fork_server.py`."""

import asyncio
import atexit
import contextlib
import functools
import inspect
import os
import pickle
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Coroutine
from contextvars import ContextVar
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import cloudpickle  # type: ignore[import-untyped]

from .._errors import Refusal
from .._threads import in_thread
from ._callables import AnyFunction, as_function

CAN_ISOLATE = hasattr(os, "fork")
START_SECONDS = 60
END_SECONDS = 2

WORKSPACE_VARIABLE = "SUBAGENTS_ISOLATED_WORKSPACE"

# Inside a tool, it gives the agent's workspace.
open_workspace: ContextVar[Callable[[], Path] | None] = ContextVar("open_workspace")

_originals: WeakKeyDictionary[AnyFunction, AnyFunction] = WeakKeyDictionary()


def isolated(
    function: AnyFunction, *, max_memory_mb: int = 1024
) -> Callable[..., Coroutine[Any, Any, Any]]:
    """The function as an async one, each call of which runs in a process of its own.

    A crash or runaway memory then fails only that call, and a stop or a timeout kills it.
    It is no sandbox: the process has the app's rights and environment.

    Args:
        function: Sync or async. It, its arguments and its result must be picklable.
        max_memory_mb: How much a call may allocate. Only Linux enforces it.

    Example:
        >>> Subagent("reader", "Reads PDFs.", tools=[isolated(read_pdf)])
    """
    if not callable(function):
        raise TypeError(f"isolated() takes a function, not {function!r}.")
    if type(max_memory_mb) is not int or max_memory_mb < 1:
        raise ValueError(f"max_memory_mb must be a whole number above 0, not {max_memory_mb!r}.")
    if not CAN_ISOLATE:
        raise NotImplementedError("Isolation needs Linux or macOS.")
    function = _originals.get(function, function) if inspect.isfunction(function) else function

    by_name = function
    with contextlib.suppress(ValueError):  # Some built-in functions have no signature.
        by_name = as_function(function)

    @functools.wraps(by_name, updated=())
    async def call(*arguments: Any, **keywords: Any) -> Any:
        def begin() -> bytes:
            called = function if arguments else by_name
            payload = _pickled(function, (called, arguments, keywords))
            environment, opener = dict(os.environ), open_workspace.get(None)
            if opener:
                environment[WORKSPACE_VARIABLE] = str(opener())
            return _framed(pickle.dumps((max_memory_mb, environment, os.getcwd(), payload)))

        output = await _exchange(function, await in_thread(begin))
        kind, value = await in_thread(lambda: pickle.loads(output))
        if kind == "items":
            return (item for item in value)
        if kind != "value":
            raise value if kind == "error" else Refusal(value)
        return value

    _originals[call] = function
    return call


def is_isolated(function: AnyFunction) -> bool:
    return inspect.isfunction(function) and function in _originals


def warm(function: AnyFunction) -> None:
    """Start what an isolated function needs. It blocks. A fault is left for the call to report."""
    if is_isolated(function):
        with contextlib.suppress(Exception):
            _fork_server_for(_originals[function]).start(_originals[function])


async def _exchange(function: AnyFunction, job: bytes) -> bytes:
    ours, theirs = socket.socketpair()
    loop, output = asyncio.get_running_loop(), bytearray()

    async def read() -> None:
        with contextlib.suppress(ConnectionError):
            while chunk := await loop.sock_recv(ours, 1 << 20):
                output.extend(chunk)

    with ours:
        ours.setblocking(False)
        await in_thread(lambda: _fork_server_for(function).hand_over(function, theirs))
        try:
            with contextlib.suppress(ConnectionError):
                await loop.sock_sendall(ours, job)
            await read()
        except asyncio.CancelledError:
            # That kills the worker. Its keeper closes the socket once it is gone.
            with contextlib.suppress(OSError):
                ours.shutdown(socket.SHUT_WR)
                await asyncio.wait_for(read(), END_SECONDS)
            raise
    if not output:
        raise Refusal("Its process could not be started, or was killed.")
    return bytes(output)


class _ForkServer:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        atexit.register(self._end)

    def hand_over(self, function: AnyFunction, call: socket.socket) -> None:
        with call, self._lock:
            socket.send_fds(self.start(function), [b"!"], [call.fileno()])

    def start(self, function: AnyFunction) -> socket.socket:
        with self._lock:
            if self._running and self._running[0].poll() is None:
                return self._running[1]
            self._end()
            greeting = _framed(pickle.dumps((sys.path, _pickled(function, function))))
            control, theirs = socket.socketpair()
            with theirs:
                script = Path(__file__).with_name("_fork_server.py")
                process = subprocess.Popen(
                    [sys.executable, "-P", script, str(theirs.fileno())],
                    stdin=subprocess.DEVNULL,
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,  # Ctrl-C is for the app, whose end ends this too.
                )
            self._running = process, control
            control.settimeout(START_SECONDS)
            with contextlib.suppress(OSError):
                control.sendall(greeting)
                if control.recv(1):
                    control.settimeout(None)
                    return control
            self._end()
            raise Refusal("Importing its module in a new process crashed, or took too long.")

    def _end(self) -> None:
        if self._running:
            (process, control), self._running = self._running, None
            control.close()
            process.kill()
            process.wait()


_fork_servers: dict[str, _ForkServer] = {}
_making = threading.Lock()


def _fork_server_for(function: AnyFunction) -> _ForkServer:
    """One for each module, so that a module that is slow to import holds up no other."""
    module = getattr(getattr(function, "func", function), "__module__", "")
    with _making:
        return _fork_servers.get(module) or _fork_servers.setdefault(module, _ForkServer())


def _pickled(function: AnyFunction, value: object) -> bytes:
    module = sys.modules.get(getattr(function, "__module__", None) or "")
    # To import an app's own file again would start a second app.
    if type(getattr(module, "app", None)).__module__.startswith(("shiny.", "starlette.")):
        cloudpickle.register_pickle_by_value(module)
    try:
        data: bytes = cloudpickle.dumps(value)
    except Exception as error:
        raise Refusal(f"It cannot be sent to another process: {error}.") from None
    return data


def _framed(message: bytes) -> bytes:
    return len(message).to_bytes(8) + message
