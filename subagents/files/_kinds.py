"""What a file is, by its name, and how it is shown."""

import mimetypes
from typing import Literal

from ..records import File

CSV = "text/csv"
PLOTLY = "application/vnd.plotly.v1+json"
VEGA_LITE = "application/vnd.vegalite.v6+json"

Kind = Literal["image", "table", "plotly", "vega", "html", "markdown", "download"]

_KINDS: dict[str, Kind] = {
    **{f"image/{name}": "image" for name in ("png", "jpeg", "gif", "webp", "svg+xml")},
    CSV: "table",
    PLOTLY: "plotly",
    VEGA_LITE: "vega",
    "text/html": "html",
    "text/markdown": "markdown",
}
_OFFICE = "application/vnd.openxmlformats-officedocument"
_BY_ENDING = {
    ".plotly.json": PLOTLY,
    ".vl.json": VEGA_LITE,
    ".md": "text/markdown",
    ".webp": "image/webp",
    ".parquet": "application/vnd.apache.parquet",
    ".xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    ".docx": f"{_OFFICE}.wordprocessingml.document",
    ".pptx": f"{_OFFICE}.presentationml.presentation",
    **dict.fromkeys((".log", ".sql", ".yaml", ".yml", ".toml", ".env", ".ini"), "text/plain"),
    **dict.fromkeys((".jsonl", ".ndjson", ".ipynb", ".r", ".qmd", ".rmd", ".sh"), "text/plain"),
}
# Python's own table, without the system's, so that every host gives the same answer.
_known = mimetypes.MimeTypes()


def media_type_of(name: str) -> str:
    for ending, media_type in _BY_ENDING.items():
        if name.lower().endswith(ending):
            return media_type
    guessed, compression = _known.guess_type(f"/{name}")
    return guessed if guessed and not compression else "application/octet-stream"


def kind_of(media_type: str) -> Kind:
    return _KINDS.get(media_type, "download")


def listing_of(file: File) -> dict[str, object]:
    """What a page needs to show that it is there, and to ask for it."""
    return {
        "name": file.name,
        "sha256": file.sha256,
        "size": size_in_words(file.size or 0),
        "kind": kind_of(file.media_type),
    }


def is_text(media_type: str) -> bool:
    return media_type.startswith("text/") or media_type.endswith(("json", "/xml", "+xml"))


def size_in_words(size: int) -> str:
    for unit, scale in (("GB", 10**9), ("MB", 10**6), ("KB", 10**3)):
        if size >= scale:
            return f"{size / scale:.1f}".removesuffix(".0") + f" {unit}"
    return f"{size} B"
