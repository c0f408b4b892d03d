"""A team writes a report from an uploaded workbook. It needs a model, and the `data` extra."""

from pydantic import BaseModel, Field

from subagents import Artifact, Subagent
from subagents.app import create_app
from subagents.specialists import analyst
from subagents.teams import Team


class Check(BaseModel):
    figures_hold: bool
    corrections: list[str] = Field(description="Each figure that is wrong, with the right one.")


def save_report(markdown: str) -> Artifact:
    """Give the user the finished report."""
    return Artifact("report.md", markdown.encode())


checker = Subagent(
    "checker",
    "Checks figures against the data.",
    prompt="Work out each of the analyst's figures again, with a query of your own.",
    tools=analyst.tools[:2],
    output=Check,
)
writer = Subagent(
    "writer",
    "Writes the report.",
    prompt="Write one page from the analyst's findings, with the checker's corrections. Save it.",
    tools=[save_report],
)
report_team = Team(
    "report_team",
    "Writes a checked report, with tables and a chart, on an uploaded workbook.",
    agents=[analyst, checker, writer],
    after={"checker": ["analyst"], "writer": ["analyst", "checker"]},
)

app = create_app(
    title="Reports",
    subagents=[report_team],
    examples=["Write a report on the attached workbook."],
)
