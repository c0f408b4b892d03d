"""The allow-list. What passes it cannot run, load, or style anything outside itself."""

import re
from collections.abc import Sequence
from html import escape
from typing import Any

import nh3
from markdown_it import MarkdownIt
from markdown_it.token import Token

# Longer text shows as it was written, since rendering it would hold up the page.
MAX_MARKDOWN_CHARS = 200_000

_INLINE_IMAGE = re.compile(r"data:image/(?:png|jpeg|gif|webp|svg\+xml);base64,[A-Za-z0-9+/=]*")
_LINK = re.compile(r"https?://|mailto:", re.IGNORECASE)
_TAG = re.compile(r"<(?:/?([A-Za-z][\w:-]*))?")

_SVG_TAGS = {"svg", "g", "path", "circle", "ellipse", "rect", "line", "polyline", "polygon"}
_SVG_TAGS |= {"text", "tspan"}
_SVG_ATTRIBUTES = {
    *("viewBox", "width", "height", "d", "points", "x", "y", "x1", "x2", "y1", "y2", "dx", "dy"),
    *("cx", "cy", "r", "rx", "ry", "fill", "fill-rule", "stroke", "stroke-width", "opacity"),
    *("stroke-linecap", "stroke-linejoin", "stroke-dasharray", "font-size", "text-anchor"),
}
_TAGS = (nh3.ALLOWED_TAGS - {"map", "area", "header", "footer", "nav", "aside"}) | _SVG_TAGS
_TAGS |= {"tfoot"}
# The page's own elements. Only markup made by Python code may hold them.
_OWN_TAGS = {f"subagent-{name}" for name in ("card", "speaker", "note", "open", "text")}

# Colour, type and spacing. Nothing that positions, sizes or hides.
_STYLES = {"color", "background-color", "font-weight", "font-style", "text-align"}
_CLASS = re.compile(
    r"suggestion|submit|language-[\w+#-]+|small|badge|border|rounded|d-flex|flex-(?:wrap|column)"
    r"|table(?:-(?:sm|striped|bordered|hover))?|(?:text|bg|text-bg|fw|fst|fs|gap)-[a-z\d-]+"
    r"|[mp][tbsexy]?-[0-3]|(?:align-items|justify-content)-[a-z]+"
)
_PLAIN_VALUE = re.compile(r"(?:[#\w\s:;.-]|rgba?\([\d\s.,%]+\))*+")


def _filter(tag: str, attribute: str, value: str) -> str | None:
    match attribute:
        case "src":
            return value if is_inline_image(value) else None
        case "href":
            return value if _LINK.match(value) else None
        case "class":
            return " ".join(filter(_CLASS.fullmatch, value.split())) or None
        case "fill" | "stroke" | "style":
            return value if _PLAIN_VALUE.fullmatch(value) else None
    return value


def _cleaner(tags: set[str]) -> nh3.Cleaner:
    return nh3.Cleaner(
        tags=tags,
        attributes={
            **nh3.ALLOWED_ATTRIBUTES,
            **dict.fromkeys(_SVG_TAGS, _SVG_ATTRIBUTES),
            **{tag: {"data-delegation", "data-part"} for tag in _OWN_TAGS},
            "*": {"class", "style", "title"},
        },
        attribute_filter=_filter,
        filter_style_properties=_STYLES,
        url_schemes={"http", "https", "mailto", "data"},
        set_tag_attribute_values={"a": {"target": "_blank"}},
    )


_cleaners = {False: _cleaner(_TAGS), True: _cleaner(_TAGS | _OWN_TAGS)}


def safe_html(html: str, *, own: bool = False) -> str:
    """`own` also lets the library's elements through."""
    return _cleaners[own].clean(html.encode("utf-8", "replace").decode())


def safe_markdown(text: str) -> str:
    if len(text) > MAX_MARKDOWN_CHARS:
        return safe_html(f"<pre>{escape(text)}</pre>")
    return render(parse(text))


def is_inline_image(url: str) -> bool:
    return bool(_INLINE_IMAGE.fullmatch(url))


def inline_image(media_type: str, data: str | None) -> str | None:
    """The image as a data URL, if it is one that a page may show."""
    url = f"data:{media_type};base64,{data}"
    return url if data and is_inline_image(url) else None


def parse(text: str) -> list[Token]:
    tokens: list[Token] = _markdown.parse(text)
    for index, token in enumerate(tokens):
        # Whether a list is tight is known only at its end, too late for one that is streamed.
        if token.type == "paragraph_open":
            first = index > 0 and tokens[index - 1].type == "list_item_open"
            token.hidden = tokens[index + 2].hidden = first
    return tokens


def render(tokens: Sequence[Token]) -> str:
    return safe_html(_markdown.renderer.render(tokens, _markdown.options, {}))


def _raw_html(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    """A tag that is not allowed shows as written: `List<String>` must not lose its type."""

    def kept(found: re.Match[str]) -> str:
        # Round a citation's link. It is dropped, since it would load the site's icon.
        allowed = (found[1] or "").lower() in (*_TAGS, "shiny-aside")
        return found[0] if allowed else f"&lt;{found[0][1:]}"

    token = tokens[index]
    html = _TAG.sub(kept, token.content)
    return f"<p>{html}</p>\n" if token.block and html.lstrip().startswith("&lt;") else html


def _image(renderer: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    """An image on the web becomes a link, which loads nothing until it is followed."""
    url = str(tokens[index].attrs["src"])
    if is_inline_image(url):
        return str(renderer.image(tokens, index, *rest))
    return f'<a href="{escape(url)}">{escape(tokens[index].content or url)}</a>'


_markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_markdown.validateLink = lambda url: bool(_LINK.match(url)) or is_inline_image(url)  # type: ignore[method-assign]
_markdown.add_render_rule("html_inline", _raw_html)
_markdown.add_render_rule("html_block", _raw_html)
_markdown.add_render_rule("image", _image)
