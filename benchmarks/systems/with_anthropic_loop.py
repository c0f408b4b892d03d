"""A hand-written loop on the anthropic SDK. It reads the raw events, which is the cheaper way."""

import asyncio
import json

from anthropic import AsyncAnthropic

from . import LEAD_PROMPT, WORKER_PROMPT, look_up


def schema(name, *parameters):
    properties = {parameter: {"type": "string"} for parameter in parameters}
    parameters = {"type": "object", "properties": properties, "required": list(parameters)}
    return {"name": name, "input_schema": parameters}


def make(url):
    client = AsyncAnthropic(base_url=url.removesuffix("/v1"), api_key="none")

    async def run(prompt, question, tool, function):
        messages = [{"role": "user", "content": question}]
        fixed = {"model": "benchmark", "max_tokens": 4096, "system": prompt, "tools": [tool]}
        while True:
            text, calls = [], []
            async for event in await client.messages.create(
                **fixed, messages=messages, stream=True
            ):
                if event.type == "content_block_start" and event.content_block.type == "tool_use":
                    calls.append(event.content_block.to_dict())
                elif event.type == "content_block_delta" and calls:  # It comes whole.
                    calls[-1]["input"] = json.loads(event.delta.partial_json)
                elif event.type == "content_block_delta":
                    text.append(event.delta.text)
            if not calls:
                return "".join(text)
            values = await asyncio.gather(*(function(**call["input"]) for call in calls))
            results = [
                {"type": "tool_result", "tool_use_id": call["id"], "content": value}
                for call, value in zip(calls, values, strict=True)
            ]
            messages.append({"role": "assistant", "content": calls})
            messages.append({"role": "user", "content": results})

    async def delegate(agent, task):
        return await run(WORKER_PROMPT, task, schema("look_up", "key"), look_up)

    return lambda asked: run(LEAD_PROMPT, asked, schema("delegate", "agent", "task"), delegate)
