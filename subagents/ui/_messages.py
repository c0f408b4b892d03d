"""Messages between the panel's server and its script."""

from typing import Any, TypeVar

from shiny import Session

T = TypeVar("T")


class Sender:
    """Sends the script a state, when it differs from the last."""

    def __init__(self, session: Session, kind: str) -> None:
        self._session = session
        self._kind = kind
        self._sent: dict[str, Any] = {}

    async def send(self, **state: Any) -> None:
        if state != self._sent:
            self._sent = state
            await post(self._session, self._kind, **state)


async def post(session: Session, kind: str, **fields: Any) -> None:
    await session.send_custom_message(kind, {"panel": session.ns("panel"), **fields})


def field(message: object, name: str, kind: type[T]) -> T | None:
    """A browser can send anything."""
    value = message.get(name) if isinstance(message, dict) else None
    return value if isinstance(value, kind) else None
