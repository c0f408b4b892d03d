"""A workflow as a plain function: three researchers, a question, and a writer with a critic.

Run it with `subagents run --app examples/workflow/app.py --model provider/model`.
"""

import asyncio

from subagents import CodeAgent, Subagent, current_agent
from subagents.app import create_app

ANGLES = ("its history", "how things stand", "what critics say")

researcher = Subagent("researcher", "Researches one angle.", prompt="List what you know, briefly.")
critic = Subagent("critic", "Checks a report.", prompt="Accept only what is clear and sourced.")
writer = Subagent("writer", "Writes a report.", prompt="Use only the findings.", until=critic)


async def report(topic: str) -> str:
    """Researches a topic, and writes a checked report on it."""
    agent = current_agent()
    tasks = (agent.delegate("researcher", f"Research {topic}: {angle}.") for angle in ANGLES)
    records = await asyncio.gather(*tasks)
    findings = "\n\n".join(record.outcome.answer or "Nothing was found." for record in records)

    if "reader" not in agent.state:
        agent.state["reader"] = await agent.ask("Who will read the report?") or "anyone"
    task = f"Write on {topic} for {agent.state['reader']}.\n\n{findings}"
    outcome = (await agent.delegate("writer", task)).outcome
    return "\n\n".join(filter(None, [outcome.answer, outcome.error]))


app = create_app(
    title="Reports",
    subagents=[CodeAgent(report, subagents=[researcher, writer])],
    examples=["Write a report on tidal power."],
    remembers="auto",
)
