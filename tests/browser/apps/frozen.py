"""The app that wrote tests/fixtures/schema-0006."""

from pydantic import BaseModel

from subagents import Subagent
from subagents.app import create_app
from subagents.specialists import analyst


class Verdict(BaseModel):
    approve: bool


def pay(to: str) -> str:
    """Needs a person."""
    return f"Paid {to}."


judge = Subagent("judge", "Judges.", output=Verdict)
payer = Subagent("payer", "Pays.", tools=[pay], background=True, needs_approval=["pay"])
app = create_app(subagents=[analyst, judge, payer])
