"""Two chats side by side, each with a history of its own."""

from chatlas import ChatAuto
from shiny import App, ui
from shinychat import chat_ui

from subagents import LeadAgent, subagent_chat

client = ChatAuto()
NAMES = ("left", "right")


def server(input, output, session):
    for name in NAMES:
        subagent_chat(name, lead=LeadAgent(client), requester=lambda: None, store="memory")


app = App(ui.page_fillable(ui.layout_columns(*map(chat_ui, NAMES))), server)
