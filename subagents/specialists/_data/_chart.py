"""Draws a result as a Vega-Lite spec.

The fields are always named x, y and color, and the columns' names are only titles. So nothing
of a file is ever read as a field's path or as an expression.
"""

import datetime
import itertools
import json
import math
import re
from typing import Any

from ._database import identifier
from ._selection import Selection, is_number
from ._types import DataError, JsonValue
from ._wording import listed, shortened

MAX_ROWS = 5_000
MAX_DATA_CHARS = 2_000_000
MAX_TITLE_CHARS = 200
# Vega fails on a title that names something which every JavaScript object has.
OBJECT_PROPERTIES = (
    r"constructor|hasOwnProperty|isPrototypeOf|propertyIsEnumerable|to(Locale)?String|valueOf"
    r"|__\w+__"
)
MARKS = {"bar": "bar", "line": "line", "area": "area", "scatter": "point", "pie": "arc"}

Spec = dict[str, Any]


def chart_spec(
    selection: Selection, kind: str, x: str, y: str, color: str | None, title: str | None
) -> Spec:
    if kind not in MARKS:
        raise DataError(f"The kind of chart must be one of {', '.join(MARKS)}.")
    names = {"x": x, "y": y} | ({"color": color} if color else {})
    columns = {channel: _index_of(name, selection) for channel, name in names.items()}
    kinds = {channel: selection.kinds[index] for channel, index in columns.items()}
    if kind == "pie" and columns.pop("color", columns["x"]) != columns["x"]:
        raise DataError("A pie is colored by x. Leave color out, or draw bars.")
    types = _types(kind, {channel: kinds[channel] for channel in columns})
    values = _values(selection, columns, types)

    titles = {name: _safe_title(selection.columns[index][0]) for name, index in columns.items()}
    fields = {
        channel: {"field": channel, "type": types[channel], "title": titles[channel]}
        for channel in columns
    }
    encoding = _pie_encoding(fields, values) if kind == "pie" else _encoding(kind, fields, kinds)
    encoding["tooltip"] = [_tooltip(field, kinds[channel]) for channel, field in fields.items()]
    spec: Spec = {
        "$schema": "https://vega.github.io/schema/vega-lite/v6.json",
        "width": "container",
        "data": {"values": values},
        "mark": {"type": MARKS[kind], "tooltip": True},
        "encoding": encoding,
    }
    if kind == "line":
        spec["mark"]["point"] = len(values) <= 200  # A tooltip needs a point to rest on.
    if title:
        spec["title"] = _safe_title(title)
    return spec


def _index_of(name: str, selection: Selection) -> int:
    names = [each for each, _ in selection.columns]
    for index, each in enumerate(names):
        if name.lower() in (each.lower(), identifier(each).lower()):
            return index
    known = listed([identifier(shortened(each)) for each in names], 50)
    raise DataError(f"The result has no column {identifier(shortened(name))}. It has {known}.")


def _types(chart: str, kinds: dict[str, str]) -> dict[str, str]:
    types = {channel: _type_of(kind) for channel, kind in kinds.items()}
    is_sideways = chart == "bar" and is_number(kinds["x"]) and not is_number(kinds["y"])
    labels, sizes = ("y", "x") if is_sideways else ("x", "y")
    if chart != "scatter" and types[sizes] != "quantitative":
        raise DataError("For this chart, y must be a column of numbers. CAST it, or count rows.")
    # Each year or day has a bar, a slice or a series of its own, not a place on a scale.
    if chart in ("bar", "pie") and types[labels] != "nominal":
        types[labels] = "ordinal"
    if "color" in types and chart != "scatter":
        types["color"] = "nominal"
    return types


def _type_of(kind: str) -> str:
    if is_number(kind):
        return "quantitative"
    return "temporal" if kind in ("date", "timestamp") else "nominal"


def _values(selection: Selection, columns: dict[str, int], types: dict[str, str]) -> list[Spec]:
    values = []
    room = MAX_DATA_CHARS
    for row in itertools.islice(selection.rows(), MAX_ROWS + 1):
        values.append({name: _value(row[index], types[name]) for name, index in columns.items()})
        room -= len(json.dumps(values[-1], ensure_ascii=False))
        if room < 0:
            raise DataError("The labels are too long to draw. Shorten them with left().")
    if len(values) > MAX_ROWS:
        raise DataError(f"A chart holds at most {MAX_ROWS:,} rows. Group or filter them.")
    if not values:
        raise DataError("The query gave no rows, so there is nothing to draw.")
    return values


def _value(text: str | None, field_type: str) -> JsonValue:
    if text is None or field_type in ("nominal", "ordinal"):
        return text
    try:
        if field_type == "temporal":
            # A browser reads a time with no zone as local, and shows it so. A bare date it
            # reads as UTC, which is the day before in America.
            moment = datetime.datetime.fromisoformat(text).replace(tzinfo=None)
            return moment.isoformat(timespec="milliseconds" if moment.microsecond else "seconds")
        if math.isfinite(float(text)):
            return int(text) if text.lstrip("-").isdigit() else float(text)
    except ValueError:
        pass
    raise DataError(f"The value {text} cannot be drawn. Leave out its rows with WHERE.")


def _safe_title(text: str) -> str:
    """Vega-Lite pastes a title into the tooltip's expression, and escapes only double quotes."""
    title = shortened(" ".join(text.split()), MAX_TITLE_CHARS).replace("\\", "\N{SET MINUS}")
    return f"{title} " if re.fullmatch(OBJECT_PROPERTIES, title) else title


def _encoding(chart: str, fields: dict[str, Spec], kinds: dict[str, str]) -> Spec:
    encoding = {channel: dict(field) for channel, field in fields.items()}
    for channel, field in encoding.items():
        if field["type"] in ("nominal", "ordinal"):
            field["sort"] = None  # the query's order
        is_position = channel == "x" or (channel == "y" and chart == "scatter")
        if field["type"] == "quantitative" and is_position and chart != "bar":
            field["scale"] = {"zero": False}
            if kinds[channel] == "integer":
                field["axis"] = {"format": "d", "tickMinStep": 1}  # 2024, not 2,024
    return encoding


def _pie_encoding(fields: dict[str, Spec], values: list[Spec]) -> Spec:
    if any((value["y"] or 0) < 0 for value in values):
        raise DataError("A pie cannot show a negative number. Draw bars.")
    for position, value in enumerate(values):
        value["position"] = position
    return {
        "theta": dict(fields["y"]),
        "color": fields["x"] | {"type": "nominal", "sort": None},
        "order": {"field": "position", "type": "quantitative"},
    }


def _tooltip(field: Spec, kind: str) -> Spec:
    if field["type"] == "temporal":
        return field | {"format": "%Y-%m-%d" if kind == "date" else "%Y-%m-%d %H:%M:%S"}
    return dict(field)
