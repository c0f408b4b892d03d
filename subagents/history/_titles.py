"""Titles from the model. shinychat's own would pass a user's limits, and log a provider's words."""

import logging

from chatlas import UserTurn

from .._errors import LimitReached
from .._exceptions import outline
from ..models import Model
from ..runtime import usage_of
from ._tab import Tab

EXCERPT_CHARS = 500

_PROMPT = "Name this chat for a list of chats, in six words or fewer. Write only the name."

log = logging.getLogger("subagents")


async def model_title(tab: Tab) -> str | None:
    lead, dispatcher, conversation = tab.lead, tab.dispatcher, tab.stored
    said = [turn for turn in lead.get_turns() if turn.text.strip()][:2]
    excerpt = UserTurn("\n\n".join(f"{turn.role}: {turn.text[:EXCERPT_CHARS]}" for turn in said))
    allowance = dispatcher.allowance
    try:
        if allowance:
            if allowance.refusing:
                return None
            await allowance.before_request()
        model = Model.of(lead).for_child()
        turn = await model.request(_PROMPT, [excerpt], [], lambda _: None, prices=dispatcher.prices)
    except LimitReached:
        return None
    except Exception as error:
        log.warning("A request for a title failed with %s.", outline(error))
        return None
    if allowance:
        allowance.charge(usage_of(turn).total_tokens, turn.cost or 0)
    if conversation:
        conversation.count_title(usage_of(turn))
        tab.changed()
    return turn.text.strip().strip('"')
