"""OpenTelemetry spans. chatlas's own nest under these. They hold names and ids, never text."""

from contextlib import AbstractContextManager

from opentelemetry import trace

_tracer = trace.get_tracer("shiny-subagents")


def agent_span(name: str, conversation_id: str | None) -> AbstractContextManager[trace.Span]:
    known = {"gen_ai.conversation.id": conversation_id} if conversation_id else {}
    return _span("invoke_agent", name, {"gen_ai.agent.name": name, **known})


def tool_span(name: str) -> AbstractContextManager[trace.Span]:
    return _span("execute_tool", name, {"gen_ai.tool.name": name})


def mark_failed(span: trace.Span, kind: str) -> None:
    span.set_attribute("error.type", kind)
    span.set_status(trace.StatusCode.ERROR)


def _span(
    operation: str, name: str, attributes: dict[str, str]
) -> AbstractContextManager[trace.Span]:
    return _tracer.start_as_current_span(
        f"{operation} {name}",
        attributes={"gen_ai.operation.name": operation, **attributes},
        record_exception=False,
        set_status_on_exception=False,
    )
