"""The least that does the work: a hand-written loop on the openai SDK."""

import asyncio
import json

from openai import AsyncOpenAI

from . import LEAD_PROMPT, WORKER_PROMPT, look_up


def schema(name, *parameters):
    properties = {parameter: {"type": "string"} for parameter in parameters}
    parameters = {"type": "object", "properties": properties, "required": list(parameters)}
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


def make(url):
    client = AsyncOpenAI(base_url=url, api_key="none")

    async def run(prompt, question, tool, function):
        messages = [{"role": "system", "content": prompt}, {"role": "user", "content": question}]
        while True:
            text, calls = [], []
            async for chunk in await client.chat.completions.create(
                model="benchmark", messages=messages, tools=[tool], stream=True
            ):
                for choice in chunk.choices:
                    text.append(choice.delta.content or "")
                    calls += choice.delta.tool_calls or []  # This server sends each one whole.
            if not calls:
                return "".join(text)
            results = await asyncio.gather(
                *(function(**json.loads(call.function.arguments)) for call in calls)
            )
            made = [call.model_dump(exclude={"index"}) for call in calls]
            messages.append({"role": "assistant", "tool_calls": made})
            for call, result in zip(calls, results, strict=True):
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})

    async def delegate(agent, task):
        return await run(WORKER_PROMPT, task, schema("look_up", "key"), look_up)

    return lambda asked: run(LEAD_PROMPT, asked, schema("delegate", "agent", "task"), delegate)
