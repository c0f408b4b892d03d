"""Amazon Bedrock's Converse API, in its binary event stream."""

import json
import re
import secrets
import struct
import zlib
from itertools import pairwise

from chatlas import ChatBedrock

PATH = r"/converse"
MEDIA_TYPE = "application/vnd.amazon.eventstream"
SIGNATURE = "signed-thinking"
EXCEPTIONS = {
    429: "throttlingException",
    500: "internalServerException",
    503: "serviceUnavailableException",
}
REASONS = {"content_filter": "content_filtered", "context_window": "model_context_window_exceeded"}


def client(root, retries, api_key, **options):
    given = {"api": "converse", "aws_region": "us-east-1", "kwargs": {"api_key": api_key}}
    return ChatBedrock(base_url=root, **given | options)


def violations(body):
    specs = [tool["toolSpec"] for tool in body.get("toolConfig", {}).get("tools", [])]
    if any(not is_name(spec["name"]) or spec.get("description") == "" for spec in specs):
        yield "a tool needs a plain name, and a description must not be empty"
    roles = [message["role"] for message in body["messages"]]
    if roles[0] != "user" or any(first == second for first, second in pairwise(roles)):
        yield "a conversation must start with the user, and alternate between the roles"
    used, awaited = [], []
    for blocks in [*(message["content"] for message in body["messages"]), [{"text": "End"}]]:
        if not blocks:
            yield "the content field of a message is empty"
        yield from (why for block in blocks if (why := wrong_with(block)))
        answered = [block["toolResult"]["toolUseId"] for block in blocks if "toolResult" in block]
        if sorted(answered) != sorted(awaited):
            yield f"expected toolResult blocks for the ids {awaited}"
        awaited = [block["toolUse"]["toolUseId"] for block in blocks if "toolUse" in block]
        used += awaited
    if len(set(used)) < len(used):
        yield "the toolUse blocks contain duplicate ids"
    if used and not specs:
        yield "toolConfig must be defined when using toolUse and toolResult content blocks"


def is_name(text):
    return re.fullmatch(r"[A-Za-z0-9_-]{1,64}", text)


def wrong_with(block):
    match block:
        case {"text": text} | {"toolResult": {"content": [{"text": text}]}} if not text.strip():
            return "the text field of a content block is blank"
        case {"toolUse": call} if not (is_name(call["toolUseId"]) and is_name(call["name"])):
            return "a toolUse id or name failed to satisfy its pattern"
        case {"toolUse": call} if not isinstance(call["input"], dict):
            return "a toolUse input must be a JSON object"
        case {"reasoningContent": {"reasoningText": text}} if text["signature"] != SIGNATURE:
            return "invalid signature in thinking block"


def messages(body):
    found = [{"role": "system", "content": body["system"]}] if "system" in body else []
    for message in body["messages"]:
        results = [block["toolResult"] for block in message["content"] if "toolResult" in block]
        found += [{"role": "tool", "content": result["content"][0]["text"]} for result in results]
        for block in message["content"][len(results) :]:
            is_typed = not block.get("text", "[").startswith(("[", "<file"))
            is_question = message["role"] == "user" and is_typed and not results
            if "cachePoint" in block:
                continue
            if found and found[-1]["role"] == message["role"] and not is_question:
                found[-1]["content"].append(block)
            else:  # The user's messages come joined, if no answer lay between them.
                found.append({"role": message["role"], "content": [block]})
    return found


def too_long(body):
    return 400, error(400, "Input is too long for requested model.")


def no_images(body):
    return 400, error(400, "The provided image does not match the specified image format.")


def error(code, message):
    return {"message": message}


def whole(text):
    output = {"message": {"role": "assistant", "content": [{"text": text}]}}
    usage = {"inputTokens": 15, "outputTokens": 5, "totalTokens": 20}
    return {"output": output, "stopReason": "end_turn", "usage": usage}


def encoded(event):
    """Two lengths and their checksum, the headers, the JSON, and a checksum of it all."""
    ((name, fields),) = event.items()
    kind = "exception" if name.endswith("Exception") else "event"
    named = {":message-type": kind, f":{kind}-type": name, ":content-type": "application/json"}
    headers = b"".join(
        struct.pack("B", len(key)) + key.encode() + struct.pack(">BH", 7, len(text)) + text.encode()
        for key, text in named.items()
    )
    payload = json.dumps(fields).encode()
    lengths = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    message = lengths + struct.pack(">I", zlib.crc32(lengths)) + headers + payload
    return message + struct.pack(">I", zlib.crc32(message))


class Stream:
    def __init__(self, body):
        self.blocks = []
        self.refused = False

    def start(self, tokens):
        yield {"messageStart": {"role": "assistant"}}

    def text(self, text):
        if self.blocks[-1:] != ["text"]:
            yield from self.begin("text")
        yield self.delta(text=text)

    def thought(self, text):
        yield from self.begin("reasoning")
        yield self.delta(reasoningContent={"text": text})
        yield self.delta(reasoningContent={"signature": SIGNATURE})

    def refusal(self, text):
        self.refused = True
        yield from self.text(text)

    def call(self, name, arguments):
        yield from self.begin("toolUse")
        start = {"toolUse": {"toolUseId": f"tooluse_{secrets.token_hex(11)}", "name": name}}
        yield {"contentBlockStart": {"contentBlockIndex": len(self.blocks) - 1, "start": start}}
        for piece in [""] if arguments == "{}" else ["", arguments[:5], arguments[5:]]:
            yield self.delta(toolUse={"input": piece})

    def error(self, code, message):
        yield {EXCEPTIONS.get(code, "validationException"): {"message": message}}

    def end(self, reason, tokens):
        yield from self.begin(None)
        done = "tool_use" if "toolUse" in self.blocks else "end_turn"
        done = "guardrail_intervened" if self.refused else done
        yield {"messageStop": {"stopReason": {**REASONS, "done": done}.get(reason, reason)}}
        if tokens:
            usage = {
                "inputTokens": tokens.sent,
                "outputTokens": tokens.received,
                "cacheReadInputTokens": tokens.cached,
                "totalTokens": sum(tokens),
            }
            yield {"metadata": {"usage": usage, "metrics": {"latencyMs": 1}}}

    def begin(self, kind):
        """Only a call has an event that starts it."""
        if self.blocks:
            yield {"contentBlockStop": {"contentBlockIndex": len(self.blocks) - 1}}
        self.blocks.append(kind)

    def delta(self, **delta):
        return {"contentBlockDelta": {"contentBlockIndex": len(self.blocks) - 1, "delta": delta}}
