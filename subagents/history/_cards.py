"""Keeps what the disclosure policy guards out of the main chat's tool cards.

shinychat stores and replays those cards for whoever opens the conversation. So a
delegation's card holds only its id, and the panel fills it in through the policy.
"""

import json
from collections.abc import Callable

from chatlas import ContentToolRequest, ContentToolResult, Turn
from chatlas.types import Content, ContentThinking
from htmltools import HTML, Tag, tags
from shinychat import message_content
from shinychat.types import ChatMessage

from ..agents import ADDED, RETURNED, SPEAKER
from ..files import listing_of
from ..markup import safe_markdown
from ..models import is_remark, shown_by
from ..runtime import delegation_id_of, is_marked, read_mark
from ..tools import made_files

Draw = Callable[[object], ChatMessage]


def delegation_card(delegation_id: str) -> Tag:
    return Tag("subagent-card", "Delegated to a subagent", data_delegation=delegation_id)


def register_cards() -> None:
    usual_request: Draw = message_content.dispatch(ContentToolRequest)
    usual_result: Draw = message_content.dispatch(ContentToolResult)

    @message_content.register
    def _(request: ContentToolRequest) -> ChatMessage:
        if not is_marked(request):
            return usual_request(request)
        delegation_id = delegation_id_of(request)
        if delegation_id:
            return ChatMessage(delegation_card(delegation_id))
        added = read_mark(request, ADDED)
        if added:
            return ChatMessage(Tag("subagent-added", added, dir="auto"))
        agent = read_mark(request, SPEAKER)
        if agent:
            return ChatMessage(Tag("subagent-speaker", agent))
        agent = read_mark(request, RETURNED)
        if agent:
            return ChatMessage(Tag("subagent-speaker", f"Back from {agent}"))
        return ChatMessage("")

    @message_content.register
    def _(result: ContentToolResult) -> ChatMessage:
        message = usual_result(result)
        if is_marked(result.request):
            # Emptied, not replaced: shinychat would wrap any other message in a card.
            message.segments = []
        for file in made_files(result):
            listing = json.dumps(listing_of(file))
            tag = tags.div(Tag("subagent-file", file.name, data_part=listing))
            message.segments += ChatMessage(tag).segments
        return message


def fold_saved_reasoning() -> None:
    """Of a saved turn, shinychat would show the reasoning as the answer, and no remark."""
    usual: Draw = message_content.dispatch(Turn)

    def folded(content: Content) -> object:
        if is_remark(content):
            return shown_by(content)
        if not isinstance(content, ContentThinking):
            return content
        text = HTML(safe_markdown(content.thinking))
        details = tags.details(
            tags.summary("Reasoning"), text, class_="small text-body-secondary mb-2"
        )
        return details if content.thinking.strip() else ""

    @message_content.register
    def _(turn: Turn) -> ChatMessage:
        return usual(turn.model_copy(update={"contents": [*map(folded, turn.contents)]}))
