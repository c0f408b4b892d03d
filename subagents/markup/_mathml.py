"""One formula as MathML, which a browser draws with no script, font or network."""

import re
from html import unescape
from xml.etree.ElementTree import Element, tostring

from latex2mathml.converter import convert_to_element

MAX_FORMULA_CHARS = 4_000

# A macro can expand without end. The converter would draw a bare `\not` beside its sign.
_UNSUPPORTED = re.compile(r"\\(?:(?:re)?new|provide|[gex]?def|Declare|(?:let|not)(?![a-z]))")
# What the converter would drop or show as text, and what it knows in its place.
_EQUIVALENTS = {
    r"(?<!\\)%": r"\\%",
    r"\{aligned\*?\}": "{align*}",
    r"\{gather(?:ed|\*)?\}": "{matrix}",
    r"\\(?:begin|end)\{equation\*?\}|(?<=\\\\)\[[\d.]+[a-z]{2}\]": "",
    r"\\[Bb]igg?[lr]?(?=\\)": "",
    r"\\operatorname\*": r"\\operatorname",
    r"\\not\s*=": r"\\neq ",
    r"\\not\s*\\in\b": r"\\notin",
    r"\\mathbb\s*\{?1\}?": "\N{MATHEMATICAL DOUBLE-STRUCK DIGIT ONE}",
    r"(\\math[a-z]+) ([A-Za-z])": r"\1{\2}",
}
_ESCAPED = re.compile(r"\\([_%$&#{}]|[,; ])")


def as_mathml(tex: str, display: str) -> str | None:
    """None unless all of it can be drawn."""
    if len(tex) > MAX_FORMULA_CHARS:
        return None
    tex = _simplified(tex)
    if _UNSUPPORTED.search(tex):
        return None
    try:
        formula = convert_to_element(tex, display=display)
    except Exception:  # Its errors share no class.
        return None
    for part in formula.iter():
        part.text = part.text and _ESCAPED.sub(_unescaped, unescape(part.text))
    if not all(map(_can_be_drawn, formula.iter())):
        return None
    formula.attrib = {"display": display}
    return tostring(formula, encoding="unicode", short_empty_elements=False)


def _simplified(tex: str) -> str:
    for unknown, known in _EQUIVALENTS.items():
        tex = re.sub(unknown, known, tex)
    has_bare_lines = "\\\\" in tex and "\\begin" not in tex and "\\substack" not in tex
    return rf"\begin{{matrix}}{tex}\end{{matrix}}" if has_bare_lines else tex


def _unescaped(found: re.Match[str]) -> str:
    return "\xa0" if found[1] in ",; " else found[1]


def _can_be_drawn(part: Element) -> bool:
    """An unknown command is left as text, and Chromium draws no rules in a table."""
    has_rules = "solid" in part.get("columnlines", "") + part.get("rowlines", "")
    return not has_rules and not re.search(r"\\[A-Za-z]", part.text or "")
