"""The app with agents for the tests to steer through their model's script."""

from pathlib import Path

from chatlas import ContentToolResult

from subagents import Subagent
from subagents.app import create_app


def look_up(key: str) -> str:
    """Finds a value, and leaves a trace of having run."""
    with Path("tool-runs").open("a") as runs:
        runs.write(f"{key!a}\n")
    return f"found-{key}"


def fetch(word: str, times: int) -> str:
    """Returns a long text."""
    return "filler " * times + word[::-1]


def fail(reversed_message: str) -> str:
    """Raises."""
    raise RuntimeError(reversed_message[::-1])


def show(markup: str, field: str) -> ContentToolResult:
    """Returns a card."""
    display = dict.fromkeys(["title", "label", "value_preview", "icon", "footer", field], markup)
    return ContentToolResult(value=markup, extra={"display": {**display, "open": True}})


def pay(to: str, amount: int) -> str:
    """Needs a person above 100."""
    return look_up(f"{to}-{amount}")


worker = Subagent("worker", "Works.", tools=[look_up, fetch, fail, show, pay], remembers=True)
manager = Subagent("manager", "Manages.", subagents=[worker])
guide = Subagent("guide", "Talks.", subagents=[worker], handoff=True)
app = create_app(
    subagents=[worker, manager, guide], needs_approval={"pay": lambda call: call["amount"] > 100}
)
