"""OpenAI's Responses API."""

import re
import secrets
import warnings

from chatlas import ChatOpenAI

from .completions import error

PATH = r"/responses"
ENCRYPTED = "encrypted-reasoning"
NOT_STRICT = {"allOf", "oneOf", "not", "if", "patternProperties", "propertyNames", "uniqueItems"}


def client(root, retries, **options):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*not supported by most third-party backends")
        return ChatOpenAI(base_url=f"{root}/v1", kwargs={"max_retries": retries}, **options)


def violations(body):
    for tool in body.get("tools", []):
        if tool["type"] == "function":
            if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", tool["name"]):
                yield f"invalid tool name {tool['name']}"
            if tool["strict"]:
                yield from (f"{tool['name']}: {why}" for why in not_strict(tool["parameters"]))
    calls, answered = [], []
    for item, following in zip(body["input"], [*body["input"][1:], {}], strict=True):
        kind = item.get("type", "message")
        if kind == "function_call":
            calls.append(item["call_id"])
            if not 0 < len(item["call_id"]) <= 64 or not isinstance(item["arguments"], str):
                yield "a call needs a call_id of at most 64 characters, and arguments as text"
        elif kind == "function_call_output":
            answered.append(item["call_id"])
            if item["call_id"] not in calls:
                yield f"no tool call found for function call output {item['call_id']}"
            if not isinstance(item["output"], str | list):
                yield "an output must be text or a list of contents"
        elif kind == "reasoning":
            if not body["store"] and item.get("encrypted_content") != ENCRYPTED:
                yield "reasoning is not stored, so it needs its encrypted content"
            if following.get("type") != "function_call" and following.get("role") != "assistant":
                yield "a reasoning item was provided without its required following item"
        elif "role" not in item:
            if not kind.endswith("_call"):
                yield f"not an input item: {item}"
        elif any(
            (part["type"] == "output_text") != (item["role"] == "assistant")
            for part in item["content"]
        ):
            yield "output_text is for the assistant, and input contents are for the others"
    if sorted(calls) != sorted(set(answered)) or len(answered) != len(calls):
        yield f"each function call needs its own id and one output: {calls}, {answered}"


def not_strict(schema):
    properties = schema.get("properties", {})
    if not schema.keys() & {"type", "anyOf", "$ref"}:
        yield "schema must have a 'type' key"
    if found := schema.keys() & NOT_STRICT:
        yield f"{sorted(found)} is not permitted"
    if schema.get("type") == "array" and "items" not in schema:
        yield "array schema missing items"
    if schema.get("type") == "object":
        if schema.get("additionalProperties") is not False:
            yield "'additionalProperties' is required to be supplied and to be false"
        if set(schema.get("required", [])) != set(properties):
            yield "'required' must include every key in properties"
    items = [schema["items"]] if "items" in schema else []
    for inner in (*properties.values(), *schema.get("$defs", {}).values(), *items):
        yield from not_strict(inner)
    for inner in schema.get("anyOf", []):
        yield from not_strict(inner)


def messages(body):
    """A turn is sent as one item for each of its contents, so they are joined again."""
    found = []
    for item in body["input"]:
        if item.get("type") == "function_call_output":
            found.append({"role": "tool", "content": item["output"]})
            continue
        role, parts = item.get("role", "assistant"), list(item.get("content") or [])
        last = [message["role"] for message in found[-2:]]
        is_question = role == "user" and is_typed(parts[0]) and last != ["tool", "user"]
        if last[-1:] == [role] and not is_question:
            found[-1]["content"] += parts
        else:
            found.append({"role": role, "content": parts})
    return found


def is_typed(part):
    return "text" in part and not part["text"].startswith("[")


def too_long(body):
    fault = {"type": "invalid_request_error", "code": "context_length_exceeded", "param": "input"}
    return 400, {"error": {**fault, "message": "Your input exceeds the context window."}}


def no_images(body):
    return 400, error(400, "Invalid input: Expected file type to be a supported format.")


def whole(text):
    return response("completed", [message({"type": "output_text", "text": text})])


class Stream:
    def __init__(self, body):
        self.encrypts = "reasoning.encrypted_content" in body.get("include", [])
        self.output = []

    def start(self, tokens):
        yield {"type": "response.created", "response": response("in_progress", [])}

    def text(self, text):
        if not self.output or self.output[-1]["type"] != "message":
            yield self.add(message({"type": "output_text", "text": "", "annotations": []}))
        self.output[-1]["content"][0]["text"] += text
        yield self.delta("output_text", text)

    def thought(self, text):
        item = {"type": "reasoning", "summary": [{"type": "summary_text", "text": text}]}
        yield self.add({**item, "encrypted_content": ENCRYPTED if self.encrypts else None}, "rs")
        yield self.delta("reasoning_summary_text", text)

    def refusal(self, text):
        yield self.add(message({"type": "refusal", "refusal": text}))
        yield self.delta("refusal", text)

    def call(self, name, arguments):
        item = {"type": "function_call", "call_id": f"call_{secrets.token_hex(12)}", "name": name}
        yield self.add({**item, "arguments": ""}, "fc")
        self.output[-1]["arguments"] = arguments
        yield self.delta("function_call_arguments", arguments)

    def error(self, code, message):
        """A failure of the response, or an error of the stream if the caller is at fault."""
        fault = error(code, message)["error"]
        fault = {"code": fault.get("code", fault["type"]), "message": message}
        if code < 500:
            yield {"type": "error", **fault}
        else:
            yield {"type": "response.failed", "response": response("failed", [], error=fault)}

    def end(self, reason, tokens):
        for index, item in enumerate(self.output):
            yield {"type": "response.output_item.done", "output_index": index, "item": item}
        usage = tokens and {
            "input_tokens": tokens.sent + tokens.cached,
            "input_tokens_details": {"cached_tokens": tokens.cached},
            "output_tokens": tokens.received,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": sum(tokens),
        }
        if reason in ("done", None):
            ended = response(reason and "completed", self.output, usage=usage)
            yield {"type": "response.completed", "response": ended}
        else:
            why = {"reason": "max_output_tokens" if reason == "max_tokens" else reason}
            ended = response("incomplete", self.output, usage=usage, incomplete_details=why)
            yield {"type": "response.incomplete", "response": ended}

    def add(self, item, prefix="msg"):
        self.output.append({**item, "id": f"{prefix}_{secrets.token_hex(24)}"})
        place = {"output_index": len(self.output) - 1, "item": self.output[-1]}
        return {"type": "response.output_item.added", **place}

    def delta(self, kind, text):
        place = {"item_id": self.output[-1]["id"], "output_index": len(self.output) - 1}
        return {"type": f"response.{kind}.delta", "delta": text, **place}


def message(content):
    return {"type": "message", "role": "assistant", "content": [content]}


def response(status, output, **fields):
    return {"id": "resp_1", "object": "response", "status": status, "output": output, **fields}
