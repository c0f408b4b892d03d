"""Anthropic's Messages API."""

import hashlib
import json
import re
import secrets
from itertools import groupby

from chatlas import ChatAnthropic

PATH = r"/messages"
SIGNATURE = "signed-thinking"
BINDS_THINKING = "claude-fable-5-1"
MAX_OUTPUT = {"claude-3-5-haiku": 8_192}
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
    yield from unpaired_server_calls(body)


def unpaired_server_calls(body):
    """One may lack its result only where the server is about to run it."""
    *earlier, (role, last) = turns(body)
    is_next_step = role == "user" and all(block["type"] == "tool_result" for block in last)
    settled = [block for _, blocks in earlier[: -1 if is_next_step else None] for block in blocks]
    answered = {block.get("tool_use_id") for _, blocks in turns(body) for block in blocks}
    if any(block["type"] == "server_tool_use" and block["id"] not in answered for block in settled):
        yield "a server_tool_use was found without a corresponding result block"


def signature(body, place):
    """Newer models bind it to all that came before the message at that place."""
    if body["model"] != BINDS_THINKING:
        return SIGNATURE
    prefix = json.dumps([body.get("system"), body.get("tools"), body["messages"][:place]])
    prefix = re.sub(r', "cache_control": \{.*?\}', "", prefix)
    return f"{SIGNATURE}:{hashlib.sha256(prefix.encode()).hexdigest()}"


def refusal(body, headers):
    if body["max_tokens"] > (most := MAX_OUTPUT.get(body["model"], 64_000)):
        return 400, error(400, f"max_tokens: {body['max_tokens']} > {most}, which is the maximum")
    binding = body.get("thinking", {}).get("block_binding")
    if binding and "thinking-binding-controls-2026-08-01" not in headers.get("anthropic-beta", ""):
        return 400, error(400, "thinking.block_binding: Extra inputs are not permitted")
    if body["model"] != BINDS_THINKING or binding == {"prefix_mismatch_behavior": "drop_block"}:
        return None
    for place, message in enumerate(body["messages"]):
        for block in message["content"]:
            if block["type"] == "thinking" and block["signature"] != signature(body, place):
                return 400, error(
                    400,
                    f"messages.{place}.content.0: Invalid `signature` in `thinking` block. "
                    "The block is bound to a different conversation.",
                )


def too_long(body):
    return 400, error(400, "prompt is too long: 213462 tokens > 200000 maximum")


def no_images(body):
    where = "messages.0.content.1.image.source.base64"
    return 400, error(400, f"{where}: image exceeds 5 MB maximum: 6291456 bytes > 5242880 bytes")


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
        case {"type": "thinking"} if not block["signature"].startswith(SIGNATURE):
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
        self.signature = signature(body, len(body["messages"]))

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
        yield self.delta(type="signature_delta", signature=self.signature)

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
