"""Scripts for the model that several browser tests use."""

from .model_server import Call, delegate


def quick(model, *names):
    """Each name is a message that delegates one task."""
    for name in names:
        model.script[name] = [delegate("worker", f"task {name}"), f"Answer {name}."]
        model.script[f"task {name}"] = f"did {name}"


def stuck(model):
    """A message with one subagent that finishes and one that never does."""
    gate = model.gate()
    model.script |= {
        "Stuck": [[delegate("worker", "fast"), delegate("worker", "slow")], "Unstuck."],
        "fast": "Fast answer.",
        "slow": [["Half a thought ", Call("look_up", {"key": "a"})], [gate, "Slow answer."]],
    }
    return gate


def questions(conversation):
    return [
        turn["contents"][0]["text"]
        for turn in conversation.path_turns()
        if turn["role"] == "user" and turn["contents"][0]["content_type"] == "text"
    ]
