"""Lets a tool read and set the app's reactive values, as the app's own code would.

Shiny's are for its event loop, and take effect at a flush. A tool may run in a thread, long after
the last flush, and even after its tab has closed. So inside a tool, and only there, each use of a
value or a calc goes through here.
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
from ._shinychat import SENDING_METHODS, Calc, session_id_of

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
            _pass_messages_through_here(session.root_scope())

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

    def use(self, session_id: str | None, action: Callable[[], Any], *, changes: bool) -> Any:
        if session_id and session_id == self.page.closed_id:
            raise Refusal(NO_TAB)
        context = copy_context()
        context.run(_in_tool.set, None)

        def act() -> Any:
            if changes:
                self.page.flush_soon()
            return context.run(action)

        return on_loop(self.loop, act)


def reactive_tools(session: Session | None) -> Callable[[], AbstractContextManager[None]]:
    """What to run each tool inside."""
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


def _pass_messages_through_here(session: Session) -> None:
    """Those of `ui.update_select()`, `ui.notification_show()` and the like."""

    def through_here(usual: Callable[..., Any]) -> Callable[..., Any]:
        def send(*arguments: Any, **keywords: Any) -> Any:
            action, call = functools.partial(usual, *arguments, **keywords), _in_tool.get()
            return call.use(session.id, action, changes=True) if call else action()

        return send

    for name in SENDING_METHODS:
        if name not in vars(session):
            setattr(session, name, through_here(getattr(session, name)))


def _through_here(usual: Callable[..., Any], *, changes: bool) -> Callable[..., Any]:
    @functools.wraps(usual)
    def method(source: object, *arguments: Any, **keywords: Any) -> Any:
        call = _in_tool.get()
        if call is None:
            return usual(source, *arguments, **keywords)
        return call.use(
            session_id_of(source), lambda: usual(source, *arguments, **keywords), changes=changes
        )

    return method


# On import, since an app may hand `value.set` to a tool before it makes its chat.
for _kind, _name in ((reactive.Value, "get"), (reactive.Value, "set"), (Calc, "__call__")):
    setattr(_kind, _name, _through_here(getattr(_kind, _name), changes=_name == "set"))
