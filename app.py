"""The app to run with `shiny run app.py`, or to deploy. Copy it and make it yours.

The model, the store and who sees what come from the environment: see docs/settings.md.
To add an agent, write a Markdown file (docs/agent-files.md), or put it in the list. Only a
model can use it, not the keyword router:

    from subagents import Subagent

    editor = Subagent("editor", "Tightens prose.", prompt="Cut every needless word.")
"""

from subagents.app import create_app
from subagents.specialists import (
    analyst,
    calculator,
    clock,
    gmail,
    quiz,
    research_team,
    search,
    weather,
)

app = create_app(
    title="Shiny subagents",
    subagents=[clock, calculator, weather, search, gmail, quiz, analyst, research_team],
)
