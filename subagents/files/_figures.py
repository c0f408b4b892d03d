"""Figures and styled tables as files. No library is imported to find out what a value is."""

import io
import json
import sys
import threading
from collections.abc import Callable
from typing import Any

from ..markup import safe_html
from ..records import clip
from ._artifact import Described

DOTS_AN_INCH = 144
MAX_LABEL_CHARS = 100

_drawing = threading.Lock()  # The libraries keep their settings and figures in a module.

_PAGE = """<!doctype html><meta charset="utf-8"><style>
table { border-collapse: collapse; font: 14px system-ui }
td, th { padding: 4px 10px; border-bottom: 1px solid #ccc }
</style>"""


def figure_of(value: Any) -> object:
    """The figure that `value` is a part of, or else itself."""
    is_part = _is(value, "matplotlib.axes", "Axes") or _is(value, "seaborn.axisgrid", "_BaseGrid")
    return value.figure.figure if is_part else value  # It may be in a subfigure.


def is_drawable(value: object) -> bool:
    return _drawer_of(value) is not None


def figure_as_file(value: object) -> Described | None:
    draw = _drawer_of(value)
    return draw(value) if draw else None


def _drawer_of(value: object) -> Callable[[Any], Described] | None:
    drawers = {
        ("plotnine", "ggplot"): _plotnine,
        ("plotnine.composition", "Compose"): _plotnine,
        ("matplotlib.figure", "Figure"): _matplotlib,
        ("plotly.basedatatypes", "BaseFigure"): _plotly,
        ("altair", "TopLevelMixin"): _altair,
        ("great_tables", "GT"): lambda table: _formatted(table.as_raw_html()),
        ("pandas.io.formats.style", "Styler"): lambda table: _formatted(table.to_html()),
    }
    return next((draw for kind, draw in drawers.items() if _is(value, *kind)), None)


def _is(value: object, module: str, name: str) -> bool:
    kind = getattr(sys.modules.get(module), name, None)
    return isinstance(kind, type) and isinstance(value, kind)


def _matplotlib(figure: Any) -> Described:
    panels = figure.get_axes()
    titles = [figure.get_suptitle(), *(panel.get_title() for panel in panels)]
    first = panels[0] if panels else None
    axes = (first.get_xlabel(), first.get_ylabel()) if first else ("", "")
    caption = _caption("A chart", next(filter(None, titles), ""), *axes)
    with _drawing:
        return Described("chart.png", _png(figure), caption)


def _plotnine(plot: Any) -> Described:
    labels = [getattr(getattr(plot, "labels", None), name, "") for name in ("title", "x", "y")]
    with _drawing:
        return Described("chart.png", _png(plot.draw()), _caption("A chart", *labels))


def _png(figure: Any) -> bytes:
    picture = io.BytesIO()
    try:
        figure.savefig(picture, format="png", dpi=DOTS_AN_INCH, bbox_inches="tight")
    finally:
        pyplot = sys.modules.get("matplotlib.pyplot")
        if pyplot:  # It would hold every figure for the life of the process.
            pyplot.close(figure)
    return picture.getvalue()


def _plotly(figure: Any) -> Described:
    layout = figure.layout
    kinds = " and ".join(dict.fromkeys(trace.type for trace in figure.data))
    labels = (part.title.text for part in (layout, layout.xaxis, layout.yaxis))
    caption = _caption(f"A chart ({kinds})" if kinds else "An empty chart", *labels)
    return Described("chart.plotly.json", figure.to_json().encode(), caption)


def _altair(chart: Any) -> Described:
    # By itself it refuses over 5,000 rows, or leaves them in a file or a server.
    with _drawing, sys.modules["altair"].data_transformers.enable("default", max_rows=None):
        specification = chart.to_dict()
    mark, title = specification.get("mark"), specification.get("title")
    encoding = specification.get("encoding", {})
    caption = _caption(
        f"A chart ({mark['type']})" if isinstance(mark, dict) else "A chart",
        title.get("text") if isinstance(title, dict) else title,
        *(encoding.get(axis, {}).get("field") for axis in "xy"),
    )
    return Described("chart.vl.json", json.dumps(specification).encode(), caption)


def _formatted(table: str) -> Described:
    """Its own styles and scripts are left out, since a downloaded page would run them."""
    page = _PAGE + safe_html(table)
    return Described("table.html", page.encode(), "A formatted table")


def _caption(what: str, title: object, x: object, y: object) -> str:
    def quoted(label: object) -> str:
        return f"“{clip(' '.join(str(label).split()), MAX_LABEL_CHARS)}”"

    titled = f" titled {quoted(title)}" if title else ""
    axes = f", of {quoted(y)} by {quoted(x)}" if x and y else ""
    return f"{what}{titled}{axes}"
