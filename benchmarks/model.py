"""A model server that costs little, and counts the work that each client really did.

A question such as "job=a1 agents=8 chunks=50 wait=0.2" is its own script. The lead is told to
start that many subagents. Each calls one tool and then streams that many chunks, `pace` seconds
apart. Every request is answered after `wait` seconds. With a `shape`, the lead itself writes that
many pieces of it. It speaks Chat Completions, and Anthropic's Messages.
"""

import asyncio
import json
import re
import secrets
import subprocess
import sys
from collections import Counter, defaultdict
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

ANSWER = "All done."

# How each opens, and one piece of it.
SHAPES = {
    "table": ("| Item | Stock | Note |\n|---|--:|---|\n", "| item {0} | {0} | **in** store |\n"),
    "list": ("", "- Item {0} is **in** store\n"),
    "code": ("```python\n", "item_{0} = look_up('key{0}') + 1\n"),
    "paragraph": ("", "Item {0} is **in** store, as said. "),
}

counts = defaultdict(Counter)


def question(agents, chunks=50, wait=0, pace=0):
    return f"job={secrets.token_hex(6)} agents={agents} chunks={chunks} wait={wait} pace={pace}"


def fields_of(text):
    return dict(re.findall(r"(\w+)=([\w.]+)", text))


def words(chunks):
    return [f"word{number} " for number in range(chunks)]


class Model:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}/v1"
        self._http = httpx.Client(base_url=self.url, trust_env=False)

    def env(self):
        return {
            "CHATLAS_CHAT_PROVIDER_MODEL": "openai-completions/benchmark",
            "CHATLAS_CHAT_ARGS": json.dumps({"base_url": self.url, "api_key": "none"}),
        }

    def check(self, asked):
        """Raise unless all the work that `asked` calls for reached the server, and no more."""
        fields = fields_of(asked)
        agents = int(fields["agents"])
        wanted = {"requests": 2 + 2 * agents, "tool results": agents, "answers": agents}
        if not agents:
            wanted = {"requests": 1}
        if (seen := self._http.get(fields["job"]).json()) != wanted:
            raise AssertionError(f"The server saw {seen}, not {wanted}.")


@contextmanager
def running_model():
    """In a process of its own, so that its CPU time is nobody else's."""
    with subprocess.Popen([sys.executable, Path(__file__)], stdout=subprocess.PIPE) as process:
        try:
            model = Model(int(process.stdout.readline()))
            with model._http:
                yield model
        finally:
            process.kill()


def text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


def deltas_for(body):
    """The fields of the question that is being answered, and the model's next turn."""
    messages = body["messages"]
    at = max(index for index, message in enumerate(messages) if message["role"] == "user")
    asked = text_of(messages[at])
    fields = fields_of(asked)
    results = [text_of(message) for message in messages[at:] if message["role"] == "tool"]
    seen = counts[fields["job"]]
    seen["requests" if body.get("stream") else "requests that were not streamed"] += 1
    answer = words(int(fields["chunks"]))

    if "shape" in fields:
        opening, piece = SHAPES[fields["shape"]]
        pieces = [piece.format(number) for number in range(len(answer))]
        return fields, [{"content": text} for text in (opening, *pieces, f"\n\n{ANSWER}")]
    if "task" in fields and results:
        seen["tool results"] += results == [f"value of key{fields['task']}"]
        return fields, [{"content": word} for word in answer]
    if "task" in fields:
        return fields, [call(0, "look_up", key=f"key{fields['task']}")]
    if results:
        # A system may cut a very long answer short for its lead.
        opening = "".join(answer[:200]).strip()
        seen["answers"] += sum(opening in result for result in results)
        return fields, [{"content": ANSWER}]
    tasks = [f"{asked} task={number}" for number in range(int(fields["agents"]))]
    if any(tool["function"]["name"] == "task" for tool in body["tools"]):  # deepagents
        calls = [
            call(n, "task", subagent_type="worker", description=t) for n, t in enumerate(tasks)
        ]
    else:
        calls = [call(n, "delegate", agent="worker", task=task) for n, task in enumerate(tasks)]
    return fields, calls


