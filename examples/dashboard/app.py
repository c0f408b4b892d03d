"""A dashboard that the chat filters. It needs a model, and querychat, pandas and pyarrow."""

import narwhals as nw
from chatlas import ChatAuto
from querychat import QueryChat
from querychat.data import tips
from querychat.types import DataFrameSource
from shiny import App, reactive, render, ui
from shinychat import chat_ui

from subagents import DelegationDisclosure, LeadAgent, Subagent, mask_secrets, subagent_chat
from subagents.ui import subagent_chat_server, subagent_chat_ui

client = ChatAuto(system_prompt="Your subagents work the dashboard. Delegate to them.")
policy = DelegationDisclosure(authorize=lambda requester, scope: True, redact=mask_secrets)

bills = nw.from_native(tips()).to_pandas()
EVERYTHING = {"title": "All bills", "query": "SELECT * FROM tips"}

page = ui.page_sidebar(
    ui.sidebar(chat_ui("chat", drawer=False, height="100%"), width=420, fillable=True),
    ui.layout_columns(
        ui.value_box("Bills", ui.output_text("count")),
        ui.value_box("Average tip", ui.output_text("average")),
        fill=False,
    ),
    ui.layout_columns(
        ui.card(ui.card_header(ui.output_text("title")), ui.output_data_frame("rows")),
        ui.card(ui.card_header("Subagents"), subagent_chat_ui("panel")),
    ),
    title="Restaurant tips",
    lang="en",
    fillable=True,
)


def server(input, output, session):
    source = DataFrameSource(nw.from_native(bills), "tips")
    data = QueryChat(source, "tips", client=client, tools=("filter", "query"))
    view = reactive.value(EVERYTHING)
    tools = data.client(update_dashboard=view.set, reset_dashboard=lambda _: view.set(EVERYTHING))

    @reactive.calc
    def shown():
        return source.execute_query(view()["query"])

    def bills_on_screen():
        """The bills that the dashboard shows now."""
        return shown()

    agents = [
        Subagent(
            "filter",
            "Filters the dashboard, and answers questions on all the bills.",
            prompt=tools.system_prompt,
            tools=tools.get_tools(),
        ),
        Subagent("viewer", "Reads or exports what is on screen.", tools=[bills_on_screen]),
    ]
    lead = LeadAgent(client, subagents=agents, delegation_disclosure=policy)
    saved = subagent_chat("chat", lead=lead, requester=lambda: None, keep_running=True)
    subagent_chat_server("panel", saved)

    @render.text
    def title():
        return view()["title"]

    @render.text
    def count():
        return f"{len(shown()):,}"

    @render.text
    def average():
        return f"${shown().tip.mean():.2f}" if len(shown()) else "None"

    @render.data_frame
    def rows():
        return shown()


app = App(page, server)
