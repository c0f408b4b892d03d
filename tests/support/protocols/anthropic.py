"""Anthropic's Messages API."""

import re
import secrets
from itertools import groupby

from chatlas import ChatAnthropic

PATH = r"/messages"
SIGNATURE = "signed-thinking"
ERRORS = {429: "rate_limit_error", 500: "api_error", 503: "overloaded_error"}
REASONS = {"content_filter": "refusal", "context_window": "model_context_window_exceeded"}


def client(root, retries, **options):
    return ChatAnthropic(kwargs={"base_url": root, "max_retries": retries}, **options)


def turns(body):
    """The service joins neighbouring messages of one role."""
    for role, group in groupby(body["messages"], lambda message: message["role"]):
        yield role, [block for message in group for block in message["content"]]


def violations(body):
    names = [tool["name"] for tool in body.get("tools", [])]
    if len(set(names)) < len(names) or not all(
        re.fullmatch(r"[\w-]{1,128}", n, re.A) for n in names
    ):
        yield f"tool names must be unique and match the pattern: {names}"
    for tool in body.get("tools", []):
        schema = tool.get("input_schema", {"type": "object"})
        if schema["type"] != "object" or schema.keys() & {"oneOf", "allOf", "anyOf"}:
            yield "input_schema must be a plain object at the top level"
    if not names and "tool_choice" in body:
        yield "tool_choice may only be specified while providing tools"
    if not all(message["content"] for message in body["messages"]):
        yield "all messages must have non-empty content"
    used, awaited = [], []
    for role, blocks in [("system", body.get("system", [])), *turns(body), ("user", [])]:
        yield from (why for block in blocks if (why := wrong_with(block)))
        answered = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        first = [block.get("tool_use_id") for block in blocks[: len(answered)]]
        if sorted(answered) != sorted(awaited) or first != answered:
            yield f"the next message must begin with one tool_result for each of {awaited}"
        awaited = [block["id"] for block in blocks if block["type"] == "tool_use"]
        used += awaited
        if awaited and role != "assistant":
            yield "tool_use blocks can only be in assistant messages"
    if len(set(used)) < len(used):
        yield "tool_use ids must be unique"


def wrong_with(block):
    match block:
        case {"type": "text", "text": text} if not text.strip():
            return "text content blocks must contain non-whitespace text"
        case {"type": "tool_use"} if not re.fullmatch(r"[\w-]+", block["id"], re.A):
            return "a tool_use id must match the pattern"
        case {"type": "tool_use"} if not isinstance(block["input"], dict):
            return "a tool_use input must be an object"
        case {"type": "tool_result"} if not isinstance(block["content"], str | list):
            return "a tool_result must be text or a list of blocks"
        case {"type": "tool_result", "is_error": True} if not block["content"]:
            return "content cannot be empty if is_error is true"
        case {"type": "thinking"} if block["signature"] != SIGNATURE:
            return "invalid signature in thinking block"


def messages(body):
    found = [{"role": "system", "content": body["system"]}] if "system" in body else []
    for message in body["messages"]:
        results = [block for block in message["content"] if block["type"] == "tool_result"]
        found += [{"role": "tool", "content": block["content"]} for block in results]
        if rest := message["content"][len(results) :]:
            found.append({"role": message["role"], "content": rest})
    return found


def error(code, message):
    kind = ERRORS.get(code, "invalid_request_error")
    return {"type": "error", "error": {"type": kind, "message": message}}


def whole(text):
    return {**opening(), "content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}


class Stream:
    def __init__(self, body):
        self.blocks = []
        self.refused = False

    def start(self, tokens):
        yield {"type": "message_start", "message": opening(tokens)}
        yield {"type": "ping"}

    def text(self, text):
        if self.blocks[-1:] != ["text"]:
            yield from self.begin(type="text", text="")
        yield self.delta(type="text_delta", text=text)

    def thought(self, text):
        yield from self.begin(type="thinking", thinking="", signature="")
        yield self.delta(type="thinking_delta", thinking=text)
        yield self.delta(type="signature_delta", signature=SIGNATURE)

    def refusal(self, text):
        self.refused = True
        yield from self.text(text)

    def call(self, name, arguments):
        call_id = f"toolu_{secrets.token_hex(12)}"
        yield from self.begin(type="tool_use", id=call_id, name=name, input={})
        for piece in [""] if arguments == "{}" else ["", arguments[:5], arguments[5:]]:
            yield self.delta(type="input_json_delta", partial_json=piece)

    def error(self, code, message):
        yield error(code, message)

    def end(self, reason, tokens):
        yield from self.stop()
        done = (
            "refusal" if self.refused else "tool_use" if "tool_use" in self.blocks else "end_turn"
        )
        delta = {"stop_reason": {**REASONS, "done": done}.get(reason, reason)}
        usage = {"output_tokens": tokens.received if tokens else 0}
        yield {"type": "message_delta", "delta": delta, "usage": usage}
        yield {"type": "message_stop"}

    def begin(self, **block):
        yield from self.stop()
        yield {"type": "content_block_start", "index": len(self.blocks), "content_block": block}
        self.blocks.append(block["type"])

    def delta(self, **delta):
        return {"type": "content_block_delta", "index": len(self.blocks) - 1, "delta": delta}

    def stop(self):
        if self.blocks:
            yield {"type": "content_block_stop", "index": len(self.blocks) - 1}


def opening(tokens=None):
    sent, _, cached = tokens or (0, 0, 0)
    usage = {"input_tokens": sent, "output_tokens": 1, "cache_read_input_tokens": cached}
    fields = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m"}
    return {**fields, "content": [], "stop_reason": None, "usage": usage}
