"""The page's address, which names the open conversation of each of its chats.

shinychat has one parameter for that, and gives its value to every chat. So the value is a list.
"""

from collections.abc import Awaitable, Callable
from urllib.parse import urlencode
from weakref import WeakKeyDictionary

from shiny import Session

PARAMETER = "shinychat_conversation_id"
MAX_CHATS = 20

Navigate = Callable[[str | None, str | None], Awaitable[None]]  # takes an address and an id

_open_ids: WeakKeyDictionary[Session, dict[object, str | None]] = WeakKeyDictionary()


def ids_in(value: str | None) -> list[str]:
    return value.split(",")[:MAX_CHATS] if value else []


def sharing_the_address(session: Session, navigate: Navigate) -> Navigate:
    """What one chat calls in place of `navigate`, so that the others keep their ids."""
    open_ids = _open_ids.setdefault(session.root_scope(), {})
    chat = object()
    open_ids[chat] = None

    async def navigate_together(_: str | None, conversation_id: str | None) -> None:
        open_ids[chat] = conversation_id
        value = ",".join(filter(None, open_ids.values()))
        address = f"?{urlencode({PARAMETER: value}, safe=',')}" if value else None
        await navigate(address, conversation_id)

    return navigate_together
