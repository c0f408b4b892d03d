"""The app with agents that make and read files. With FILE_STORE, an app of one's own."""

import hashlib
import json
import os

from chatlas import ChatAuto
from shiny import App, ui
from shinychat import chat_drawer, chat_sidebar, page_chat

from subagents import (
    Artifact,
    CodeAgent,
    DelegationDisclosure,
    LeadAgent,
    Subagent,
    current_agent,
    subagent_chat,
)
from subagents.app import create_app
from subagents.ui import subagent_chat_button, subagent_chat_server, subagent_chat_ui

TRAP = os.environ.get("TRAP", "")
HOSTILE = f'<a href="{TRAP}">a</a><img src="{TRAP}" onerror="window.hit=1"></script>'


def draw(what: str):
    """Makes a chart or a table."""
    import altair
    import pandas
    import plotly.express
    from great_tables import GT

    tips = plotly.express.data.tips()
    hostile = pandas.DataFrame({"label": [HOSTILE, "=1+1"], "n": [1, 2], "url": TRAP})
    if what == "all":
        return [
            tips,
            tips.plot.scatter("total_bill", "tip", title="By matplotlib"),
            plotly.express.scatter(tips, "total_bill", "tip", color="day", title="By plotly"),
            altair.Chart(tips, title="By altair").mark_bar().encode(x="day", y="sum(tip)"),
            GT(tips.head(3)).tab_header("By great_tables").fmt_currency("tip"),
            Artifact("report.md", b"# By hand\n\nWith **bold**."),
        ]
    if what == "hostile":
        figure = plotly.express.bar(hostile, "label", "n", title=HOSTILE)
        picture = f'<svg xmlns="http://www.w3.org/2000/svg" onload="window.hit=1"><image href="{TRAP}"/></svg>'  # noqa: E501
        return [
            hostile,
            figure.add_layout_image(source=TRAP, sizex=1, sizey=1),
            altair.Chart(hostile, title=HOSTILE).mark_bar().encode(x="label", y="n", href="url"),
            Artifact("page.html", f"{HOSTILE}<script>window.hit=1</script>".encode()),
            Artifact("picture.svg", picture.encode()),
        ]
    if what == "bound":
        style = f"position:fixed;inset:0;z-index:99999;background:url({TRAP})"
        bindings = [{"input": "image", "src": TRAP}, {"input": "text", "style": style}]
        chart = {
            "data": {"values": [{"a": 1}]},
            "mark": {"type": "bar", "cursor": f"url({TRAP}), auto", "fill": f"url({TRAP}#a)"},
            "encoding": {"x": {"field": "a", "type": "quantitative"}},
            "params": [{"name": f"p{n}", "bind": bind} for n, bind in enumerate(bindings)],
        }
        return Artifact("bound.vl.json", json.dumps(chart).encode())
    return [
        altair.Chart(f"{TRAP}/data.json").mark_bar().encode(x="a:N"),
        altair.Chart(hostile).mark_image().encode(url="url"),
        plotly.express.choropleth(locations=["FRA"]),
    ]


def digest(name: str) -> str:
    """Gives the hash of a file."""
    return hashlib.sha256((current_agent().workspace / name).read_bytes()).hexdigest()


def note(text: str) -> Artifact:
    """Keeps a note."""
    return Artifact("note.md", text.encode())


def notify(text: str) -> None:
    """Shows a notice."""
    ui.notification_show(text)


AGENTS = [
    CodeAgent(draw),
    CodeAgent(digest),
    Subagent("later", "Works in the background.", tools=[digest, note], background=True),
]


def server(input, output, session):
    policy = DelegationDisclosure(lambda requester, scope: True)
    lead = LeadAgent(ChatAuto(), subagents=AGENTS, delegation_disclosure=policy)
    lead.register_tool(note)
    lead.register_tool(notify)
    subagent_chat_server("panel", subagent_chat(lead=lead, requester=lambda: None))


if os.environ.get("FILE_STORE"):
    drawer = chat_drawer(subagent_chat_ui("panel"), open=False)
    toolbar, sidebar = subagent_chat_button("panel"), chat_sidebar(history=True)
    app = App(page_chat("Plain", sidebar=sidebar, toolbar=toolbar, drawer=drawer), server)
else:
    app = create_app(subagents=AGENTS)
