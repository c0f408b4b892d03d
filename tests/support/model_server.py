"""A server that follows a script, speaks five APIs, and refuses what their services refuse."""

import json
import re
import socket
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from subagents.runtime._threads import wait_for

from .protocols import PROTOCOLS

PATIENCE = 30


@dataclass
class Call:
    name: str
    arguments: dict | str  # a string is sent as it is


@dataclass
class Status:
    """The HTTP status if it is the first part, and otherwise an error event in the stream."""

    code: int
    message: str = "The server refused."


@dataclass(frozen=True)
class Prompt:
    """A key for all requests whose system prompt holds these words."""

    words: str


class Drop:
    """Cuts the connection."""


class Silence:
    """Ends the HTTP response in good order, but without the stream's closing events."""


@dataclass
class Thought:
    text: str


@dataclass
class Raw:
    """An event in the API's own shape, or bytes to send as they are."""

    event: dict | bytes


@dataclass
class Whole:
    """The body of an answer that is not streamed, whether or not a stream was asked for."""

    body: dict | str
    status: int = 200


@dataclass
class Decline:
    """The model's own refusal."""

    text: str


class Tokens(NamedTuple):
    sent: int = 15  # not counting the cached ones
    received: int = 5
    cached: int = 0


@dataclass
class End:
    """Why the turn ends, and what it used. Either can be None, to leave it out.

    "done", "max_tokens" and "content_filter" are put in each API's words, as are Anthropic's
    "context_window" and Google's "blocked_prompt". Any other reason is sent as it is.
    """

    reason: str | None = "done"
    tokens: Tokens | None = field(default_factory=Tokens)


