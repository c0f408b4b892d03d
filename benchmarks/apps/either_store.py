"""The library in an app of one's own, which also answers pings. STORE is a URL or a folder."""

import os

from chatlas import ChatAuto
from shiny import App, reactive
from shinychat import Chat, chat_drawer, page_chat
from shinychat.types import FileConversationStore, HistoryOptions

from subagents import (
    DelegationDisclosure,
    LeadAgent,
    Subagent,
    mask_secrets,
    subagent_chat,
    subagent_chat_history,
)
from subagents.storage import open_store
from subagents.ui import subagent_chat_server, subagent_chat_ui


async def look_up(key: str) -> str:
    """Looks a key up."""
    return f"value of {key}"


client = ChatAuto()
worker = Subagent("worker", "Looks keys up.", tools=[look_up])
policy = DelegationDisclosure(authorize=lambda requester, scope: True, redact=mask_secrets)
place = os.environ["STORE"]
store = open_store(place) if "://" in place else FileConversationStore(place)


def server(input, output, session):
    lead = LeadAgent(client, subagents=[worker], delegation_disclosure=policy)
    if "://" in place:
        saved = subagent_chat(lead=lead, requester=lambda: None, store=store, owner=session.user)
    else:  # Plain shinychat, which saves once after a reply and makes no checkpoints.
        options = HistoryOptions(
            store=store, scope=session.user, title=None, restore_mode="url", max_store_mb=None
        )
        chat = Chat("chat", client=lead, history=options)
        saved = subagent_chat_history(chat, lead=lead, requester=lambda: None)
    subagent_chat_server("panel", saved)

    @reactive.extended_task
    async def delegate(task):
        return await lead.delegate("worker", task)

    @reactive.effect
    @reactive.event(input.task)
    def start():
        delegate(input.task())

    @reactive.effect
    @reactive.event(delegate.result)
    async def save():
        assert await saved.chat.history.save()
        await session.send_custom_message("stored", {})

    @reactive.effect
    async def pong():
        await session.send_custom_message("pong", {"number": input.ping()})


app = App(page_chat("Pings", drawer=chat_drawer(subagent_chat_ui("panel"))), server)
