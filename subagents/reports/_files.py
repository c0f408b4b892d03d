"""An agent's files, as the panel and the exports show them."""

import hashlib
from base64 import b64encode
from collections.abc import Iterable, Sequence
from importlib.resources import files as package_files
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from htmltools import HTML, Tag, TagChild, tags

from .._decoding import decoded
from .._threads import in_thread
from ..conversations import Opened, Reader
from ..files import kind_of, size_in_words
from ..markup import inline_image, safe_html, safe_markdown
from ..records import DelegationRecord, DisclosureError, File
from ._facts import note

ASSETS = package_files(__package__) / "www"

MAX_EXPORTED_BYTES = 50_000_000  # of all the files in one export
MAX_SHOWN_BYTES = {"html": 1_000_000, "markdown": 200_000, "table": 5_000_000, "download": 0}
MAX_CHART_BYTES = 20_000_000

NOT_KEPT = "This file was not kept."
TOO_LARGE_TO_SHOW = "It is too large to show here."
_NO_ROOM = "It is too large for this export. Download it in the app."
_DRAWN_BY_SCRIPT = {"table", "vega", "plotly"}


class Exported(NamedTuple):
    maker: str | None  # a delegation, or None for the lead
    file: File
    data: bytes | None
    problem: str | None


def most_shown(file: File) -> int:
    return MAX_SHOWN_BYTES.get(kind_of(file.media_type), MAX_CHART_BYTES)


def as_markup(file: File, data: bytes) -> str | None:
    """Clean HTML, for a kind of file that needs no script."""
    match kind_of(file.media_type):
        case "html":
            return safe_html(decoded(data) or "")
        case "markdown":
            return safe_markdown(decoded(data) or "")
    return None


def plotly_script() -> Path | None:
    """The one that came with the package, which is there wherever such a chart was made."""
    package = find_spec("plotly")
    if package is None or package.origin is None:
        return None
    script = Path(package.origin).parent / "package_data" / "plotly.min.js"
    return script if script.is_file() else None


async def read_files(
    reader: Reader, records: Sequence[DelegationRecord], of_lead: Iterable[File]
) -> list[Exported]:
    wanted: list[tuple[str | None, File]] = [(None, file) for file in of_lead]
    for record in records:
        wanted += [(record.delegation_id, f) for f in record.outcome.files if not f.made_by]
    room, exported = MAX_EXPORTED_BYTES, []
    for maker, file in wanted:
        fits = (file.size or 0) <= room
        data, problem = await _read(reader, maker, file) if fits else (None, _NO_ROOM)
        room -= len(data or b"")
        exported.append(Exported(maker, file, data, problem))
    return exported


def exported_file(exported: Exported) -> Tag:
    _, file, data, problem = exported
    head = [tags.strong(file.name), tags.span(size_in_words(file.size or 0))]
    if data is not None:
        href = f"data:application/octet-stream;base64,{b64encode(data).decode()}"
        head.append(tags.a("Download", href=href, download=file.name))
    return tags.div(
        tags.div(head, class_="subagents-file-head"),
        [note(text) for text in (file.description, problem) if text],
        None if data is None else _view(file, data),
        class_="subagents-file",
    )


def scripts_for(exported: Iterable[Exported]) -> list[str]:
    """None, unless there is a table or a chart."""
    kinds = {kind_of(each.file.media_type) for each in exported if each.data is not None}
    plotly = plotly_script() if "plotly" in kinds else None
    return [
        *([(ASSETS / "vega.min.js").read_text("utf-8")] if "vega" in kinds else []),
        *([plotly.read_text("utf-8")] if plotly else []),
        *([(ASSETS / "viewers.js").read_text("utf-8")] if kinds & _DRAWN_BY_SCRIPT else []),
    ]


def policy_source(script: str) -> str:
    """How a Content-Security-Policy allows that very script."""
    return f"'sha256-{b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


async def _read(reader: Reader, maker: str | None, file: File) -> tuple[bytes | None, str | None]:
    opened: Opened | None
    try:
        if maker:
            opened = await reader.open_file(maker, file.name, file.sha256)
        else:
            opened = await reader.open_file_of_lead(file)
    except DisclosureError as refusal:
        return None, str(refusal)
    except Exception:
        return None, "It could not be read from the store."
    return (await in_thread(opened.path.read_bytes), None) if opened else (None, NOT_KEPT)


def _view(file: File, data: bytes) -> TagChild:
    kind = kind_of(file.media_type)
    if kind == "download":
        return None
    if len(data) > most_shown(file):
        return note(TOO_LARGE_TO_SHOW)
    view = tags.div(class_="subagents-view", data_kind=kind, _add_ws=False)
    if kind in _DRAWN_BY_SCRIPT:
        view.attrs["data-exported"] = ""
    elif kind == "image":
        source = inline_image(file.media_type, b64encode(data).decode())
        view.append(tags.img(src=source, alt=file.description or file.name))
    else:
        view.append(HTML(as_markup(file, data) or ""))
        view.add_class("subagents-prose")
    return view
