"""What a failed request or an unfinished turn means, and whether anything can be done."""

import re
from enum import Enum, auto
from typing import Any

from chatlas import AssistantTurn

from .._errors import LimitReached, Refusal
from .._exceptions import SubagentsError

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


PAUSED = "pause_turn"  # Anthropic's server goes on when it is sent the turn again.


class Objection(Enum):
    """What a provider has against a request. It would refuse the same one for ever."""

    TOO_LONG = auto()
    FILE = auto()
    REASONING = auto()
    UNEXPLAINED = auto()


_OBJECTIONS = {
    Objection.TOO_LONG: re.compile(
        r"""context_length_exceeded|exceed_context_size|request_too_large|string_above_max_length
        |(?:prompt|input|request|payload)(?:\ is|\ entity)?\ too\ (?:long|large)
        |maximum\ (?:context|prompt|model)\ length|reduce\ the\ length|too\ large\ for\ model
        |(?:exceed\w*|greater\ than|longer\ than)[^\n.]{0,40}?
            (?:context\ (?:window|length|size|limit)|token\ limit)
        |(?:context\ (?:window|length|size)|token\ count)[^\n.]{0,40}?exceed""",
        re.IGNORECASE | re.VERBOSE,
    ),
    Objection.FILE: re.compile(
        r"""invalid_image|image_parse_error|expected\ file\ type|multi-?modal
        |only\ supported\ by\ certain\ models|unknown\ variant\ .?(?:image_url|file)
        |\b(?:image|pdf|document|file|audio)\w*\b[^\n]{0,80}?(?:\bexceed|does\ not\ match
            |not\ (?:be\ )?(?:supported|valid|processed)|aren't\ supported|was\ uploaded\ to)
        |(?:unsupported|invalid|(?:not|n't|that)\ support|(?:unable\ to|could\ not)\ process)
            [^\n.]{0,30}?\b(?:image|pdf|document|file|mime|vision)""",
        re.IGNORECASE | re.VERBOSE,
    ),
    Objection.REASONING: re.compile(
        r"""invalid_encrypted_content|signature\W*\ in\ \W*thinking|redacted_thinking
        |(?:corrupted|invalid)\ thought.signature|thought.signature\ is\ not\ valid
        |(?:cannot\ contain|n't\ support)[^\n.]{0,30}?reasoning""",
        re.IGNORECASE | re.VERBOSE,
    ),
}
_MAX_ERROR_CHARS = 4_000


class Transient(Refusal):
    """A request failed, another try may work, and the provider's SDK has not made one."""

    def __init__(
        self, message: str, *, seconds: float = 0, spent: AssistantTurn[Any] | None = None
    ) -> None:
        super().__init__(message)
        self.seconds = seconds  # that the provider asks us to wait
        self.spent = spent  # a turn that is of no use, and was paid for


class ServerError(RuntimeError, SubagentsError):
    """An error event in a stream."""

    def __init__(self, body: dict[str, Any]) -> None:
        super().__init__(f"Request failed ({body.get('code')}): {body.get('message')}")
        self.body = body


def objection_in(error: Exception) -> Objection | None:
    status = status_of(error)
    if status in (401, 403, 429) or isinstance(error, Transient):
        return None
    if status == 413:
        return Objection.TOO_LONG
    body = getattr(error, "body", None)
    words = " ".join(str(part)[:_MAX_ERROR_CHARS] for part in (error, body))
    found = (objection for objection, said in _OBJECTIONS.items() if said.search(words))
    return next(found, Objection.UNEXPLAINED if status in (400, 415, 422) else None)


def status_of(error: Exception) -> int | None:
    status = getattr(error, "status_code", None) or getattr(error, "code", None)
    if isinstance(status, int):
        return status
    bedrocks = re.search(r"request failed with status (\d+)", str(error)[:100])
    return int(bedrocks[1]) if bedrocks else None


def is_whole(finish_reason: str | None) -> bool:
    return (finish_reason or "success").lower() in _WHOLE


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
    if objection_in(error):
        return False
    body = getattr(error, "body", None)
    if isinstance(body, dict) and isinstance(body.get("error"), dict):
        body = body["error"]
    if isinstance(body, dict):
        return is_busy(body.get("code"), body.get("type"))
    return is_busy(getattr(error, "code", None))


def is_busy(code: object, kind: object = None) -> bool:
    """Whether an error's code, which is an HTTP status or a word, blames the server."""
    if str(code).isdecimal():
        status = int(str(code))
        return status in (408, 429) or 500 <= status < 600
    return str(code) in _BUSY or str(kind) in _BUSY
