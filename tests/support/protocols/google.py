"""Google's Gemini API. Calls have no ids, as with Gemini 2, and are signed, as with Gemini 3."""

import base64
import json
import re

from chatlas import ChatGoogle
from pydantic.alias_generators import to_camel

PATH = r":(streamG|g)enerateContent"
SIGNATURE = b"\xff\xfe signed, and not UTF-8"
STATUSES = {429: "RESOURCE_EXHAUSTED", 500: "INTERNAL", 503: "UNAVAILABLE"}
REASONS = {"done": "STOP", "max_tokens": "MAX_TOKENS", "content_filter": "SAFETY"}
KEYWORDS = {
    *("type", "format", "title", "description", "nullable", "enum", "default", "example"),
    *("properties", "required", "minProperties", "maxProperties", "propertyOrdering", "anyOf"),
    *("items", "minItems", "maxItems", "minLength", "maxLength", "pattern", "minimum", "maximum"),
}


def client(root, retries, **options):
    http = {"base_url": root}
    if retries:
        http["retry_options"] = {"attempts": retries + 1, "initial_delay": 0.001, "jitter": 0.001}
    return ChatGoogle(kwargs={"http_options": http}, **options)


def camel(fields):
    """The service reads both spellings of a field, and the SDK sends both."""
    return {to_camel(name) if "_" in name else name: value for name, value in fields.items()}


def declarations(body):
    return [
        camel(f) for tool in body.get("tools", []) for f in tool.get("functionDeclarations", [])
    ]


def violations(body):
    functions = declarations(body)
    for function in functions:
        if not re.fullmatch(r"[A-Za-z_][\w.:-]{0,127}", function["name"], re.A):
            yield f"invalid function name {function['name']}"
        if "parameters" in function:
            if "parametersJsonSchema" in function:
                yield "parameters and parametersJsonSchema exclude each other"
            yield from outside_the_subset(function["parameters"])
        elif function.get("parametersJsonSchema", {"type": "object"}).get("type") != "object":
            yield "parametersJsonSchema must describe an object"
    config = camel(body.get("toolConfig", {}))
    if "functionCallingConfig" in config and not functions:
        yield "function calling config is set without function declarations"
    built_in = any("functionDeclarations" not in tool for tool in body.get("tools", []))
    if built_in and functions and not config.get("includeServerSideToolInvocations"):
        yield "built-in tools with function calling need includeServerSideToolInvocations"
    yield from out_of_order(body["contents"])


def outside_the_subset(schema):
    schema = camel(schema)
    if unknown := schema.keys() - KEYWORDS:
        yield f"unknown name in a schema: {sorted(unknown)}"
    if schema.get("type") == "OBJECT" and not schema.get("properties"):
        yield "properties should be non-empty for OBJECT type"
    if schema.get("type") == "ARRAY" and "items" not in schema:
        yield "items is missing"
    items = [schema["items"]] if "items" in schema else []
    for inner in (*schema.get("properties", {}).values(), *schema.get("anyOf", []), *items):
        yield from outside_the_subset(inner)


def out_of_order(contents):
    awaited, previous, unsigned = [], None, False
    for content in contents:
        parts = content.get("parts", [])
        if not parts or any(part in ({}, {"text": ""}) for part in parts):
            yield "parts must not be empty"
        if (answered := named(parts, "functionResponse")) != awaited:
            yield f"the responses {answered} must come right after their calls, {awaited}"
        if answered and len(answered) != len(parts):
            yield "a function response turn must hold only function responses"
        if (awaited := named(parts, "functionCall")) and previous != "user":
            yield "a function call turn must come right after a user or function response turn"
        signatures = [part.get("thoughtSignature") for part in parts if "functionCall" in part]
        if any(base64.urlsafe_b64decode(found) != SIGNATURE for found in signatures if found):
            yield "corrupted thought signature"
        # Only the first call of each step since the user last spoke must be signed.
        if content["role"] == "user" and not answered:
            unsigned = False
        unsigned = unsigned or signatures[:1] == [None]
        previous = content["role"]
    if awaited:
        yield f"function calls without a response: {awaited}"
    if unsigned:
        yield "a function call is missing a thought signature"


def named(parts, kind):
    return [(part[kind]["name"], part[kind].get("id")) for part in parts if kind in part]


def messages(body):
    system = body.get("systemInstruction")
    found = [{"role": "system", "content": system["parts"]}] if system else []
    for content in body["contents"]:
        results = [p["functionResponse"] for p in content["parts"] if "functionResponse" in p]
        for response in (result["response"] for result in results):
            found.append({"role": "tool", "content": response.get("error", response.get("result"))})
        if not results:
            role = "assistant" if content["role"] == "model" else "user"
            found.append({"role": role, "content": content["parts"]})
    return found


def too_long(body):
    said = "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)."
    return 400, error(400, said)


def no_images(body):
    return 400, error(400, "Unable to process input image. Please retry.")


def error(code, message):
    status = STATUSES.get(code, "INVALID_ARGUMENT")
    return {"error": {"code": code, "message": message, "status": status}}


def whole(text):
    return {**chunk([{"text": text}], finishReason="STOP"), "usageMetadata": {}}


class Stream:
    def __init__(self, body):
        self.held = []  # Thoughts go in the next chunk, since a chunk can have several parts.
        self.calls = 0
        self.reason = None

    def start(self, tokens):
        return []

    def text(self, text):
        yield self.send({"text": text})

    def thought(self, text):
        self.held.append({"text": text, "thought": True})
        return []

    def refusal(self, text):
        self.reason = "PROHIBITED_CONTENT"
        yield from self.text(text)

    def call(self, name, arguments):
        try:
            args = json.loads(arguments)
        except ValueError:  # The service reads the arguments itself.
            self.reason = "MALFORMED_FUNCTION_CALL"
            return
        part = {"functionCall": {"name": name, **({"args": args} if args else {})}}
        if not self.calls:
            part["thoughtSignature"] = base64.b64encode(SIGNATURE).decode()
        self.calls += 1
        yield self.send(part)

    def error(self, code, message):
        yield error(code, message)

    def end(self, reason, tokens):
        if reason == "blocked_prompt":
            last = {"promptFeedback": {"blockReason": "SAFETY"}}
        else:
            reason = self.reason if self.reason and reason == "done" else reason
            last = self.send({"text": ""}, finishReason=REASONS.get(reason, reason))
        if tokens:
            last["usageMetadata"] = {
                "promptTokenCount": tokens.sent + tokens.cached,
                "cachedContentTokenCount": tokens.cached,
                "candidatesTokenCount": tokens.received,
                "totalTokenCount": sum(tokens),
            }
        yield last

    def send(self, part, **fields):
        parts, self.held = [*self.held, part], []
        return chunk(parts, **fields)


def chunk(parts, **fields):
    return {"candidates": [{"content": {"role": "model", "parts": parts}, "index": 0, **fields}]}
