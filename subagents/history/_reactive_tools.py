"""Lets a tool read and set the app's reactive values, as the app's own code would.

Shiny's are for its event loop, and take effect at a flush. A tool may run in a thread, long after
the last flush, and even after its tab has closed. So inside a tool, and only there, a value's
`get` and `set` go through here.
"""

import asyncio
import functools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import Context, ContextVar, copy_context
from typing import Any

from shiny import Session, reactive

from .._errors import Refusal
from .._threads import keep_task
from ..runtime import on_loop
from ._shinychat import session_id_of

NO_TAB = (
    "No tab is open for this work, so it cannot read or change the app's page. "
    "The one in which it began was closed or reloaded."
)

_in_tool: ContextVar["_ToolCall | None"] = ContextVar("in_tool", default=None)


class _Page:
    def __init__(self, session: Session | None) -> None:
        self.closed_id: str | None = None
        self._is_flush_due = False
        if session and not session.is_stub_session():
            session.on_ended(functools.partial(setattr, self, "closed_id", session.id))

    def flush_soon(self) -> None:
        if not self._is_flush_due:
            self._is_flush_due = True
            keep_task(self._flush(), Context())

    async def _flush(self) -> None:
        async with reactive.lock():
            self._is_flush_due = False
            await reactive.flush()


class _ToolCall:
    def __init__(self, page: _Page) -> None:
        self.page = page
        self.loop = asyncio.get_running_loop()

    def use(self, value: reactive.Value[Any], action: Callable[[], Any]) -> Any:
        if self.page.closed_id and session_id_of(value) == self.page.closed_id:
            raise Refusal(NO_TAB)
        context = copy_context()
        context.run(_in_tool.set, None)
        return on_loop(self.loop, lambda: context.run(action))


def reactive_tools(session: Session | None) -> Callable[[], AbstractContextManager[None]]:
    """What to run each tool inside."""
    _pass_values_through_here()
    page = _Page(session)

    @contextmanager
    def around_tool() -> Iterator[None]:
        token = _in_tool.set(_ToolCall(page))
        try:
            with reactive.isolate():
                yield
        finally:
            _in_tool.reset(token)

    return around_tool


@functools.cache
def _pass_values_through_here() -> None:
    usual_get, usual_set = reactive.Value.get, reactive.Value.set

    @functools.wraps(usual_get)
    def get(self: reactive.Value[Any]) -> Any:
        call = _in_tool.get()
        return call.use(self, lambda: usual_get(self)) if call else usual_get(self)

    @functools.wraps(usual_set)
    def set(self: reactive.Value[Any], value: Any) -> Any:
        call = _in_tool.get()
        if call is None:
            return usual_set(self, value)

        def set_and_show() -> bool:
            has_changed = usual_set(self, value)
            if has_changed:
                call.page.flush_soon()
            return has_changed

        return call.use(self, set_and_show)

    reactive.Value.get, reactive.Value.set = get, set  # type: ignore[method-assign]
