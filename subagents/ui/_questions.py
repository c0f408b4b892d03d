"""What an owner asks of their own stored conversations: a search of all, and who has looked."""

from .._errors import Refusal
from ..audit import Inquiry, Visitor
from ..conversations import Place
from ..history import Tab
from ._finding import MAX_LOOKS, query_in, shown_hits, shown_looks
from ._requests import Answer, Requests


def place_of(tab: Tab) -> Place:
    if tab.place is None:
        raise Refusal("The page has not finished loading.")
    return tab.place


def visitor_of(tab: Tab) -> Visitor:
    return tab.gate.visitor(place_of(tab).partition.scope)


def serve_questions(requests: Requests, tab: Tab) -> None:
    def inquiry() -> Inquiry:
        return Inquiry(place_of(tab).store, visitor_of(tab), is_patient=False)

    async def search(message: object) -> Answer:
        partition = place_of(tab).partition
        query, limit = query_in(message, partition.scope)
        return shown_hits(await inquiry().search(query, limit, partition.chat_id))

    async def looks(_: object) -> Answer:
        place = place_of(tab)
        found = await inquiry().access_log(place.partition.scope, MAX_LOOKS + 1)
        listed = await place.store.list(place.partition) if found else []
        return shown_looks(found, {meta.id: meta.title for meta in listed})

    requests.handlers |= {"search": search, "looks": looks}
