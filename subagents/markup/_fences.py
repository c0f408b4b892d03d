"""Code in Markdown that we write, or that we write after."""

import re

_FENCE = re.compile(r"^( {0,3})(`{3,}|~{3,})(.*)$", re.MULTILINE)


def closing_fence(text: str) -> str:
    """What ends the code block that `text` stops in, if it does. One in a list ends by itself."""
    opening = ""
    for indent, fence, rest in _FENCE.findall(text):
        if opening and fence.startswith(opening) and not rest.strip():
            opening = ""
        elif not opening and not indent and "`" not in rest:
            opening = fence
    return opening and f"\n{opening}"


def as_code(text: str) -> str:
    """On one line."""
    ticks = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{ticks} {' '.join(text.split())} {ticks}"
