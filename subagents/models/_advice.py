"""What a failed request means to the person who waits for it, and what they can do."""

from ._faults import Objection, is_busy, may_pass, objection_in, status_of

_KEY = "The model's provider did not accept the app's key. Whoever runs the app has to check it."
_NO_CREDIT = "The provider's account has no credit left. Whoever runs the app has to add some."
_SLOW = "The model did not answer in time. Try again."
_BY_STATUS = {
    401: _KEY,
    402: _NO_CREDIT,
    403: "The app's key may not use this model. Whoever runs the app has to check its rights.",
    404: "The provider has no such model or address. Whoever runs the app has to check both.",
    408: _SLOW,
    429: "The provider's rate limit was reached. Wait a minute, and try again.",
}
# These come with the status of another fault. The first words are OpenAI's, Anthropic's, Google's.
_BY_WORDS = {
    "insufficient_quota": _NO_CREDIT,
    "credit balance is too low": _NO_CREDIT,
    "API key not valid": _KEY,
}


def advice_on(error: BaseException) -> str | None:
    """In words of our own, which hold nothing of the error's."""
    while isinstance(error, Exception):
        advice = _advice_on(error)
        if advice or error.__cause__ is None:
            return advice
        error = error.__cause__
    return None


def _advice_on(error: Exception) -> str | None:
    status, said = status_of(error), str(error)
    for words, advice in _BY_WORDS.items():
        if words in said:
            return advice
    if status in _BY_STATUS:
        return _BY_STATUS[status]
    if objection_in(error) is Objection.TOO_LONG:
        return "The conversation is too long for the model. Start a new chat."
    if "Timeout" in type(error).__name__:
        return _SLOW
    if is_busy(status) or (may_pass(error) and getattr(error, "body", None)):
        return "The model's provider is busy or has a fault. Try again in a moment."
    if may_pass(error):
        return "The connection to the model failed. Try again, or tell whoever runs the app."
    return None
