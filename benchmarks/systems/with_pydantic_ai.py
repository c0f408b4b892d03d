from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from . import LEAD_PROMPT, WORKER_PROMPT, look_up


def make(url):
    model = OpenAIChatModel("benchmark", provider=OpenAIProvider(base_url=url, api_key="none"))
    worker = Agent(model, instructions=WORKER_PROMPT, tools=[look_up])

    async def drain(context, events):
        async for _ in events:
            pass

    async def run(agent, asked):
        return (await agent.run(asked, event_stream_handler=drain)).output

    async def delegate(agent: str, task: str) -> str:
        """Hands a task to an agent."""
        return await run(worker, task)

    lead = Agent(model, instructions=LEAD_PROMPT, tools=[delegate])
    return lambda asked: run(lead, asked)
