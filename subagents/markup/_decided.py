"""Of Markdown that is still being written, the HTML that is unlikely to change."""

import re

from markdown_it.token import Token

from ._clean import as_written
from ._markdown import parse, render, safe_markdown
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


def decided_html(text: str, tokens: list[Token] | None = None) -> str:
    """It is always clean, and its last elements are left open. `tokens` are the text's."""
    tokens = tokens or parse(text)
    if tokens is None:
        return _without_closing_tags(as_written(text))
    blocks = [token for token in tokens if token.nesting >= 0]
    in_code = bool(blocks) and blocks[-1].type == "fence" and bool(blocks[-1].content)
    last_line = text[max(text.rfind("\n"), text.rfind("\r")) + 1 :]
    ready = text if in_code else _before_open_url(text).rstrip("*_~`\\!<")
    if (_CLOSING_FENCE if in_code else _UNDECIDED_LINE).fullmatch(last_line):
        ready = text.removesuffix(last_line)
    if not in_code:
        ready = before_open_formula(ready)
    html = render(tokens) if ready == text else safe_markdown(ready)
    return _without_closing_tags(html if in_code else _before_open_markup(html))


def _before_open_url(text: str) -> str:
    """A last word that is, or may become, an address."""
    word = "" if text[-1:].isspace() else "".join(text.rsplit(maxsplit=1)[-1:])
    return text.removesuffix(word) if "://" in word or _SCHEME_START.fullmatch(word) else text


def _before_open_markup(html: str) -> str:
    blocks = list(_BLOCK_START.finditer(html))
    if not blocks or blocks[-1][0].startswith("<pre"):
        return html
    block = blocks[-1]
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
