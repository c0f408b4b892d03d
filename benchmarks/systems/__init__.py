"""The same work in each system. `make(url)` gives an async function from question to answer."""

LEAD_PROMPT = "Delegate each task."
WORKER_PROMPT = "Look the key up, and report."


async def look_up(key: str) -> str:
    """Looks a key up."""
    return f"value of {key}"
