"""A small team, and every server that it can be tried on."""

from chatlas import content_image_url

from subagents import Subagent

from ..support.protocols import PROTOCOLS
from ..support.protocols.dialects import DIALECTS

SERVERS = [*PROTOCOLS, *DIALECTS]
IMAGE = "data:image/png;base64,iVBORw0KGgoA"


def look_up(key: str) -> str:
    """Finds a value."""
    return f"found-{key}"


def image():
    return content_image_url(IMAGE)


worker = Subagent("worker", "Does the work.", prompt="Work well.", tools=[look_up])


def client_of(model, server, **options):
    if server in DIALECTS:
        return model.client("openai-completions", model=server, **options)
    return model.client(server, model="gpt-5", **options)  # chatlas asks for its reasoning.


def ask(lead, *message):
    return lead.chat(*message, echo="none").content


def steps(record):
    """Its transcript after the task, with nothing that differs from run to run."""
    return [
        (e.name, e.result) if e.kind == "tool_call" else (e.kind, e.text)
        for e in record.transcript[1:]
    ]
