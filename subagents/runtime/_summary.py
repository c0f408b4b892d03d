"""What a delegation's parent is told when it ends."""

from chatlas import ContentToolResult

from ..records import Outcome
from ._job import Tree
from ._large import bounded, preview_at_work, refer
from ._tool_run import names_of


def summary_of(outcome: Outcome, tree: Tree | None = None) -> ContentToolResult:
    """All that the parent's model learns: the status and a bounded answer."""
    lines = [f"Status: {outcome.status}"]
    if outcome.files:
        names = bounded(names_of(outcome.files, described=True))
        lines.append(f"Files, saved for the user: {names}")
    if outcome.error:
        lines.append(f"Error: {outcome.error}")
    if outcome.answer:
        heading = "Answer" if outcome.status == "completed" else "Incomplete answer"
        answer = outcome.answer
        if tree:
            answer = preview_at_work(tree, answer, outcome.reference)
        lines.append(f"{heading}:\n{bounded(answer)}")
    result = ContentToolResult(value="\n".join(lines))
    return refer(result, outcome.reference) if outcome.reference else result
