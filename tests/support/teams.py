"""Members and scripts for teams."""

import json

from subagents import Subagent

from .model_server import Prompt, text_of

MANAGER, JUDGE, CHECKER, CRITIC = map(
    Prompt, ["You plan a team", "You judge a debate", "You check a team", "You review a team"]
)


def role(name):
    return Prompt(f"Be {name}.")


def members(model, names):
    """Each answers with its name, unless the test scripts its `role` afresh."""
    model.script |= {role(name): f"from-{name}" for name in names}
    return [Subagent(name, f"Is {name}.", prompt=f"Be {name}.") for name in names]


def in_turn(*replies):
    """One for each request, whatever it asks. An object is sent as JSON."""
    waiting = [json.dumps(reply) if isinstance(reply, dict) else reply for reply in replies]
    return lambda _: [waiting.pop(0)]


def tasks_for(model, prompt):
    return [text_of(m[1]) for m in model.conversations if prompt.words in text_of(m[0])]


def graph(record):
    return [(step.agent, step.status, list(step.after)) for step in record.steps]
