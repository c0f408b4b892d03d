"""Renders Markdown that is still being written, so that a page can mostly just append.

Only the end of the text is read again for each chunk. Finished blocks leave it, and so does the
finished part of a long table, list, code block or paragraph.
"""

import re

from markdown_it.token import Token

from ._decided import decided_html
from ._markdown import parse, render, safe_markdown

SHORT_TAIL_CHARS = 300
# One that could not be shortened is read again only when it has grown by a tenth.
LONG_TAIL_CHARS = 4_000

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_LAST_WORDS = re.compile(r"(?<=[\s\u3001\u3002\uff0c])[^\W\d_].{20,}", re.DOTALL)
_LAST_WORDS_CHARS = 80
_OPENING = re.compile(r"<table.*?<tbody>|<pre[^>]*><code[^>]*>|<[^>]*>", re.DOTALL)


class Draft:
    def __init__(self) -> None:
        self.tail = ""
        self._text = ""
        self._settled = ""  # the HTML of what has left the tail
        self._opening = ""  # of the tail's first block, if `_settled` has that already
        self._tail_html = ""
        self._unread = 0

    def add(self, text: str) -> None:
        self._text += text
        self.tail += text
        self._unread += len(text)

    def __len__(self) -> int:
        return len(self._text)

    def so_far(self) -> str:
        """The start of the final HTML, as far as it is unlikely to change. It is always clean."""
        if len(self.tail) < LONG_TAIL_CHARS or self._unread > len(self.tail) / 10:
            self._unread = 0
            self._read_tail()
        return self._settled + self._tail_html

    def whole(self) -> str:
        return safe_markdown(self._text)

    def _read_tail(self) -> None:
        tokens = parse(self.tail)
        if tokens and self._settle_blocks(tokens):
            tokens = parse(self.tail)
        html = decided_html(self.tail, tokens)
        self._tail_html = "" if self._opening.startswith(html) else html.removeprefix(self._opening)
        if tokens and len(self.tail) > SHORT_TAIL_CHARS:
            self._shorten_to(_end_of_last_block(self.tail, tokens))

    def _settle_blocks(self, tokens: list[Token]) -> bool:
        """All but two, since the last may still join the one before it."""
        starts = [index for index, token in enumerate(tokens) if token.level == 0 and token.map]
        if len(starts) <= 2:
            return False
        self._settled += render(tokens[: starts[-2]]).removeprefix(self._opening)
        self._opening = ""
        self.tail = "".join(_LINE.findall(self.tail)[_first_line(tokens[starts[-2]]) :])
        return True

    def _shorten_to(self, shorter: str) -> None:
        """Only if that reads the same without what went before it."""
        if not 0 < len(shorter) < len(self.tail) / 2:
            return
        html = decided_html(shorter)
        opening = _OPENING.match(html)
        rest = html[opening.end() :] if opening else ""
        if opening and rest and self._tail_html.endswith(rest):
            self._settled += self._tail_html.removesuffix(rest)
            self.tail, self._opening, self._tail_html = shorter, opening[0], rest


def _end_of_last_block(text: str, tokens: list[Token]) -> str:
    """As a block of the same kind. Empty for a kind that is not shortened."""
    blocks = [token for token in tokens if token.level == 0 and token.map]
    if not blocks:
        return ""
    lines = _LINE.findall(text)
    own = lines[_first_line(blocks[-1]) :]
    match blocks[-1].type:
        case "table_open":
            return "".join(own[:2] + own[2:][-2:])
        case "fence":
            return "".join(own[:1] + own[1:][-2:])
        case "bullet_list_open" | "ordered_list_open":
            items = [each for each in tokens if each.type == "list_item_open" and each.level == 1]
            return "".join(lines[_first_line(items[-1]) :])
        case "paragraph_open":
            paragraph = "".join(own)
            words = _LAST_WORDS.search(paragraph, max(0, len(paragraph) - _LAST_WORDS_CHARS))
            return words[0] if words else ""
    return ""


def _first_line(block: Token) -> int:
    return block.map[0] if block.map else 0
