"""A shinychat Chat in which nothing that is shown can run, load or restyle the page."""

import asyncio
from typing import Any

from .._threads import in_thread
from ._cleaning import Action, Cleaner
from ._shinychat import InterceptedChat, check_interception

MAX_ON_LOOP_CHARS = 2_000


class SafeChat(InterceptedChat):
    def __init__(self, id: str, *, trust_ui: bool = False, **options: Any) -> None:
        check_interception()
        self._trust_ui = trust_ui
        self._cleaner = Cleaner(trust_ui=trust_ui)
        self._in_order = asyncio.Lock()
        super().__init__(id, **options)

    async def _intercept(self, action: Action, dependencies: Any) -> None:
        if action["type"].startswith(("message", "chunk", "block")) and not self._trust_ui:
            dependencies = None
        async with self._in_order:
            if self._cleaner.size_of(action) > MAX_ON_LOOP_CHARS:
                actions = await in_thread(lambda: self._cleaner.clean(action))
            else:
                actions = self._cleaner.clean(action)
            for cleaned in actions:
                await self._pass_on(cleaned, dependencies)
