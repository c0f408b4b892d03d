"""The app that wrote tests/fixtures/schema-0006 and schema-0008."""

from pydantic import BaseModel

from subagents import CodeAgent, Subagent, current_agent
from subagents.app import create_app
from subagents.specialists import analyst


class Verdict(BaseModel):
    approve: bool


def pay(to: str) -> str:
    """Needs a person."""
    return f"Paid {to}."


async def shelf(item: str) -> str:
    """Says how many there are, and asks if it does not know."""
    agent = current_agent()
    if item not in agent.state:
        agent.state[item] = {"count": await agent.ask("How many?")}
    return f"On the shelf: {agent.state[item]['count']}."


judge = Subagent("judge", "Judges.", output=Verdict)
payer = Subagent("payer", "Pays.", tools=[pay], background=True, needs_approval=["pay"])
app = create_app(subagents=[analyst, judge, payer, CodeAgent(shelf)])
