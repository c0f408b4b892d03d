"""Makes text from a model or a tool safe to put in a page. Internal."""

from ._clean import inline_image, is_inline_image, safe_html
from ._draft import Draft
from ._fences import as_code, closing_fence
from ._markdown import safe_markdown

__all__ = [
    "Draft",
    "as_code",
    "closing_fence",
    "inline_image",
    "is_inline_image",
    "safe_html",
    "safe_markdown",
]
