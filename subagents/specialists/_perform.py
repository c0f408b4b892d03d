"""How a specialist's tool does its work: within a time limit, and isolated if that is set."""

import asyncio
import functools
import inspect
from collections.abc import Callable
from typing import Any

from chatlas import ContentToolResult
from htmltools import TagChild

from .._errors import Refusal
from .._threads import in_thread
from ..tools import isolated, open_workspace
from ._settings import Isolable, Services


async def perform(specialist: Isolable, work: Callable[..., Any], *arguments: object) -> Any:
    settings = Services()
    if specialist in settings.isolate:
        work = isolated(work)
        open_workspace.set(None)  # They need no files, so none is put out for them.
    try:
        async with asyncio.timeout(settings.tool_seconds):
            if inspect.iscoroutinefunction(work):
                return await work(*arguments)
            return await in_thread(functools.partial(work, *arguments))
    except TimeoutError:
        waited = f"{settings.tool_seconds:g} seconds"
        raise Refusal(f"The {specialist} tool gave up after {waited}.") from None


def shown(text: str, label: str, preview: str, card: TagChild = None) -> ContentToolResult:
    """`text` is for the model. The rest is for the user."""
    display = {"label": label, "value_preview": preview, "html": card, "open": card is not None}
    return ContentToolResult(value=text, extra={"display": display})