def call(index, name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"index": index, "id": secrets.token_hex(8), "type": "function", "function": function}
    return {"tool_calls": [call]}


def events(deltas):
    def event(choices, **more):
        head = {"id": name, "object": "chat.completion.chunk", "created": 1, "model": "benchmark"}
        return "data: " + json.dumps({**head, "choices": choices, **more})

    name = secrets.token_hex(8)
    for index, delta in enumerate(deltas):
        role = {} if index else {"role": "assistant"}
        yield event([{"index": 0, "delta": role | delta, "finish_reason": None}])
    reason = "tool_calls" if "tool_calls" in deltas[0] else "stop"
    yield event([{"index": 0, "delta": {}, "finish_reason": reason}])
    used = {"prompt_tokens": 10, "completion_tokens": len(deltas), "total_tokens": 10 + len(deltas)}
    yield event([], usage=used)
    yield "data: [DONE]"


def from_messages(body):
    """A request to Anthropic's API, as far as `deltas_for` reads one."""
    messages = []
    for message in body["messages"]:
        blocks = [] if isinstance(message["content"], str) else message["content"]
        results = [block for block in blocks if block["type"] == "tool_result"]
        messages += [result | {"role": "tool"} for result in results] or [message]
    return body | {"messages": messages, "tools": [{"function": tool} for tool in body["tools"]]}


def message_events(deltas):
    def event(kind, **fields):
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}"

    def block(index, start, pieces):
        yield event("content_block_start", index=index, content_block=start)
        yield from (event("content_block_delta", index=index, delta=piece) for piece in pieces)
        yield event("content_block_stop", index=index)

    head = {"id": secrets.token_hex(8), "type": "message", "role": "assistant", "content": []}
    used = {"input_tokens": 10, "output_tokens": 1}
    yield event("message_start", message=head | {"model": "benchmark", "usage": used})
    calls = [call for delta in deltas for call in delta.get("tool_calls", ())]
    for index, call in enumerate(calls):
        name, arguments = call["function"].values()
        start = {"type": "tool_use", "id": call["id"], "name": name, "input": {}}
        yield from block(index, start, [{"type": "input_json_delta", "partial_json": arguments}])
    if not calls:
        pieces = [{"type": "text_delta", "text": delta["content"]} for delta in deltas]
        yield from block(0, {"type": "text", "text": ""}, pieces)
    ending = {"stop_reason": "tool_use" if calls else "end_turn"}
    yield event("message_delta", delta=ending, usage={"output_tokens": len(deltas)})
    yield event("message_stop")


async def respond(head, reader, writer):
    if head.startswith("GET"):
        data = json.dumps(counts.pop(head.split()[1].rpartition("/")[2], {})).encode()
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(data), data))
        return
    length = int(re.search(r"(?i)content-length: (\d+)", head)[1])
    body, is_anthropics = json.loads(await reader.readexactly(length)), "/messages" in head
    fields, deltas = deltas_for(from_messages(body) if is_anthropics else body)
    await asyncio.sleep(float(fields["wait"]))
    writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n")
    writer.write(b"Transfer-Encoding: chunked\r\n\r\n")
    for event in (message_events if is_anthropics else events)(deltas):
        data = f"{event}\n\n".encode()
        writer.write(b"%x\r\n%b\r\n" % (len(data), data))
        await writer.drain()
        if pace := float(fields["pace"]):
            await asyncio.sleep(pace)
    writer.write(b"0\r\n\r\n")


async def converse(reader, writer):
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while True:
            await respond((await reader.readuntil(b"\r\n\r\n")).decode(), reader, writer)
    writer.close()


async def main():
    server = await asyncio.start_server(converse, "127.0.0.1", 0, backlog=2048)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
