"""The OpenTelemetry span of a request, by the GenAI conventions."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from chatlas import AssistantTurn
from opentelemetry import trace

from ._api import Answer, Request
from ._chatlas import AnyProvider, record_chat_result, start_chat_span

# The conventions' names, where they are not chatlas's in lower case.
_PROVIDERS = {
    "Google/Gemini": "gcp.gemini",
    "Google/Vertex": "gcp.vertex_ai",
    "AWS/Bedrock": "aws.bedrock",
    "Azure/OpenAI": "azure.ai.openai",
    "Mistral": "mistral_ai",
}
_FINISH_REASONS = {"success": "stop", "tool_use": "tool_call", "max_tokens": "length"}


def model_attributes(provider: AnyProvider) -> dict[str, str]:
    return {
        "gen_ai.provider.name": _PROVIDERS.get(provider.name, provider.name.lower()),
        "gen_ai.request.model": provider.model,
    }


def mark_failed(span: trace.Span, kind: str) -> None:
    """With no message, since a provider's or a tool's can quote the conversation."""
    span.set_attribute("error.type", kind)
    span.set_status(trace.StatusCode.ERROR)


@contextmanager
def chat_span(request: Request, conversation_id: str | None) -> Iterator[trace.Span]:
    span = start_chat_span(request.provider, list(request.turns), None, conversation_id)
    if not span.is_recording():
        yield span
        return
    span.set_attributes(model_attributes(request.provider))
    with trace.use_span(span, True, record_exception=False, set_status_on_exception=False):
        try:
            yield span
        except Exception as error:
            mark_failed(span, type(error.__cause__ or error).__name__)
            raise


def record_answer(span: trace.Span, answer: Answer, turn: AssistantTurn[Any]) -> None:
    if not span.is_recording():
        return
    record_chat_result(span, turn)
    reason, tokens = answer.finish_reason, answer.tokens
    attributes: dict[str, Any] = {
        "gen_ai.response.id": answer.id,
        "gen_ai.response.model": answer.model,
        "gen_ai.response.finish_reasons": reason and [_FINISH_REASONS.get(reason, reason)],
        "gen_ai.usage.cache_read.input_tokens": tokens and tokens.cached,
        "gen_ai.usage.cache_write.input_tokens": tokens and tokens.written,
    }
    span.set_attributes({name: value for name, value in attributes.items() if value})
