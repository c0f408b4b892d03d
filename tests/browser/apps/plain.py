"""A plain shinychat app with the history attached. A file named `revoked` withdraws access."""

import os
from pathlib import Path

from chatlas import ChatAuto
from shiny import App, reactive, ui
from shinychat import Chat, chat_drawer, chat_sidebar, chat_ui, page_chat
from shinychat.types import HistoryOptions

from subagents import (
    DelegationDisclosure,
    LeadAgent,
    Subagent,
    subagent_chat,
    subagent_chat_history,
)
from subagents.storage import open_store
from subagents.ui import subagent_chat_button, subagent_chat_server, subagent_chat_ui

client = ChatAuto()
store = os.environ.get("GUARDED_STORE")
if store == "from a file":
    store = open_store(Path("store-url").read_text())
results = os.environ.get("RESULTS")
policy = DelegationDisclosure(lambda requester, scope: not Path("revoked").exists())


def server(input, output, session):
    lead = LeadAgent(client, subagents=[Subagent("editor", "Edits.")], delegation_disclosure=policy)
    if store:
        saved = subagent_chat(lead=lead, requester=lambda: None, store=store, results=results)
    else:
        chat = Chat("chat", client=lead, history=HistoryOptions(store="file", title=None))
        saved = subagent_chat_history(chat, lead=lead, requester=lambda: None, results=results)
    subagent_chat_server("panel", saved)
    saved.chat.history.on_save(lambda values: values.update(own="mine"))
    if os.environ.get("SAVE_LAST_REPLY"):
        saved.chat.history.on_save(lambda values: values.update(last=lead.get_last_turn().text))
    saved.chat.history.on_restore(lambda values: ui.notification_show(f"Restored {values['own']}."))

    @reactive.extended_task
    async def from_code():
        await lead.delegate("editor", "From code.")

    @reactive.effect
    @reactive.event(input.start)
    def start():
        from_code()


drawer = chat_drawer(subagent_chat_ui("panel"), open=False)
button = subagent_chat_button("panel")
sidebar = chat_sidebar(history=True)
page = page_chat("Plain", sidebar=sidebar, toolbar=button, drawer=drawer)
if os.environ.get("PANEL_IN_SIDEBAR"):
    page = ui.page_sidebar(ui.sidebar(subagent_chat_ui("panel"), width=400), chat_ui("chat"))
app = App(page, server)