@dataclass
class Gate:
    """Holds a response at this point until the test opens it."""

    reached: threading.Event = field(default_factory=threading.Event)
    opened: threading.Event = field(default_factory=threading.Event)
    abandoned: threading.Event = field(default_factory=threading.Event)  # by the client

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
    """`script` maps a user's message, or a task, to the model's turns in answer to it,
    or to a function of the message that returns them.

    A turn is a part or a list of parts, or a function of the tool results that returns one.
    A part is a chunk of text, a threading.Barrier, or one of the classes above.

    `requests` holds each request's body, `headers` its headers, and `conversations` its
    messages in the shape of Chat Completions, whichever API it came by.

    A request that breaks a rule of its API is noted in `violations`, and fails the test. One that
    a real service could refuse through no fault of the sender's is noted in `refusals`: if it is
    longer than `context_chars`, or has an image while `takes_images` is off.
    """

    request_queue_size = 256
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.root = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.root}/v1"
        self.script = {}
        self.first = {}  # by Prompt, for an agent whose task is also the user's message
        self.requests = []
        self.headers = []
        self.conversations = []
        self.violations = []
        self.refusals = []
        self.context_chars = float("inf")
        self.takes_images = True
        self.bytes_at_a_time = None
        self.gates = []
        self.clients = []
        self.lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        for gate in self.gates:
            gate.open()
        for chat in self.clients:
            wait_for(chat.close_async())
        self.shutdown()
        self.server_close()

    def gate(self):
        self.gates.append(Gate())
        return self.gates[-1]

    def client(self, protocol, *, model="test-model", retries=0, **options):
        """A chatlas chat that talks to this server, and is closed with it."""
        chat = PROTOCOLS[protocol].client(
            self.root, retries, model=model, api_key="test", **options
        )
        self.clients.append(chat)
        return chat

    def env(self, model="test-model"):
        arguments = {"base_url": self.url, "api_key": "test", "kwargs": {"max_retries": 0}}
        return {
            "CHATLAS_CHAT_PROVIDER_MODEL": f"openai-completions/{model}",
            "CHATLAS_CHAT_ARGS": json.dumps(arguments),
        }

    def asked(self, question):
        """The requests made in answer to `question`."""
        with self.lock:
            pairs = list(zip(self.requests, self.conversations, strict=True))
        return [body for body, messages in pairs if self.locate(messages)[0] == question]

    def note(self, body, headers, messages):
        with self.lock:
            self.headers.append(headers)
            self.conversations.append(messages)
            self.requests.append(body)  # Last, since tests wait on it.

    def locate(self, messages):
        for index in reversed(range(len(messages))):
            if messages[index]["role"] == "user" and messages[index - 1]["role"] != "tool":
                return text_of(messages[index]), messages[index + 1 :]
        return text_of(messages[0]), messages[1:]

    def turn_for(self, messages):
        question, since = self.locate(messages)
        prompt = text_of(messages[0]) if messages[0]["role"] == "system" else ""

        def by_prompt(script):
            found = (v for k, v in script.items() if isinstance(k, Prompt) and k.words in prompt)
            return next(found, None)

        turns = by_prompt(self.first) or self.script.get(question) or by_prompt(self.script)
        turns = turns or self.script.get("*")
        turns = turns(question) if callable(turns) else turns
        if turns is None:
            return [Status(418, f"Nothing is scripted for {question!r}.")]
        turns = [turns] if isinstance(turns, str) else turns
        turn = turns[min(sum(m["role"] == "assistant" for m in since), len(turns) - 1)]
        if callable(turn) and turn not in (Drop, Silence):
            turn = turn([m["content"] for m in since if m["role"] == "tool"])
        return turn if isinstance(turn, list) else [turn]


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

    def do_GET(self):
        """chatlas asks Ollama and LM Studio for their models."""
        ollama = {"name": "test-model:latest", "modified_at": "2026-01-01T09:00:00Z", "size": 1}
        listed = {"/api/tags": {"models": [ollama]}, "/v1/models": {"data": [{"id": "test-model"}]}}
        self.answer(200 if self.path in listed else 404, listed.get(self.path, {}))

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        if len(raw := self.rfile.read(length)) < length:
            raise ConnectionError
        body = json.loads(raw)
        api = next(api for api in PROTOCOLS.values() if re.search(api.PATH, self.path))
        messages = api.messages(body)
        if refusal := self.refusal(api, body, raw):
            self.server.refusals.append(refusal)
            return self.answer(*refusal)
        self.server.note(body, self.headers, messages)
        if fault := next(api.violations(body), None):
            self.server.violations.append(fault)
            return self.answer(400, api.error(400, fault))
        parts = self.server.turn_for(messages)
        if parts and isinstance(status := parts[0], Status):
            return self.answer(status.code, api.error(status.code, status.message))
        if parts and isinstance(parts[0], Whole):
            return self.answer(parts[0].status, parts[0].body)
        if not body.get("stream", re.search("alt=sse|-stream$", self.path)):
            return self.answer(200, api.whole("".join(parts)))
        self.send_response(200)
        self.send_header("Content-Type", getattr(api, "MEDIA_TYPE", "text/event-stream"))
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        encoded = getattr(api, "encoded", as_server_sent)
        for event in self.events(api.Stream(body), parts):
            data = event if isinstance(event, bytes) else encoded(event)
            size = self.server.bytes_at_a_time or len(data)
            for start in range(0, len(data), size):
                self.write(data[start : start + size])
        self.write(b"")

    def refusal(self, api, body, raw):
        if len(raw) > self.server.context_chars:
            return api.too_long(body)
        if not self.server.takes_images and re.search(rb'"(image|inlineData|image_url)"', raw):
            return api.no_images(body)
        return hasattr(api, "refusal") and api.refusal(body, self.headers)

    def answer(self, code, body):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(code)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def events(self, stream, parts):
        end = next((part for part in parts if isinstance(part, End)), End())
        yield from stream.start(end.tokens)
        for part in parts:
            if part is Drop:
                raise ConnectionError
            if part is Silence:
                return
            match part:
                case Gate():
                    self.hold(part)
                case threading.Barrier():
                    part.wait(PATIENCE)
                case Call(name, given):
                    text = given if isinstance(given, str) else json.dumps(given)
                    yield from stream.call(name, text)
                case Thought(text):
                    yield from stream.thought(text)
                case Raw(event):
                    yield event
                case Decline(text):
                    yield from stream.refusal(text)
                case Status(code, message):
                    yield from stream.error(code, message)
                    return
                case End():
                    break
                case _:
                    yield from stream.text(part)
        yield from stream.end(end.reason, end.tokens)

    def hold(self, gate):
        gate.reached.set()
        deadline = time.monotonic() + 4 * PATIENCE
        while not gate.opened.wait(0.05) and time.monotonic() < deadline:
            if self.client_left():
                gate.abandoned.set()
                raise ConnectionError

    def client_left(self):
        try:
            return not self.connection.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
        except OSError as error:
            return not isinstance(error, BlockingIOError)

    def write(self, data):
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))


def as_server_sent(event):
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    data = json.dumps(event, ensure_ascii=False)
    return f"{name}data: {data}\n\n".encode(errors="backslashreplace")


def is_prefix(earlier, later):
    """Of two of `conversations`, whatever marks a cache's end in each."""
    plain = (re.sub(r', "cache_control": \{.*?\}', "", json.dumps(m)) for m in (earlier, later))
    return next(plain).removesuffix("]") in next(plain)
