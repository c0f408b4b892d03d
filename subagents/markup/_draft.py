"""Renders Markdown that is still being written, so that a page can mostly just append."""

import re

from ._markdown import MAX_MARKDOWN_CHARS, parse, render, safe_markdown
from ._maths import before_open_formula

# A last line that may yet become a rule, a marker, a fence or a table's row.
_UNDECIDED_LINE = re.compile(r"[\s>#*+=_`~:.)\d-]*|\s*(?:\||<|```|~~~).*")
_SCHEME_START = re.compile(r"\W?(?:h|ht|htt|https?(?::/?)?)")
_CLOSING_FENCE = re.compile(r"[\s`~]*")
_BLOCK_START = re.compile(r"<(?:p|li|h\d|t[dh]|pre)\b[^>]*>")
# In rendered text: code, maths and tags, which are settled, or else markup that is still open.
_OPENER = re.compile(
    r"<code>.*?</code>|<math.*?</math>|<[^>]*>"
    r"|(?P<open>[*~]+[^\s*~]|(?<!\w)_+\w|`|!?\[|&lt;[A-Za-z/]|^\|)",
    re.DOTALL | re.MULTILINE,
)


class Draft:
    def __init__(self) -> None:
        self._done = ""  # the text of the blocks that are finished
        self._done_html = ""
        self.tail = ""

    def add(self, text: str) -> None:
        self.tail += text

    def __len__(self) -> int:
        return len(self._done) + len(self.tail)

    def so_far(self) -> str:
        """The start of the final HTML, as far as it is unlikely to change. It is always clean."""
        if len(self) > MAX_MARKDOWN_CHARS:
            return ""
        lines = re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", self.tail)
        tokens = parse(self.tail)
        starts = [i for i, token in enumerate(tokens) if token.level == 0 and token.map]
        if len(starts) > 2:  # The last block may still join the one before it.
            first_line = (tokens[starts[-2]].map or [0])[0]
            self._done_html += render(tokens[: starts[-2]])
            self._done += "".join(lines[:first_line])
            self.tail = "".join(lines[first_line:])

        blocks = [token for token in tokens if token.nesting >= 0]
        in_code = bool(blocks) and blocks[-1].type == "fence" and bool(blocks[-1].content)
        last = "" if self.tail.endswith("\n") or not lines else lines[-1]
        text = self.tail if in_code else _before_open_url(self.tail).rstrip("*_~`\\!<")
        if (_CLOSING_FENCE if in_code else _UNDECIDED_LINE).fullmatch(last):
            text = self.tail.removesuffix(last)
        html = safe_markdown(text if in_code else before_open_formula(text))
        return self._done_html + _without_closing_tags(html if in_code else _decided(html))

    def whole(self) -> str:
        return safe_markdown(self._done + self.tail)


def _before_open_url(text: str) -> str:
    """A last word that is, or may become, an address."""
    word = "" if text[-1:].isspace() else "".join(text.rsplit(maxsplit=1)[-1:])
    return text.removesuffix(word) if "://" in word or _SCHEME_START.fullmatch(word) else text


def _decided(html: str) -> str:
    *_, block = None, *_BLOCK_START.finditer(html)
    if block is None or block[0].startswith("<pre"):
        return html
    for found in _OPENER.finditer(html[block.end() :]):
        if found["open"]:
            table = found.start() == 0 and found[0] == "|"
            return html[: block.start() if table else block.end() + found.start()]
    return html


def _without_closing_tags(html: str) -> str:
    html = html.rstrip()
    while html.endswith(">"):
        last_tag = html.rfind("<")
        if not html.startswith("</", last_tag):
            break
        html = html[:last_tag].rstrip()
    return html
