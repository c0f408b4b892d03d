"""An owner makes and revokes read-only links, and a visitor opens one."""

from typing import Any, get_args

from shiny import Session

from .._errors import Refusal
from .._store_timeout import in_time
from ..audit import Audience, Shows, grant_of, links_to, make_link, revoke_link, shared_report
from ..history import Tab
from ._messages import field
from ._questions import place_of, visitor_of
from ._requests import Answer, Requests
from ._viewing import Viewing

MAX_NAMES_CHARS = 5_000


def serve_sharing(session: Session, requests: Requests, tab: Tab) -> None:
    viewing = Viewing(session, requests)

    async def links(message: object) -> Answer:
        found = await links_to(place_of(tab), await stored_id(tab, message))
        shown = {"made_at", "until", "shows", "audience", "names"}
        return {
            "links": [
                {
                    "id": key,
                    "expired": link.has_expired,
                    **link.model_dump(mode="json", include=shown),
                }
                for key, link in found.items()
            ]
        }

    async def share(message: object) -> Answer:
        names = field(message, "names", str) or ""
        if len(names) > MAX_NAMES_CHARS:
            raise Refusal(f"The names may have at most {MAX_NAMES_CHARS:,} characters in all.")
        token = await make_link(
            place_of(tab),
            await stored_id(tab, message),
            visitor_of(tab),
            shows=_one_of(Shows, field(message, "shows", str)),
            audience=_one_of(Audience, field(message, "audience", str)),
            names=[name.strip() for name in names.splitlines() if name.strip()],
            days=field(message, "days", int),
        )
        return {"token": token, **await links(message)}

    async def revoke(message: object) -> Answer:
        link_id = field(message, "id", str) or ""
        await revoke_link(place_of(tab), await stored_id(tab, message), link_id)
        return await links(message)

    async def open_link(message: object) -> Answer:
        store, token = place_of(tab).store, field(message, "token", str) or ""
        at_first = await grant_of(store, token, visitor_of(tab))

        async def still_holds() -> bool:
            return await grant_of(store, token, visitor_of(tab)) == at_first

        return await viewing.show(await shared_report(store, token, visitor_of(tab)), still_holds)

    requests.handlers |= {"links": links, "share": share, "revoke": revoke, "shared": open_link}


async def stored_id(tab: Tab, message: object) -> str:
    """Of the open conversation, once it is saved, if that is the one that the page meant."""
    conversation = tab.stored
    if conversation is None or conversation.id != field(message, "conversation", str):
        raise Refusal("That conversation is no longer the open one.")
    await in_time(conversation.saver.tried())
    return conversation.id


def _one_of(choices: Any, chosen: str | None) -> Any:
    if chosen not in get_args(choices):
        raise Refusal(f"Choose one of {', '.join(get_args(choices))}.")
    return chosen
