"""The allow-list. What passes it cannot run, load, or style anything outside itself."""

import re
from html import escape

import nh3

from ._tags import is_tangled

_INLINE_IMAGE = re.compile(r"data:image/(?:png|jpeg|gif|webp|svg\+xml);base64,[A-Za-z0-9+/=]*")
_LINK = re.compile(r"https?://|mailto:", re.IGNORECASE)

SHAPES = {"g", "path", "circle", "ellipse", "rect", "line", "polyline", "polygon", "text", "tspan"}
_SVG_ATTRIBUTES = {
    *("viewBox", "width", "height", "d", "points", "x", "y", "x1", "x2", "y1", "y2", "dx", "dy"),
    *("cx", "cy", "r", "rx", "ry", "fill", "fill-rule", "stroke", "stroke-width", "opacity"),
    *("stroke-linecap", "stroke-linejoin", "stroke-dasharray", "font-size", "text-anchor"),
    *("fill-opacity", "stroke-opacity", "font-family", "font-weight", "dominant-baseline"),
}
TAGS = nh3.ALLOWED_TAGS - {"map", "area", "header", "footer", "nav", "aside"}
TAGS |= {"tfoot", "svg", *SHAPES}
_MATHS = {
    *("math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "mstyle", "mpadded", "mphantom"),
    *("mfrac", "msqrt", "mroot", "msub", "msup", "msubsup", "munder", "mover", "munderover"),
    *("mtable", "mtr", "mtd", "menclose"),
}
_MATHS_ATTRIBUTES = {
    *("display", "displaystyle", "mathvariant", "mathcolor", "linethickness", "notation"),
    *("stretchy", "fence", "form", "accent", "movablelimits", "columnalign"),
}
_SMALL_LENGTH = re.compile(r"[0-3](?:\.\d+)?em")
# The page's own elements. Only markup made by Python code may hold them.
_OWN_NAMES = ("added", "card", "file", "speaker", "note", "open", "step", "text")
_OWN_TAGS = {f"subagent-{name}" for name in _OWN_NAMES}

# Colour, type and spacing. Nothing that positions, sizes or hides.
_STYLES = {"color", "background-color", "font-weight", "font-style", "text-align"}
_STYLES |= {"fill", "fill-opacity", "stroke", "stroke-width", "stroke-opacity"}
_CLASS = re.compile(
    r"suggestion|submit|language-[\w+#-]+|small|badge|border|rounded|d-flex|flex-(?:wrap|column)"
    r"|table(?:-(?:sm|striped|bordered|hover))?|(?:text|bg|text-bg|fw|fst|fs|gap)-[a-z\d-]+"
    r"|[mp][tbsexy]?-[0-3]|(?:align-items|justify-content)-[a-z]+"
)
_SCROLLS = {"tabindex": "0"}  # so that the keyboard can scroll it
_PLAIN_VALUE = re.compile(r"(?>[#\w\s:;.-]|rgba?\([\d\s.,%]+\))*+")


def _filter(tag: str, attribute: str, value: str) -> str | None:
    match attribute:
        case "src":
            return value if is_inline_image(value) else None
        case "href":
            return value if _LINK.match(value) else None
        case "class":
            return " ".join(filter(_CLASS.fullmatch, value.split())) or None
        case "width" if tag == "mspace":
            return value if _SMALL_LENGTH.fullmatch(value) else None
        case "minsize" | "maxsize":
            return value if _SMALL_LENGTH.fullmatch(value) else None
        case "fill" | "stroke" | "style":
            return value if _PLAIN_VALUE.fullmatch(value) else None
    return value


def _cleaner(tags: set[str]) -> nh3.Cleaner:
    return nh3.Cleaner(
        tags=tags | _MATHS,
        attributes={
            **nh3.ALLOWED_ATTRIBUTES,
            "svg": _SVG_ATTRIBUTES,
            # A shape is clipped to its picture. The picture itself could be moved over the page.
            **{shape: {*_SVG_ATTRIBUTES, "transform"} for shape in SHAPES},
            **{tag: {"data-delegation", "data-part"} for tag in _OWN_TAGS},
            **dict.fromkeys(_MATHS, _MATHS_ATTRIBUTES),
            "mo": {*_MATHS_ATTRIBUTES, "minsize", "maxsize"},
            "mspace": {"width"},
            "details": {"open"},
            "*": {"class", "style", "title", "dir"},
        },
        attribute_filter=_filter,
        filter_style_properties=_STYLES,
        url_schemes={"http", "https", "mailto", "data"},
        set_tag_attribute_values={"a": {"target": "_blank"}, "table": _SCROLLS, "pre": _SCROLLS},
    )


_cleaners = {False: _cleaner(TAGS), True: _cleaner(TAGS | _OWN_TAGS)}


def safe_html(html: str, *, own: bool = False) -> str:
    """`own` also lets the library's elements through."""
    return as_written(html) if is_tangled(html) else _cleaners[own].clean(_encodable(html))


def as_written(text: str) -> str:
    return _cleaners[False].clean(_encodable(f"<pre>{escape(text)}</pre>"))


def is_link(url: str) -> bool:
    return bool(_LINK.match(url))


def is_inline_image(url: str) -> bool:
    return bool(_INLINE_IMAGE.fullmatch(url))


def inline_image(media_type: str, data: str | None) -> str | None:
    """The image as a data URL, if it is one that a page may show."""
    url = f"data:{media_type};base64,{data}"
    return url if data and is_inline_image(url) else None


def _encodable(text: str) -> str:
    return text.encode("utf-8", "replace").decode()
