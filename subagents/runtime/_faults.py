"""Which faults of a request are worth another try, and which endings leave a turn unfinished."""

from typing import Any

from chatlas import AssistantTurn

from .._errors import LimitReached, Refusal

# By name, since the SDKs and their HTTP libraries need not be installed.
_BROKEN_CONNECTION = {
    "APIConnectionError",  # openai, anthropic
    *("NetworkError", "TimeoutException", "RemoteProtocolError"),  # httpx
    *("ClientConnectionError", "ClientPayloadError"),  # aiohttp
    "UnknownApiResponseError",  # google-genai, for half an event
    *("ConnectionError", "TimeoutError"),
}
_BUSY = {
    *("server_error", "server_is_overloaded", "rate_limit_exceeded"),  # OpenAI
    *("api_error", "overloaded_error", "rate_limit_error", "timeout_error"),  # Anthropic
}
# chatlas's words, then those of OpenAI-compatible servers, which it passes on as they are.
_WHOLE = {
    *("success", "tool_use", "stop_sequence"),
    *("stop", "end", "end_turn", "eos", "eos_token", "complete", "completed"),
    *("function_call", "tool_call", "tool_calls"),
}


class Transient(Refusal):
    """A request failed, another try may work, and the provider's SDK has not made one."""


def cut_off(turn: AssistantTurn[Any]) -> Exception | None:
    """Why the turn is not the whole of what the model set out to say, if it is not."""
    match (turn.finish_reason or "success").lower():
        case reason if reason in _WHOLE:
            return None
        case "max_tokens":
            return LimitReached("The answer was cut off at the model's max_tokens.")
        case "context_window" | "model_length":
            return LimitReached("The answer was cut off because the model's context is full.")
        case "content_filter" | "refusal":
            return Refusal("The model refused, or the provider's content filter stopped it.")
        case _:
            return Refusal(f"The provider ended the answer early: {turn.finish_reason}.")


def may_pass(error: Exception) -> bool:
    """Whether the fault lies with the connection or a busy server, and not with the request."""
    if any(kind.__name__ in _BROKEN_CONNECTION for kind in type(error).__mro__):
        return True
    body = getattr(error, "body", None)
    if isinstance(body, dict) and isinstance(body.get("error"), dict):
        body = body["error"]
    if isinstance(body, dict):
        return is_busy(body.get("code"), body.get("type"))
    return is_busy(getattr(error, "code", None))


def is_busy(code: object, kind: object = None) -> bool:
    """Whether an error's code, which is an HTTP status or a word, blames the server."""
    if str(code).isdecimal():
        return (status := int(str(code))) in (408, 429) or 500 <= status < 600
    return str(code) in _BUSY or str(kind) in _BUSY
