"""A team's parts as a picture: those that can work together side by side, in the order of work."""

from collections import defaultdict
from collections.abc import Iterator

from htmltools import Tag, TagChild, tags

from ..records import DelegationRecord, Step
from . import _words

WIDTH, HEIGHT = 132, 42  # of one part
ACROSS, DOWN = 12, 22  # between parts
MARGIN = 64  # for the names of rounds
MAX_NAME_CHARS = 16
MAX_DRAWN = 200

_UNSTARTED = {"pending": "· Not started", "skipped": "– Skipped"}


def status_of(step: Step, record: DelegationRecord) -> tuple[str, str]:
    """Its status, and that in words. A stub that was cut off holds those of its last save."""
    status = step.status
    if record.outcome.settled and status in ("pending", "queued", "running", "waiting"):
        status = "skipped" if status == "pending" else "interrupted"
    return status, _UNSTARTED.get(status) or f"{_words.MARKS[status]} {_words.status_label(status)}"


def described(record: DelegationRecord) -> Iterator[str]:
    steps = record.steps or ()
    for index, step in enumerate(steps):
        before = ", ".join(steps[n].agent for n in step.after if n < index)
        where = [f"round {step.round}" if step.round else "", before and f"after {before}"]
        yield ", ".join(filter(None, [step.agent, *where, status_of(step, record)[1][2:].lower()]))


def graph(record: DelegationRecord) -> TagChild:
    steps = (record.steps or ())[:MAX_DRAWN]
    if not steps:
        return None
    levels: list[int] = []
    rows: dict[int, list[int]] = defaultdict(list)
    for index, step in enumerate(steps):
        levels.append(max((levels[n] + 1 for n in step.after if n < index), default=0))
        rows[levels[-1]].append(index)
    left = MARGIN if any(step.round for step in steps) else 0
    width = max(map(len, rows.values())) * (WIDTH + ACROSS)
    places = {
        index: (
            left + (width + (2 * n + 1 - len(row)) * (WIDTH + ACROSS)) // 2,
            2 + level * (HEIGHT + DOWN),
        )
        for level, row in rows.items()
        for n, index in enumerate(row)
    }
    edges = [
        _edge(places[n], places[i]) for i, step in enumerate(steps) for n in step.after if n < i
    ]
    tops = {step.round: places[i][1] for i, step in reversed(list(enumerate(steps))) if step.round}
    picture = Tag(
        "svg",
        edges,
        [Tag("text", f"Round {n}", x=0, y=top + HEIGHT // 2 + 4) for n, top in tops.items()],
        [_part(step, record, *places[index]) for index, step in enumerate(steps)],
        width=left + width,
        height=len(rows) * (HEIGHT + DOWN) - DOWN + 4,
        role="img",
        aria_label="; ".join(list(described(record))[:MAX_DRAWN]),
    )
    more = len(record.steps or ()) - len(steps)
    note = Tag("subagent-note", f"{more:,} later parts are not drawn.") if more else None
    return tags.div(picture, note, class_="subagents-graph", tabindex="0")


def _edge(start: tuple[int, int], end: tuple[int, int]) -> Tag:
    (x1, y1), (x2, y2) = (start[0], start[1] + HEIGHT), end
    if y2 - y1 > DOWN and x1 == x2:  # Round the parts in between.
        side = x1 + WIDTH // 2 + 2 * ACROSS
        return Tag("path", d=f"M{x1} {y1}C{side + 20} {y1} {side + 20} {y2} {x2} {y2}")
    return Tag("path", d=f"M{x1} {y1}C{x1} {y1 + DOWN // 2} {x2} {y2 - DOWN // 2} {x2} {y2}")


def _part(step: Step, record: DelegationRecord, x: int, y: int) -> Tag:
    status, words = status_of(step, record)
    name = (
        step.agent if len(step.agent) <= MAX_NAME_CHARS else f"{step.agent[: MAX_NAME_CHARS - 1]}…"
    )
    return Tag(
        "g",
        Tag("title", step.agent),
        Tag("rect", x=x - WIDTH // 2, y=y, width=WIDTH, height=HEIGHT, rx=8),
        Tag("text", name, x=x, y=y + 17),
        Tag("text", words, x=x, y=y + 34, class_=f"subagents-{status}"),
        data_part=step.delegation_id,
        data_state=status,
    )
