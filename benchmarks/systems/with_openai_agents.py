from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool, set_tracing_disabled
from openai import AsyncOpenAI

from . import LEAD_PROMPT, WORKER_PROMPT, look_up


def make(url):
    set_tracing_disabled(True)
    model = OpenAIChatCompletionsModel("benchmark", AsyncOpenAI(base_url=url, api_key="none"))
    worker = Agent(
        "worker", instructions=WORKER_PROMPT, model=model, tools=[function_tool(look_up)]
    )

    async def run(agent, asked):
        result = Runner.run_streamed(agent, asked)
        async for _ in result.stream_events():
            pass
        return result.final_output

    @function_tool
    async def delegate(agent: str, task: str) -> str:
        """Hands a task to an agent."""
        return await run(worker, task)

    lead = Agent("lead", instructions=LEAD_PROMPT, model=model, tools=[delegate])
    return lambda asked: run(lead, asked)
