"""Tells markup from text that only looks like it, and finds markup too tangled to parse."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Sequence

MAX_DEPTH = 100

_TAG = re.compile(r"<(?:(/?)([A-Za-z][\w:-]*+)([^<>]*+)>)?")
_VOID = {"br", "hr", "img", "col", "wbr", "input", "link", "meta", "source"}
_END_IS_OPTIONAL = {"p", "li", "dt", "dd", "tr", "td", "th", "thead", "tbody", "tfoot", "option"}
# While one of these is left open, a parser repeats it in every block that follows.
_REPEATED = {"a", "b", "big", "code", "em", "font", "i", "nobr", "s", "small", "strike"}
_REPEATED |= {"strong", "tt", "u"}

Place = tuple[int, int]


def escape_strays(
    pieces: Sequence[str], allowed: Container[str], shapes: Container[str]
) -> list[str]:
    """Keep only allowed tags that are closed: in `cp <path>` or `Vec<U>`, they are words.

    `pieces` are the raw HTML of one text, in order. `shapes` count only inside an `svg`.
    """
    kept: set[Place] = set()
    stack: list[tuple[str, Place]] = []
    depth: Counter[str] = Counter()
    for index, piece in enumerate(pieces):
        for tag in _TAG.finditer(piece):
            name, place = (tag[2] or "").lower(), (index, tag.start())
            if name not in allowed or (name in shapes and not depth["svg"]):
                continue
            if name in _VOID or (name in shapes and tag[3].endswith("/")):
                kept.add(place)
            elif not tag[1]:
                stack.append((name, place))
                depth[name] += 1
            elif depth[name]:
                inner = None
                while inner != name:
                    inner, start = stack.pop()
                    depth[inner] -= 1
                    if inner == name or inner in _END_IS_OPTIONAL:
                        kept.add(start)
                kept.add(place)

    def escaped(index: int) -> str:
        return _TAG.sub(
            lambda tag: tag[0] if (index, tag.start()) in kept else f"&lt;{tag[0][1:]}",
            pieces[index],
        )

    return list(map(escaped, range(len(pieces))))


def is_tangled(html: str) -> bool:
    """Whether parsing it would take far more time or room than its length suggests."""
    if html.count("<") <= MAX_DEPTH // 4:
        return False
    open_sizes: dict[str, list[int]] = defaultdict(list)
    depth = repeated = growth = 0
    for tag in _TAG.finditer(html):
        name = (tag[2] or "").lower()
        growth += repeated
        if not name or name in _VOID or name in _END_IS_OPTIONAL:
            continue
        if tag[1]:
            if open_sizes[name]:
                depth, repeated = depth - 1, repeated - open_sizes[name].pop()
        elif name in _REPEATED or not tag[3].endswith("/"):
            size = len(tag[0]) * (name in _REPEATED)
            open_sizes[name].append(size)
            depth, repeated = depth + 1, repeated + size
        if depth > MAX_DEPTH:
            return True
    return growth > 20 * len(html)
