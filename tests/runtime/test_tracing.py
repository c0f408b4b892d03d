import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from subagents import LeadAgent, Subagent

from ..support.model_server import Call, End, Status, Tokens, delegate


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
        "Other.": [["ok", End(tokens=Tokens(10, 5, cached=20))]],
        "Fail": [Status(400, "private cause")],
    }
    agents = [Subagent("a", "Works.", tools=[look_up]), Subagent("b", "Works.")]
    lead = LeadAgent(client, subagents=agents)
    lead.chat("Go", echo="none")
    with pytest.raises(Exception, match="400"):
        lead.chat("Fail", echo="none")
    lead.delegate_sync("b", "Other.")  # By its end, the reply's own span has ended too.
    spans = {span.context.span_id: span for span in exporter.get_finished_spans()}
    exporter.shutdown()

    def path(span):
        above = path(spans[span.parent.span_id]) if span.parent else ()
        return (*above, span.name)

    paths = [path(span) for span in spans.values()]
    below = ("invoke_agent lead", "execute_tool delegate")
    assert paths.count(("invoke_agent lead", "chat test-model")) == 3
    assert paths.count((*below, "invoke_agent a", "chat test-model")) == 2
    assert paths.count((*below, "invoke_agent b", "chat test-model")) == 1
    assert (*below, "invoke_agent a", "execute_tool look_up", "query") in paths
    (span,) = (span for span in spans.values() if span.name == "invoke_agent a")
    assert span.attributes["subagents.delegation.id"] == lead.get_delegations()[0].delegation_id
    assert span.attributes["subagents.status"] == "completed"
    assert not any("private" in span.to_json() for span in spans.values())

    ours = [span for span in spans.values() if span.name != "query"]
    for span in ours:
        operation, _, subject = span.name.partition(" ")
        assert span.attributes["gen_ai.operation.name"] == operation
        assert (span.kind is trace.SpanKind.CLIENT) == (operation == "chat")
        if operation == "execute_tool":
            assert span.attributes["gen_ai.tool.name"] == subject
            assert span.attributes["gen_ai.tool.call.id"].startswith("call_")
        else:
            assert span.attributes["gen_ai.provider.name"] == "openai"
            assert span.attributes["gen_ai.request.model"] == "test-model"
    statuses = {(s.name, s.attributes.get("error.type"), s.status.status_code.name) for s in ours}
    assert {each for each in statuses if each[1:] != (None, "UNSET")} == {
        ("execute_tool look_up", "tool_error", "ERROR"),
        ("chat test-model", "BadRequestError", "ERROR"),
        ("invoke_agent lead", "BadRequestError", "ERROR"),
    }
    last = [span.attributes for span in ours if span.name == "chat test-model"][-1]
    counts = ("input_tokens", "output_tokens", "cache_read.input_tokens")
    assert [last[f"gen_ai.usage.{name}"] for name in counts] == [30, 5, 20]
    assert last["gen_ai.response.finish_reasons"] == ("stop",)
