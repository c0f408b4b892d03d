"""The scripts and styles that the panel and the audit page need."""

import functools
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from htmltools import HTMLDependency, Tag, TagList

from .._version import __version__
from ..reports import ASSETS, plotly_script

_record_style = HTMLDependency(
    "shiny-subagents-record",
    __version__,
    source={"subdir": str(ASSETS)},
    script={"src": "viewers.js", "defer": ""},
    stylesheet=[{"href": f"{name}.css"} for name in ("record", "prose", "files", "export")],
    all_files=True,
)
_assets = HTMLDependency(
    "shiny-subagents",
    __version__,
    source={"subdir": str(files(__package__) / "www")},
    script={"src": "panel.js", "type": "module"},
    stylesheet=[{"href": f"{name}.css"} for name in ("panel", "controls", "questions")],
    all_files=True,
)


@functools.cache
def _chart_libraries() -> TagList:
    """The page is told where they are, and loads one when it first has such a chart."""

    def address(dependency: HTMLDependency, script: str) -> str:
        return f"../{dependency.name}-{dependency.version}/{script}"

    vega, script = address(_record_style, "vega.min.js"), plotly_script()
    if script is None:
        return TagList(Tag("subagent-charts", data_vega=vega))
    source: Any = {"subdir": str(script.parent)}
    plotly = HTMLDependency("shiny-subagents-plotly", version("plotly"), source=source)
    return TagList(
        Tag("subagent-charts", data_vega=vega, data_plotly=address(plotly, script.name)), plotly
    )


def assets() -> TagList:
    return TagList(_chart_libraries(), _record_style, _assets)
