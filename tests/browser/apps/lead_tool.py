"""A lead with a tool of its own."""

from chatlas import ChatAuto
from shiny import App
from shinychat import chat_sidebar, page_chat

from subagents import LeadAgent, subagent_chat


def long_text() -> str:
    """Gives a long text."""
    return "x" * 50_000 + " the last words"


client = ChatAuto()
client.register_tool(long_text)


def server(input, output, session):
    subagent_chat(lead=LeadAgent(client), requester=lambda: None)


app = App(page_chat("Tools", sidebar=chat_sidebar(history=True)), server)
