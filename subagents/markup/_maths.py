"""TeX in Markdown, as MathML, which a browser draws with no script, font or network.

The plugins for markdown-it take `df$a + df$b` and `$HOME/$USER` for maths, so the rules are ours.
"""

import re
from collections.abc import Sequence
from html import escape, unescape
from typing import Any
from xml.etree.ElementTree import tostring

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

MAX_FORMULA_CHARS = 4_000

# None reads past the next opening of its kind, so the work is linear.
_FORMULA = re.compile(
    r"""(?<!\$)\$\$(?P<display>(?>[^$`\\]|\\.)++)\$\$(?!\$)
    |\\\[(?P<bracketed>(?>[^`\\]|\\[^][])++)\\\]
    |\\\((?P<round>(?>[^`\\]|\\[^()])++)\\\)
    |(?<![A-Za-z\d$])\$(?!\s)(?P<inline>(?>[^$`\n\\]|\\.)++)(?<!\s)\$(?=th\b|[^A-Za-z\d$]|\Z)""",
    re.VERBOSE | re.DOTALL,
)
_FORMULA_OR_OPENING = re.compile(
    _FORMULA.pattern + r"|(?P<opening>\$\$|\\[(\[]|(?<![A-Za-z\d\\])\$(?=[^\s$]|\Z))",
    re.VERBOSE | re.DOTALL,
)
_SIGN_OF_TEX = re.compile(r"[\\^_={]")
_WORD = re.compile(r"[A-Za-z]{3}|\b(?:or|to|of|at|in|is)\b|[\u3040-\ud7af]")
# A macro can expand without end.
_DEFINITION = re.compile(r"\\(?:(?:re)?new|provide|[gex]?def|let(?![a-z])|Declare)")
# What the converter would show as text, and what it knows in its place.
_EQUIVALENTS = {
    re.compile(r"\{align(?:ed|ed\*)?\}"): "{align*}",
    re.compile(r"\{gather(?:ed|\*)?\}"): "{matrix}",
    re.compile(r"\\(?:begin|end)\{equation\*?\}|(?<=\\\\)\[[\d.]+[a-z]{2}\]"): "",
}


def maths_plugin(markdown: MarkdownIt) -> None:
    markdown.inline.ruler.before("escape", "maths", _inline)
    markdown.block.ruler.before("fence", "maths", _block, {"alt": ["paragraph"]})
    markdown.add_render_rule("maths", _rendered)


def before_open_formula(text: str) -> str:
    """Without the start of a formula whose end has yet to come."""
    for found in _FORMULA_OR_OPENING.finditer(text, max(text.rfind("\n\n"), 0)):
        rest = text[found.end() : found.end() + MAX_FORMULA_CHARS]
        has_lapsed = found[0] == "$" and "\n" in rest
        if found["opening"] and not has_lapsed and not _is_prose(rest):
            return text[: found.start()]
    return text


def _is_prose(text: str) -> bool:
    return bool(_WORD.search(text)) and not _SIGN_OF_TEX.search(text)


def _tex_of(found: re.Match[str]) -> str:
    return found[found.lastgroup or 0]


def _inline(state: StateInline, silent: bool) -> bool:
    found = _FORMULA.match(state.src, state.pos, state.posMax)
    if not found or _is_prose(_tex_of(found)):
        return False
    bracketed = found["bracketed"]
    if bracketed and not (_SIGN_OF_TEX.search(bracketed) and re.search(r"\w", bracketed)):
        return False  # as in `\[1\]`, where the brackets are only escaped
    if not silent:
        _fill(state.push("maths", "math", 0), found)
    state.pos = found.end()
    return True


def _block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A formula's lines may start as those of a list or a heading do."""
    first = state.src[state.bMarks[start] + state.tShift[start] : state.eMarks[start]].rstrip()
    closing = {"$$": "$$", "\\[": "\\]"}.get(first)
    if not closing or state.is_code_block(start):
        return False
    for last in range(start + 1, end):
        line = state.src[state.bMarks[last] : state.eMarks[last]].strip()
        if not line or closing in line or first in line:
            break
    else:
        return False
    found = _FORMULA.fullmatch(state.getLines(start, last + 1, state.blkIndent, False).strip())
    if found and not silent:
        token = state.push("maths", "math", 0)
        _fill(token, found)
        token.map = [start, last + 1]
        state.line = last + 1
    return bool(found)


def _fill(token: Token, found: re.Match[str]) -> None:
    token.content, token.markup = _tex_of(found), found[0]
    token.info = "block" if found["display"] or found["bracketed"] else "inline"


def _rendered(renderer: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    token = tokens[index]
    as_written = f"<code>{escape(token.markup)}</code>"
    if len(token.content) > MAX_FORMULA_CHARS or _DEFINITION.search(token.content):
        return as_written
    try:
        formula = convert_to_element(_simplified(token.content), display=token.info)
    except Exception:  # Its errors share no class.
        return as_written
    for part in formula.iter():
        part.text = part.text and unescape(part.text)
    formula.attrib = {"display": token.info}
    return tostring(formula, encoding="unicode", short_empty_elements=False)


def _simplified(tex: str) -> str:
    for unknown, known in _EQUIVALENTS.items():
        tex = unknown.sub(known, tex)
    return tex
