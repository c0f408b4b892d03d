"""OpenAI's Chat Completions API. A model's name can choose another server's dialect of it."""

import re
from itertools import takewhile

from chatlas import ChatOpenAICompletions

from .dialects import dialect_of

PATH = r"/chat/completions"


def client(root, retries, **options):
    return ChatOpenAICompletions(base_url=f"{root}/v1", kwargs={"max_retries": retries}, **options)


def violations(body):
    tools = [tool["function"] for tool in body.get("tools", [])]
    if body.get("tools") == [] or (not tools and "tool_choice" in body):
        yield "tools must not be empty, and tool_choice needs them"
    for tool in tools:
        named = re.fullmatch(r"[A-Za-z0-9_-]{1,64}", tool["name"])
        if not named or tool["parameters"]["type"] != "object":
            yield f"invalid tool {tool['name']}"
    awaited = set()
    for message in body["messages"]:
        if message["role"] == "tool":
            if message["tool_call_id"] not in awaited:
                yield "a tool message must answer a call of the preceding assistant message"
            if not isinstance(message["content"], str):
                yield "a tool message must be text"
            awaited.discard(message["tool_call_id"])
            continue
        if awaited:
            break
        if not message.get("content") and not message.get("tool_calls"):
            yield "a message must have content or tool_calls"
        awaited = {call["id"] for call in message.get("tool_calls", [])}
    if awaited:
        yield f"tool calls without a result: {sorted(awaited)}"
    for message in body["messages"]:
        if message["role"] == "assistant":
            yield from dialect_of(body).violations(message)
    # Google checks signatures only since the user last spoke, in its own API and in this one.
    for message in takewhile(lambda each: each["role"] != "user", reversed(body["messages"])):
        if "tool_calls" in message and not dialect_of(body).is_signed(message):
            yield "a function call is missing a thought_signature"


def refusal(body, headers):
    return dialect_of(body).refusal(body)


def too_long(body):
    return dialect_of(body).TOO_LONG


def no_images(body):
    return dialect_of(body).NO_IMAGES


def messages(body):
    return body["messages"]


def error(code, message):
    kind = "server_error" if code >= 500 else "invalid_request_error"
    if code == 429:
        return {"error": {"message": message, "type": "tokens", "code": "rate_limit_exceeded"}}
    return {"error": {"message": message, "type": kind}}


def whole(text):
    message = {"role": "assistant", "content": text}
    return {"choices": [{"message": message, "finish_reason": "stop"}]}


class Stream:
    def __init__(self, body):
        self.dialect = dialect_of(body)
        self.calls = 0

    def start(self, tokens):
        yield from (chunk(choices=choices) for choices in self.dialect.OPENING)
        yield delta({"role": "assistant"})

    def text(self, text):
        yield from map(delta, self.dialect.text(text))

    def thought(self, text):
        yield from map(delta, self.dialect.thought(text))

    def refusal(self, text):
        yield delta({"refusal": text})

    def call(self, name, arguments):
        yield from map(delta, self.dialect.call(self.calls, name, arguments))
        self.calls += 1

    def error(self, code, message):
        yield error(code, message)

    def end(self, reason, tokens):
        reasons = {"done": "tool_calls" if self.calls else "stop", "max_tokens": "length"}
        yield chunk(choices=[self.dialect.last_choice(reasons.get(reason, reason))])
        if tokens:
            usage = {
                "prompt_tokens": tokens.sent + tokens.cached,
                "completion_tokens": tokens.received,
                "total_tokens": sum(tokens),
                "prompt_tokens_details": {"cached_tokens": tokens.cached},
            }
            yield chunk(choices=[], usage=usage)
        yield "[DONE]"


def delta(fields, finish_reason=None):
    return chunk(choices=[{"index": 0, "delta": fields, "finish_reason": finish_reason}])


def chunk(**fields):
    return {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "m", **fields}
