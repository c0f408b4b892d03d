"""Tells TeX in Markdown from prices, shell and R.

The plugins for markdown-it take `df$a + df$b` and `$HOME/$USER` for maths, so the rules are ours.
"""

import re
from collections.abc import Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from ._mathml import MAX_FORMULA_CHARS, as_mathml

# None reads past the next opening of its kind, so the work is linear.
_FORMULA = re.compile(
    r"""(?<!\$)\$\$(?P<display>(?>[^$`\\]|\\.)++)\$\$(?!\$)
    |\\\[(?P<bracketed>(?>[^`\\]|\\[^][])++)\\\]
    |\\\((?P<round>(?>[^`\\]|\\[^()])++)\\\)
    |(?<![A-Za-z\d$])\$(?!\s)(?P<inline>(?>[^$`\n\\]|\\.)++)(?<!\s)\$(?=th\b|[^A-Za-z\d${]|\Z)""",
    re.VERBOSE | re.DOTALL,
)
_FORMULA_OR_OPENING = re.compile(
    _FORMULA.pattern + r"|`[^`\n]*`|(?P<opening>\$\$|\\[(\[]|(?<![A-Za-z\d\\])\$(?=[^\s$]|\Z))",
    re.VERBOSE | re.DOTALL,
)
_COMMAND = re.compile(r"\\[A-Za-z]")
_SIGN_OF_TEX = re.compile(r"[\\^_={]")
_SCRIPT = re.compile(r"[_^]\{\w*\}?")
_WORD = re.compile(r"[a-z]{3}|[A-Z]{4}|\b(?:or|to|of|at|in|is)\b|[\u3040-\ud7af]")


def maths_plugin(markdown: MarkdownIt) -> None:
    markdown.inline.ruler.before("escape", "maths", _inline)
    markdown.block.ruler.before("fence", "maths", _block, {"alt": ["paragraph"]})
    markdown.add_render_rule("maths", _rendered)


def before_open_formula(text: str) -> str:
    """Without the start of a formula whose end has yet to come."""
    for found in _FORMULA_OR_OPENING.finditer(text, max(text.rfind("\n\n"), 0)):
        rest = text[found.end() : found.end() + MAX_FORMULA_CHARS]
        has_lapsed = found[0] == "$" and "\n" in rest
        if found["opening"] and not has_lapsed and not _has_bare_words(rest):
            return text[: found.start()]
    return text


def _has_bare_words(tex: str) -> bool:
    return not _COMMAND.search(tex) and bool(_WORD.search(_SCRIPT.sub("", tex)))


def _is_maths(found: re.Match[str]) -> bool:
    """The likelier that its marks mean something else, the more it has to look like TeX."""
    tex = _tex_of(found)
    if not re.search(r"\w", tex):
        return False
    if found["inline"]:
        is_balanced = tex.count("(") + tex.count("[") == tex.count(")") + tex.count("]")
        return is_balanced and not _has_bare_words(tex)
    if found["bracketed"] and not tex[0].isspace():  # In `\[1\]`, they are only escaped.
        return bool(_SIGN_OF_TEX.search(tex)) and not _has_bare_words(tex)
    return bool(_SIGN_OF_TEX.search(tex)) or not _has_bare_words(tex)


def _tex_of(found: re.Match[str]) -> str:
    return found[found.lastgroup or 0]


def _inline(state: StateInline, silent: bool) -> bool:
    found = _FORMULA.match(state.src, state.pos, state.posMax)
    if not found or not _is_maths(found):
        return False
    if not silent:
        _fill(state.push("maths", "math", 0), found)
    state.pos = found.end()
    return True


def _block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A formula's lines may start as those of a list or a heading do."""
    first = state.src[state.bMarks[start] + state.tShift[start] : state.eMarks[start]].rstrip()
    opening = first[:2]
    closing = {"$$": "$$", "\\[": "\\]"}.get(opening)
    if not closing or closing in first[2:] or state.is_code_block(start):
        return False
    for last in range(start + 1, end):
        line = state.src[state.bMarks[last] : state.eMarks[last]].strip()
        if not line or closing in line or opening in line:
            break
    else:
        return False
    found = _FORMULA.fullmatch(state.getLines(start, last + 1, state.blkIndent, False).strip())
    if not found or not _is_maths(found):
        return False
    if not silent:
        token = state.push("maths", "math", 0)
        _fill(token, found)
        token.map = [start, last + 1]
        state.line = last + 1
    return True


def _fill(token: Token, found: re.Match[str]) -> None:
    token.content, token.markup = _tex_of(found), found[0]
    token.info = "block" if found["display"] or found["bracketed"] else "inline"


def _rendered(renderer: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    token = tokens[index]
    return as_mathml(token.content, token.info) or f"<code>{escape(token.markup)}</code>"
