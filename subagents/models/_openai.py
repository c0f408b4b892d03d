"""What OpenAI's two APIs share."""

from typing import Any

from ._events import Event


def untransformed(arguments: dict[str, Any], required: str, *others: str) -> dict[str, Any]:
    """With its long lists in `extra_body`, which the SDK sends without walking through it."""
    rest = dict(arguments)
    lists = {name: rest.pop(name) for name in (required, *others) if name in rest}
    return rest | {required: [], "extra_body": lists | (rest.get("extra_body") or {})}


def check_for_error(event: Event, request: Any) -> None:
    """Raises what the SDK would."""
    error = event if event.get("object") == "error" else event.get("error")  # The first is vLLM's.
    if error:
        from openai import APIError

        message = error.get("message") if isinstance(error, dict) else error
        raise APIError(str(message or error), request, body=error)
