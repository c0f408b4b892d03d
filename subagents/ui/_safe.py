"""Makes text from a model or a tool safe to put in a page: nothing runs, loads or restyles."""

import re

import nh3
from htmltools import HTML
from markdown_it import MarkdownIt

_INLINE_IMAGE = re.compile(r"data:image/(?:png|jpeg|gif|webp);base64,[A-Za-z0-9+/=]*")
_SVG_TAGS = {"svg", "g", "path", "circle", "ellipse", "rect", "line", "polyline", "polygon", "text"}
_SVG_ATTRIBUTES = {
    *("viewBox", "width", "height", "d", "points", "x", "y", "x1", "x2", "y1", "y2"),
    *("cx", "cy", "r", "rx", "ry", "fill", "fill-rule", "stroke", "stroke-width"),
}


def _filter(tag: str, attribute: str, value: str) -> str | None:
    if attribute == "src":
        return value if _INLINE_IMAGE.fullmatch(value) else None
    if attribute == "href":
        return value if re.match(r"https?://|mailto:", value, re.IGNORECASE) else None
    if attribute in ("fill", "stroke"):
        return value if re.fullmatch(r"#?\w+|rgba?\([\d\s.,%]+\)", value) else None
    return value


_cleaner = nh3.Cleaner(
    tags=(nh3.ALLOWED_TAGS - {"map", "area"}) | _SVG_TAGS,
    attributes={**nh3.ALLOWED_ATTRIBUTES, **dict.fromkeys(_SVG_TAGS, _SVG_ATTRIBUTES)},
    attribute_filter=_filter,
    url_schemes={"http", "https", "mailto", "data"},
    set_tag_attribute_values={"a": {"target": "_blank"}},
)
# With html off, a tag in prose shows as it was written.
_markdown = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


def safe_html(html: str) -> HTML:
    return HTML(_cleaner.clean(html))


def safe_markdown(text: str) -> HTML:
    return safe_html(_markdown.render(text))


def inline_image(media_type: str, data: str | None) -> str | None:
    """The image as a data URL, if it is one that a page may show."""
    url = f"data:{media_type};base64,{data}"
    return url if data and _INLINE_IMAGE.fullmatch(url) else None
