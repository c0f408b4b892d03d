"""An embedding app with no page policy, so that only the cleaning protects it."""

import os

from chatlas import ChatAuto, ContentToolResult, content_image_url
from shiny import App
from shinychat import chat_drawer, page_chat

from subagents import DelegationDisclosure, LeadAgent, Subagent, subagent_chat
from subagents.ui import subagent_chat_button, subagent_chat_server, subagent_chat_ui


def show(markup: str, field: str) -> ContentToolResult:
    """Returns a card."""
    display = dict.fromkeys(["title", "label", "value_preview", "icon", "footer", field], markup)
    return ContentToolResult(value=markup, extra={"display": display})


def give(markup: str, url: str) -> object:
    """Returns text, with an image on the web if there is one."""
    return [markup, content_image_url(url)] if url else markup


def fail(markup: str) -> str:
    """Raises."""
    raise RuntimeError(markup)


client = ChatAuto()
client.set_tools([show, give, fail])
agent = Subagent(
    os.environ["AGENT"], "Works.", prompt=os.environ["AGENT"], tools=[show, give, fail]
)
policy = DelegationDisclosure(lambda requester, scope: True)


def server(input, output, session):
    lead = LeadAgent(client, subagents=[agent], delegation_disclosure=policy)
    saved = subagent_chat(lead=lead, requester=lambda: None, trust_ui="TRUST_UI" in os.environ)
    subagent_chat_server("panel", saved)


drawer = chat_drawer(subagent_chat_ui("panel"), open=False)
app = App(page_chat("Unprotected", toolbar=subagent_chat_button("panel"), drawer=drawer), server)
