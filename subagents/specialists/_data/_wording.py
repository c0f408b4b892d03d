"""Keeps messages and notes short, whatever a file holds."""

from collections.abc import Iterable, Sequence


def shortened(text: str, max_chars: int = 80) -> str:
    return text if len(text) <= max_chars else text[: max_chars - 1] + "…"


def shown(cells: Iterable[str], max_chars: int = 80) -> str:
    """Some cells of a file, in quotes and on one line."""
    text = " | ".join(" ".join(cell.split()) for cell in cells if cell.strip())
    return f'"{shortened(text, max_chars)}"'


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def listed(items: Sequence[str], max_items: int = 12) -> str:
    text = ", ".join(items[:max_items])
    if len(items) > max_items:
        text += f" and {len(items) - max_items:,} more"
    return text


def first_lines(lines: Sequence[str], max_chars: int, noun: str) -> list[str]:
    """As many as fit, and then one that counts the rest."""
    kept: list[str] = []
    for line in lines:
        max_chars -= len(line) + 1
        if max_chars < 0:
            return [*kept, f"Not shown: {counted(len(lines) - len(kept), f'more {noun}')}."]
        kept.append(line)
    return kept
