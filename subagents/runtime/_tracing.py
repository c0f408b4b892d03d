"""OpenTelemetry spans, by the GenAI conventions. They hold names and ids, never text."""

from contextlib import AbstractContextManager

from opentelemetry import trace

from ..models import model_attributes
from ._job import Job

_tracer = trace.get_tracer("shiny-subagents")


def agent_span(job: Job) -> AbstractContextManager[trace.Span]:
    attributes = {"gen_ai.agent.name": job.name, **model_attributes(job.model.provider)}
    if job.tree.conversation_id:
        attributes["gen_ai.conversation.id"] = job.tree.conversation_id
    return _span("invoke_agent", job.name, attributes)


def tool_span(name: str, call_id: str) -> AbstractContextManager[trace.Span]:
    about = {"gen_ai.tool.name": name, "gen_ai.tool.call.id": call_id}
    return _span("execute_tool", name, about | {"gen_ai.tool.type": "function"})


def _span(
    operation: str, name: str, attributes: dict[str, str]
) -> AbstractContextManager[trace.Span]:
    return _tracer.start_as_current_span(
        f"{operation} {name}",
        attributes={"gen_ai.operation.name": operation, **attributes},
        record_exception=False,
        set_status_on_exception=False,
    )
