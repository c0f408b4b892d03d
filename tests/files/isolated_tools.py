from subagents import current_agent


def shout(name: str) -> str:
    """Copies a file in capitals."""
    folder = current_agent().workspace
    loud = (folder / name).read_text().upper()
    (folder / "loud.txt").write_text(loud)
    return loud
