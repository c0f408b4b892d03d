import os

from deepagents import create_deep_agent
from langchain_openai import ChatOpenAI

from . import LEAD_PROMPT, WORKER_PROMPT, look_up


def make(url):
    os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"
    model = ChatOpenAI(model="benchmark", base_url=url, api_key="none", streaming=True)
    worker = {
        "name": "worker",
        "description": "Looks keys up.",
        "system_prompt": WORKER_PROMPT,
        "tools": [look_up],
    }
    lead = create_deep_agent(model, system_prompt=LEAD_PROMPT, subagents=[worker])

    async def ask(asked):
        state = await lead.ainvoke({"messages": [{"role": "user", "content": asked}]})
        return state["messages"][-1].text

    return ask
