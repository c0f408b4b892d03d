"""What the user adds to a reply that is under way."""

from .._errors import Refusal
from ..history import Tab
from ._messages import field
from ._requests import Answer, Requests


def queued_in(tab: Tab) -> list[str] | None:
    """What waits for the reply's next request. None if nothing can be added."""
    reply = tab.work.reply
    return list(reply.steering) if reply and reply.takes_steering else None


def serve_adding(requests: Requests, tab: Tab) -> None:
    async def add(message: object) -> Answer:
        try:
            tab.work.find(None).steer(field(message, "text", str) or "")
        except ValueError as error:
            raise Refusal(str(error)) from None
        return {}

    async def take_back(_: object) -> Answer:
        texts = tab.work.find(None).clear_steering() if tab.work.reply else []
        if not texts:
            raise Refusal("It is too late to take that back.")
        return {"text": "\n".join(texts)}

    requests.handlers |= {"add": add, "take_back": take_back}
