from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from subagents import LeadAgent, Subagent

from ..support.model_server import Call, delegate


def look_up() -> str:
    """Fails, in a span of its own."""
    with trace.get_tracer("test").start_as_current_span("query"):
        pass
    raise RuntimeError("private words")


def test_spans_nest_under_their_delegation_and_hold_no_text(client, model):
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    trace.set_tracer_provider(provider)
    model.script = {
        "Go": [[delegate("a", "private task"), delegate("b", "Other.")], "Done."],
        "private task": [Call("look_up", {}), "private answer"],
        "Other.": "ok",
    }
    agents = [Subagent("a", "Works.", tools=[look_up]), Subagent("b", "Works.")]
    lead = LeadAgent(client, subagents=agents)
    lead.chat("Go", echo="none")
    lead.delegate_sync("b", "Other.")  # By its end, the reply's own span has ended too.
    spans = {span.context.span_id: span for span in exporter.get_finished_spans()}
    exporter.shutdown()

    def path(span):
        above = path(spans[span.parent.span_id]) if span.parent else ()
        return above if span.name == "invoke_agent" else (*above, span.name)

    paths = [path(span) for span in spans.values()]
    below = ("invoke_agent lead", "execute_tool delegate")
    assert paths.count(("invoke_agent lead", "chat test-model")) == 2
    assert paths.count((*below, "invoke_agent a", "chat test-model")) == 2
    assert paths.count((*below, "invoke_agent b", "chat test-model")) == 1
    assert (*below, "invoke_agent a", "execute_tool look_up", "query") in paths
    (span,) = (span for span in spans.values() if span.name == "invoke_agent a")
    assert span.attributes["subagents.delegation.id"] == lead.get_delegations()[0].delegation_id
    assert span.attributes["subagents.status"] == "completed"
    assert not any("private" in span.to_json() for span in spans.values())
