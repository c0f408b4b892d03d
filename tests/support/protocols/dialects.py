"""How the servers that copy Chat Completions differ from it, and from each other.

`text`, `thought` and `call` give the deltas that a server sends for each.
"""

import re
import secrets

SIGNED = {"google": {"thought_signature": "c2lnbmVk"}}
ENCRYPTED = {"type": "reasoning.encrypted", "data": "c2lnbmVk", "index": 1}


def refused(message, status=400, **fields):
    return status, {"error": {"message": message, **fields}}


class Plain:
    """OpenAI's own, and reasoning as most others add it."""

    OPENING = ()
    FIELDS = ("reasoning_content",)  # that it knows, beside OpenAI's
    TOO_LONG = refused("Please shorten the messages.", code="context_length_exceeded")
    NO_IMAGES = refused("Invalid content type. image_url is only supported by certain models.")

    def text(self, text):
        yield {"content": text}

    def thought(self, text):
        yield {"reasoning_content": text}

    def call(self, number, name, arguments):
        # The ids repeat from turn to turn, as some servers' do.
        opening = {"id": f"call_{number}", "type": "function", "function": {"name": name}}
        for piece in (opening, *pieces_of(arguments)):
            yield {"tool_calls": [{"index": number, **piece}]}

    def last_choice(self, reason):
        return {"index": 0, "delta": {}, "finish_reason": reason}

    def is_signed(self, message):
        return True

    def violations(self, message):
        known = {"role", "content", "tool_calls", "id", "type", "function", *self.FIELDS}
        for fields in (message, *message.get("tool_calls", ())):
            if unknown := fields.keys() - known:
                yield f"extra inputs are not permitted: {sorted(unknown)}"
        for call in message.get("tool_calls", ()):
            if not call["id"] or not re.fullmatch(r"[\w.:-]+", call["function"]["name"]):
                yield "a call needs an id and a plain name"

    def refusal(self, body):
        return None


class Vllm(Plain):
    """Every delta has both fields. Its older errors have no wrapper."""

    TOO_LONG = (
        400,
        {"object": "error", "message": "This model's maximum context length is 8 tokens."},
    )
    NO_IMAGES = 400, {"object": "error", "message": "The model is not a multimodal model"}

    def text(self, text):
        yield {"reasoning_content": "", "content": text}

    def thought(self, text):
        yield {"reasoning_content": text, "content": ""}


class LlamaCpp(Plain):
    """With reasoning left in the text."""

    TOO_LONG = refused("Try increasing it.", code=400, type="exceed_context_size_error")
    NO_IMAGES = refused("image input is not supported", 500, code=500, type="server_error")
    FIELDS = ()

    def thought(self, text):
        yield from ({"content": piece} for piece in ("<th", f"ink>{text}</", "think>\n", "\n"))


class DeepSeek(Plain):
    def call(self, number, name, arguments):
        for delta in super().call(number, name, arguments):
            yield {"reasoning_content": "", **delta}

    def refusal(self, body):
        if any("tool_calls" in m and "reasoning_content" not in m for m in body["messages"]):
            return refused("The `reasoning_content` in the thinking mode must be passed back.")


class Groq(Plain):
    def refusal(self, body):
        said = (m.get("content", "") for m in body["messages"] if m["role"] == "assistant")
        if not all(isinstance(content, str) for content in said):
            return refused("'messages.1.content' : value must be a string")


class Azure(Plain):
    """Its content filter speaks in chunks with no choice, and in choices with no delta."""

    OPENING = ([], [{"index": 0, "finish_reason": None, "content_filter_results": {}}])

    def last_choice(self, reason):
        return {"index": 0, "finish_reason": reason, "content_filter_results": {}}


class Mistral(Plain):
    """Content in parts, and whole calls with no type."""

    FIELDS = ()

    def text(self, text):
        yield {"content": [{"type": "text", "text": text}]}

    def thought(self, text):
        yield {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": text}]}]}

    def call(self, number, name, arguments):
        function = {"name": name, "arguments": arguments}
        yield {"tool_calls": [{"id": secrets.token_hex(5)[:9], "function": function}]}


class Databricks(Plain):
    FIELDS = ()

    def thought(self, text):
        summary = [{"type": "summary_text", "text": text}]
        yield {"content": [{"type": "reasoning", "summary": summary}]}


class Ollama(Plain):
    """Whole calls, which all have the index 0."""

    FIELDS = ("reasoning",)

    def thought(self, text):
        yield {"reasoning": text, "content": ""}

    def call(self, number, name, arguments):
        call = {"id": f"call_{secrets.token_hex(4)}", "index": 0, "type": "function"}
        yield {"tool_calls": [{**call, "function": {"name": name, "arguments": arguments}}]}


class Bare(Plain):
    """Calls in pieces, with no id, index or type."""

    def call(self, number, name, arguments):
        for piece in ({"function": {"name": name}}, *pieces_of(arguments)):
            yield {"tool_calls": [piece]}


class Gemini(Plain):
    FIELDS = ("extra_content", "reasoning_content")

    def call(self, number, name, arguments):
        call = {"id": "", "type": "function", "function": {"name": name, "arguments": arguments}}
        yield {"tool_calls": [call | ({} if number else {"extra_content": SIGNED})]}

    def is_signed(self, message):
        return message["tool_calls"][0].get("extra_content") == SIGNED


class OpenRouter(Plain):
    """In front of Gemini."""

    FIELDS = ("reasoning", "reasoning_details")

    def thought(self, text):
        for piece in (text[:2], text[2:]):
            detail = {"type": "reasoning.text", "text": piece, "index": 0}
            yield {"content": "", "reasoning": piece, "reasoning_details": [detail]}

    def call(self, number, name, arguments):
        if not number:
            yield {"reasoning": None, "reasoning_details": [ENCRYPTED]}
        yield from super().call(number, name, arguments)

    def is_signed(self, message):
        return ENCRYPTED in message.get("reasoning_details", ())


def pieces_of(arguments):
    return [{"function": {"arguments": text}} for text in (arguments[:5], arguments[5:])]


DIALECTS = {kind.__name__.lower(): kind() for kind in Plain.__subclasses__()}


def dialect_of(body):
    return DIALECTS.get(body["model"], Plain())
