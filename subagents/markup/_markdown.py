"""Markdown, rendered so that no word of it is lost, and then cleaned."""

import re
from collections.abc import Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.parser_inline import ParserInline
from markdown_it.rules_block import StateBlock, html_block
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.footnote.index import footnote_ref

from ._cjk import cjk_plugin
from ._clean import SHAPES, TAGS, as_written, is_inline_image, is_link, safe_html
from ._maths import maths_plugin
from ._tags import escape_strays

# Longer text shows as it was written, since rendering it would hold up the page.
MAX_MARKDOWN_CHARS = 200_000
MAX_NESTING = 50  # The parser drops what is deeper. A list takes two levels.

# The last is round a citation's link. Cleaning drops it, since it would load the site's icon.
_MARKUP = {*TAGS, "shiny-aside"}
_FIRST_TAG = re.compile(r"</?([A-Za-z][\w:-]*)(>)?")
_DIRECTED = {"bullet_list_open", "ordered_list_open", "blockquote_open", "table_open"}
_FOOTNOTE_MARK = re.compile(r"\[\^[^\s\[\]]{1,100}\]")
_ITEMS = {"list_item_open", "footnote_reference_open"}
_BOXES = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}


class _BoundedInline(ParserInline):
    """It reads ahead from each `[`, so that brackets left open make its work quadratic."""

    def skipToken(self, state: StateInline) -> None:
        steps = vars(state)["steps"] = vars(state).get("steps", 0) + 1
        if steps > 4 * len(state.src) + 500:
            state.pos = state.posMax  # The rest of this paragraph's brackets are text.
        else:
            super().skipToken(state)


def safe_markdown(text: str) -> str:
    tokens = parse(text)
    return as_written(text) if tokens is None else render(tokens)


def parse(text: str) -> list[Token] | None:
    """None if the text has to show as it was written."""
    if len(text) > MAX_MARKDOWN_CHARS:
        return None
    tokens: list[Token] = _markdown.parse(text)
    if any(token.level >= MAX_NESTING - 1 for token in tokens):
        return None
    # Any number of links may share one long address.
    inline = (token for block in tokens for token in block.children or ())
    addresses = sum(len(str(value)) for token in inline for value in token.attrs.values())
    return None if addresses > 10 * len(text) + 100_000 else _adjusted(tokens)


def _adjusted(tokens: list[Token]) -> list[Token]:
    for index, token in enumerate(tokens):
        if token.type in _DIRECTED and token.level == 0:
            token.attrSet("dir", "auto")
        # Whether a list is tight is known only at its end, too late for one that is streamed.
        if token.type == "paragraph_open":
            first = index > 0 and tokens[index - 1].type in _ITEMS
            token.hidden = tokens[index + 2].hidden = first
            words = tokens[index + 1].children
            if first and words and words[0].type == "text":
                start, rest = words[0].content[:4], words[0].content[4:]
                words[0].content = _BOXES.get(start, start) + rest
    every = (token for block in tokens for token in block.children or [block])
    raw = [token for token in every if token.type in ("html_block", "html_inline")]
    escaped = escape_strays([token.content for token in raw], _MARKUP, SHAPES)
    for token, html in zip(raw, escaped, strict=True):
        is_text = token.block and html.lstrip().startswith("&lt;")
        token.content = f"<p>{html}</p>\n" if is_text else html
    return tokens


def render(tokens: Sequence[Token]) -> str:
    return safe_html(_markdown.renderer.render(tokens, _markdown.options, {}))


def _html_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """What a model wraps in `<answer>`, or any tag that is only a word, is still Markdown."""
    tag = _FIRST_TAG.match(state.src, state.bMarks[start] + state.tShift[start])
    if not tag or tag[1].lower() not in _MARKUP or (tag[1] in SHAPES and tag[2]):
        return False
    return html_block(state, start, end, silent)


def _image(renderer: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    """An image on the web becomes a link, which loads nothing until it is followed."""
    url = str(tokens[index].attrs["src"])
    if is_inline_image(url):
        return str(renderer.image(tokens, index, *rest))
    return f'<a href="{escape(url)}">{escape(tokens[index].content or url)}</a>'


def _footnote_mark(state: StateInline, silent: bool) -> bool:
    """The plugin's own rule would read to the end of the text from each `[^`."""
    return bool(_FOOTNOTE_MARK.match(state.src, state.pos)) and footnote_ref(state, silent)


def _footnote(renderer: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    """With its own label, and no link: a page has many texts, whose ids would clash."""
    token = tokens[index]
    if token.nesting < 0:
        return "</div>\n"
    mark = f"<sup>[{escape(token.meta['label'])}]</sup>"
    return f'<div class="small">{mark} ' if token.nesting else mark


_markdown = MarkdownIt()
_markdown.inline = _BoundedInline()
_markdown.configure("commonmark", {"maxNesting": MAX_NESTING, "linkify": True})
_markdown.enable(["table", "strikethrough", "linkify"])
_markdown.linkify.set({"fuzzy_link": False, "fuzzy_email": False})  # type: ignore[union-attr]
_markdown.validateLink = lambda url: is_link(url) or is_inline_image(url)  # type: ignore[method-assign]
_markdown.block.ruler.at(
    "html_block", _html_block, {"alt": ["paragraph", "reference", "blockquote"]}
)
_markdown.add_render_rule("image", _image)
_markdown.use(maths_plugin).use(cjk_plugin)
# Moved to the end, a footnote that nothing refers to would be dropped.
_markdown.use(footnote_plugin, inline=False, move_to_end=False)
_markdown.inline.ruler.at("footnote_ref", _footnote_mark)
for _kind in ("footnote_ref", "footnote_reference_open", "footnote_reference_close"):
    _markdown.add_render_rule(_kind, _footnote)
