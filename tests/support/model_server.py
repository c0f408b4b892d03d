"""A Chat Completions server that follows a script, and is as strict as OpenAI's about tools."""

import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PATIENCE = 30


@dataclass
class Call:
    name: str
    arguments: dict | str  # a string is sent as it is


@dataclass
class Status:
    code: int
    message: str = "The server refused."


class Drop:
    """Cuts the connection."""


@dataclass
class Gate:
    """Holds a response at this point until the test opens it."""

    reached: threading.Event = field(default_factory=threading.Event)
    opened: threading.Event = field(default_factory=threading.Event)

    def wait(self):
        assert self.reached.wait(PATIENCE), "no request reached the gate"

    def open(self):
        self.opened.set()


def delegate(agent, task, **more):
    return Call("delegate", {"agent": agent, "task": task, **more})


def echo(results):
    return " | ".join(results)


def text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else content[0].get("text", "")


class ModelServer(ThreadingHTTPServer):
    """`script` maps a user's message, or a task, to the model's turns in answer to it.

    A turn is a part or a list of parts, or a function of the tool results that returns one.
    A part is a chunk of text, a Call, a Gate, a threading.Barrier, a Status or Drop.
    """

    request_queue_size = 256
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script = {}
        self.requests = []
        self.violations = []
        self.gates = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        for gate in self.gates:
            gate.open()
        self.shutdown()
        self.server_close()

    def gate(self):
        self.gates.append(Gate())
        return self.gates[-1]

    def env(self, model="test-model"):
        arguments = {"base_url": self.url, "api_key": "test", "kwargs": {"max_retries": 0}}
        return {
            "CHATLAS_CHAT_PROVIDER_MODEL": f"openai-completions/{model}",
            "CHATLAS_CHAT_ARGS": json.dumps(arguments),
        }

    def asked(self, question):
        """The requests made in answer to `question`."""
        return [r for r in self.requests if self.locate(r["messages"])[0] == question]

    def locate(self, messages):
        for index in reversed(range(len(messages))):
            if messages[index]["role"] == "user" and messages[index - 1]["role"] != "tool":
                return text_of(messages[index]), messages[index + 1 :]
        return text_of(messages[0]), messages[1:]

    def turn_for(self, messages):
        question, since = self.locate(messages)
        turns = self.script.get(question, self.script.get("*"))
        if turns is None:
            return [Status(418, f"Nothing is scripted for {question!r}.")]
        turns = [turns] if isinstance(turns, str) else turns
        turn = turns[min(sum(m["role"] == "assistant" for m in since), len(turns) - 1)]
        if callable(turn) and turn is not Drop:
            turn = turn([m["content"] for m in since if m["role"] == "tool"])
        return turn if isinstance(turn, list) else [turn]


def violation(body):
    """Why OpenAI would answer 400, if it would."""
    tools = [tool["function"] for tool in body.get("tools", [])]
    if body.get("tools") == [] or (not tools and "tool_choice" in body):
        return "tools must not be empty, and tool_choice needs them"
    for tool in tools:
        if not re.fullmatch(r"[\w-]{1,64}", tool["name"]) or tool["parameters"]["type"] != "object":
            return f"invalid tool {tool['name']}"
    awaited = set()
    for message in body["messages"]:
        if message["role"] == "tool":
            if message["tool_call_id"] not in awaited:
                return "a tool message must answer a call of the preceding assistant message"
            if not isinstance(message["content"], str):
                return "a tool message must be text"
            awaited.remove(message["tool_call_id"])
            continue
        if awaited:
            break
        if not message.get("content") and not message.get("tool_calls"):
            return "a message must have content or tool_calls"
        awaited = {call["id"] for call in message.get("tool_calls", [])}
    return f"tool calls without a result: {sorted(awaited)}" if awaited else None


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        if len(raw := self.rfile.read(length)) < length:
            raise ConnectionError
        body = json.loads(raw)
        self.server.requests.append(body)
        if fault := violation(body):
            self.server.violations.append(fault)
            return self.refuse(Status(400, fault))
        parts = self.server.turn_for(body["messages"])
        if parts and isinstance(parts[0], Status):
            return self.refuse(parts[0])
        if not body["stream"]:
            message = {"role": "assistant", "content": "".join(parts)}
            return self.answer(200, {"choices": [{"message": message, "finish_reason": "stop"}]})
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self.stream(parts)

    def refuse(self, status):
        self.answer(status.code, {"error": {"message": status.message}})

    def answer(self, code, body):
        data = json.dumps(body).encode()
        self.send_response(code)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def stream(self, parts):
        self.delta({"role": "assistant"})
        calls = 0
        for part in parts:
            if part is Drop:
                raise ConnectionError
            if isinstance(part, Gate):
                part.reached.set()
                part.opened.wait(4 * PATIENCE)
            elif isinstance(part, threading.Barrier):
                part.wait(PATIENCE)
            elif isinstance(part, Call):
                self.call(part, calls)
                calls += 1
            else:
                self.delta({"content": part})
        self.delta({}, "tool_calls" if calls else "stop")
        usage = {"prompt_tokens": 15, "completion_tokens": 5, "total_tokens": 20}
        self.event({"choices": [], "usage": usage})
        self.write("data: [DONE]\n\n")
        self.write("")

    def call(self, call, index):
        text = call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)
        # The ids repeat from turn to turn, as some servers' do.
        opening = {"id": f"call_{index}", "type": "function", "function": {"name": call.name}}
        for piece in (opening, *({"function": {"arguments": t}} for t in (text[:5], text[5:]))):
            self.delta({"tool_calls": [{"index": index, **piece}]})

    def delta(self, delta, finish_reason=None):
        self.event({"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})

    def event(self, fields):
        chunk = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "m", **fields}
        self.write(f"data: {json.dumps(chunk)}\n\n")

    def write(self, text):
        self.wfile.write(b"%x\r\n%b\r\n" % (len(text.encode()), text.encode()))
