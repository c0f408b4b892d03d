"""A warm process with one thread, which forks a process for each isolated call.

It is run as a script, and imports nothing of the package, so that it starts quickly.
Forking the app itself would copy locks that its other threads hold, and a new interpreter for
each call would repeat the tool's imports. multiprocessing's own fork server imports the main
script again, and leaves a worker running when the app is killed.

    the app --- fork server --- keeper --- worker

The app hands over one end of a socket for each call. The keeper stays outside the worker, so
it can kill the worker when that socket closes: on a stop, or because the app has died.
"""

import asyncio
import contextlib
import inspect
import os
import pickle
import resource
import select
import signal
import socket
import sys
from collections.abc import AsyncIterator, Callable
from typing import Any, NoReturn

import cloudpickle  # type: ignore[import-untyped]
import psutil

MAX_AT_ONCE = 64
MAX_RESULT_BYTES = 64 * 1024**2


def serve(control: socket.socket) -> None:
    sys.path[:], function = pickle.loads(_receive(control))
    with contextlib.suppress(BaseException):  # The call will meet the same fault, and report it.
        pickle.loads(function)  # This imports what the function needs, once for all its calls.
    control.sendall(b"!")
    running = 0
    while descriptors := socket.recv_fds(control, 1, 1)[1]:
        while running and os.waitpid(-1, 0 if running >= MAX_AT_ONCE else os.WNOHANG)[0]:
            running -= 1
        with socket.socket(fileno=descriptors[0]) as call, contextlib.suppress(OSError):
            if os.fork() == 0:
                control.close()
                _and_exit(lambda: _keep(call))
            running += 1


def _keep(call: socket.socket) -> None:
    job = _receive(call)
    reader, writer = os.pipe()
    worker = os.fork()
    if worker == 0:
        call.close()
        os.setpgid(0, 0)
        _and_exit(lambda: _work(job, writer))
    os.close(writer)
    with contextlib.suppress(OSError):
        os.setpgid(worker, worker)  # Whichever of the two comes first.
    try:
        output = _collect(reader, call, worker)
    finally:
        with contextlib.suppress(psutil.Error):  # Some may have left its group.
            for child in psutil.Process(worker).children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    child.kill()
        with contextlib.suppress(OSError):
            os.killpg(worker, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
    call.sendall(output or _fault(_cause(code)))


def _collect(reader: int, call: socket.socket, worker: int) -> bytes | None:
    """The worker's message. None if it ends without one, or the app no longer wants it."""
    output, sources = bytearray(), [call.fileno(), reader]
    while call.fileno() not in (ready := select.select(sources, [], [], 0.05)[0]):
        if not ready:
            # The pipe's end does not tell, since the worker's children may hold it open.
            ended = psutil.Process(worker).status() == psutil.STATUS_ZOMBIE
            if ended and reader not in select.select(sources, [], [], 0)[0]:
                return None
        elif not (chunk := os.read(reader, 1 << 20)):
            sources.remove(reader)
        else:
            output += chunk
            size = int.from_bytes(output[:8])
            if size > MAX_RESULT_BYTES:
                return _fault(f"Its result is over {MAX_RESULT_BYTES >> 20} MB.")
            if len(output) == 8 + size:
                return bytes(output[8:])
    return None


def _work(job: bytes, writer: int) -> None:
    megabytes, environment, folder, payload = pickle.loads(job)
    os.environ.clear()
    os.environ.update(environment)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    _limit_memory(megabytes)
    try:
        os.chdir(folder)
        function, arguments, keywords = pickle.loads(payload)
        value = function(*arguments, **keywords)
        if inspect.iscoroutine(value):
            value = asyncio.run(value)
        if inspect.isasyncgen(value):
            value = (item for item in asyncio.run(_listed(value)))
        yields = inspect.isgenerator(value)
        output = cloudpickle.dumps(("items", list(value)) if yields else ("value", value))
    except MemoryError:
        output = b""  # Nothing can be built until the traceback has let go of the memory.
    except SystemExit as error:
        output = _fault(f"Its process exited with {error.code!r}.")
    except BaseException as error:
        output = _raised(error)
    output = output or _fault(f"It ran out of memory, at its limit of {megabytes:,} MB.")
    sys.stdout.flush()
    with open(writer, "wb") as pipe:
        pipe.writelines([len(output).to_bytes(8), output])


async def _listed(items: AsyncIterator[object]) -> list[object]:
    return [item async for item in items]


def _limit_memory(megabytes: int) -> None:
    with contextlib.suppress(OSError, ValueError), open("/proc/self/statm") as sizes:
        limit = int(sizes.read().split()[5]) * resource.getpagesize() + megabytes * 1024**2
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))


def _raised(error: BaseException) -> bytes:
    with contextlib.suppress(Exception):
        output: bytes = cloudpickle.dumps(("error", error))
        if isinstance(error, Exception) and str(pickle.loads(output)[1]) == str(error):
            return output
    return _fault(f"{type(error).__name__}: {error}")


def _cause(code: int) -> str:
    if code < 0:
        return f"Its process crashed, on signal {-code} ({signal.strsignal(-code)})."
    return f"Its process exited with {code}."


def _fault(message: str) -> bytes:
    return pickle.dumps(("fault", message))


def _receive(connection: socket.socket) -> bytes:
    """One message, which starts with its length."""

    def exactly(size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            chunk = connection.recv(min(size - len(data), 1 << 20))
            if not chunk:
                sys.exit()
            data += chunk
        return bytes(data)

    return exactly(int.from_bytes(exactly(8)))


def _and_exit(work: Callable[[], Any]) -> NoReturn:
    """A forked process must never return into its parent's code."""
    try:
        work()
    finally:
        os._exit(0)


if __name__ == "__main__":
    with contextlib.suppress(ConnectionError):
        serve(socket.socket(fileno=int(sys.argv[1])))
