"""A thumb and a note, on a reply or a delegation of the open conversation."""

from shiny import Session
from shinychat.types import ConversationRecord

from .._errors import Refusal
from ..audit import lead_model_of
from ..conversations import Rating, node_key, rate, ratings_in
from ..history import Tab
from ..runtime import LEAD
from ._messages import Sender, field
from ._questions import place_of
from ._requests import Answer, Requests
from ._sharing import stored_id


def serve_feedback(session: Session, requests: Requests, tab: Tab) -> None:
    sender = Sender(session, "subagents-feedback")

    async def send() -> None:
        stored = tab.stored
        replies = _replies_in(stored.record) if stored and stored.record else []
        await sender.send(conversation=stored and stored.id, replies=replies)

    async def ratings(message: object) -> Answer:
        found = await ratings_in(place_of(tab), await stored_id(tab, message))
        return {"ratings": {item: rating._asdict() for item, rating in found.items()}}

    async def give(message: object) -> Answer:
        conversation_id, item = await stored_id(tab, message), field(message, "item", str) or ""
        stored = tab.stored.record if tab.stored else None
        record = await tab.reader().read_one(item)
        if record:
            counted_under = record.agent, record.model or ""
        elif stored and item in _replies_in(stored):
            counted_under = LEAD, lead_model_of(stored)
        else:
            raise Refusal("There is no such reply or subagent here.")
        thumb = field(message, "thumb", str)
        rating = Rating(thumb, field(message, "note", str) or "") if thumb else None
        await rate(place_of(tab), conversation_id, item, rating, *counted_under)
        return await ratings(message)

    requests.handlers |= {"ratings": ratings, "rate": give}
    if tab.updater:
        tab.updater.steps.append(send)


def _replies_in(stored: ConversationRecord) -> list[str | None]:
    """For each of the user's messages, the key by which its reply is rated, if it has one yet."""
    path = stored.path_node_ids()
    asked = [name for name in path if stored.nodes[name].turns[:1] and _is_asked(stored, name)]
    return [None if name == path[-1] else node_key(name) for name in asked]


def _is_asked(stored: ConversationRecord, name: str) -> bool:
    return stored.nodes[name].turns[0].get("role") == "user"
