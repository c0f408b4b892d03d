"""Data frames, series and arrays as lists and dictionaries. A frame is a list of its rows."""

import sys
from collections import Counter
from typing import Any

import narwhals.stable.v2 as nw

MAX_CELLS = 1_000_000


def unpacked(value: Any) -> object:
    """`value` itself, if it is none of these. No library is imported to find out."""
    pandas, numpy = sys.modules.get("pandas"), sys.modules.get("numpy")
    if pandas and isinstance(value, pandas.DataFrame):
        return _pandas_rows(value)
    if pandas and isinstance(value, pandas.Series):
        return _pandas_rows(value.to_frame("value" if value.name is None else value.name))
    if pandas and isinstance(value, pandas.Index | pandas.api.extensions.ExtensionArray):
        kept = value[:MAX_CELLS]
        return _with_count(_pandas_cells(pandas.Index(kept).to_series()), len(value), "values")
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return None
    if numpy and isinstance(value, numpy.ndarray | numpy.generic):
        return _numpy_cells(numpy.asanyarray(value))
    table = nw.from_native(value, pass_through=True, eager_only=True, allow_series=True)
    if isinstance(table, nw.Series):
        table = table.alias(table.name or "value").to_frame()
    if isinstance(table, nw.DataFrame):
        head = table.head(_rows_that_fit(len(table.columns)))
        columns = [_narwhals_cells(column) for column in head.iter_columns()]
        return _rows(table.columns, columns, len(table))
    return value


def _rows(names: list[str], columns: list[list[Any]], total: int) -> object:
    if not total:
        return {"columns": names, "rows": []}
    names = _told_apart(names)
    rows = [dict(zip(names, cells, strict=True)) for cells in zip(*columns, strict=True)]
    return _with_count(rows, total, "rows")


def _rows_that_fit(width: int) -> int:
    return max(1, MAX_CELLS // max(1, width))


def _with_count(kept: list[Any], total: int, unit: str) -> list[Any]:
    if len(kept) == total:
        return kept
    return [*kept, f"[… the last {total - len(kept):,} of {total:,} {unit} are left out]"]


def _told_apart(names: list[str]) -> list[str]:
    """pandas lets a name repeat, and a JSON object does not."""
    seen: Counter[str] = Counter()
    taken, unique = set(names), []
    for name in names:
        seen[name] += 1
        while seen[name] > 1 and f"{name} ({seen[name]})" in taken:
            seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return unique


def _pandas_rows(frame: Any) -> object:
    import pandas

    index = frame.index
    only_counts_rows = index.names == [None] and index.equals(pandas.RangeIndex(len(frame)))
    levels = [] if only_counts_rows else list(index.names)
    names = ["index" if level is None else str(level) for level in levels]
    names += [_column_name(label, frame.columns.names) for label in frame.columns]
    head = frame.head(_rows_that_fit(len(names)))
    columns = [head.index.get_level_values(n).to_series() for n in range(len(levels))]
    columns += [column for _, column in head.items()]
    return _rows(names, [_pandas_cells(column) for column in columns], len(frame))


def _column_name(label: Any, levels: list[Any]) -> str:
    """After a pivot or `agg`, a column's label has a part for each level, which may be named."""
    parts = label if len(levels) > 1 else [label]
    return ", ".join(
        str(part) if level is None else f"{level}={part}"
        for level, part in zip(levels, parts, strict=True)
        if part != ""
    )


def _pandas_cells(column: Any) -> list[Any]:
    if hasattr(column, "sparse"):
        column = column.sparse.to_dense()
    if column.dtype.kind == "M" and _holds_only_days(column):
        cells = list(column.dt.date)
    elif column.dtype.kind == "f" and column.dtype.itemsize < 8:
        cells = _numpy_cells(column.to_numpy(f"f{column.dtype.itemsize}", na_value=float("nan")))
    else:
        cells = column.tolist()
    return [None if missing else cell for cell, missing in zip(cells, column.isna(), strict=True)]


def _holds_only_days(column: Any) -> bool:
    """pandas keeps a date as its midnight."""
    times = column.dropna()
    return all(getattr(time, "tz", True) is None for time in times.head(1)) and bool(
        times.empty or (times == times.dt.normalize()).all()
    )


def _narwhals_cells(column: Any) -> list[Any]:
    if column.dtype == nw.Float32:
        return [text and float(text) for text in column.cast(nw.String).to_list()]
    if column.dtype == nw.Datetime and column.dtype.time_unit == "ns":  # Python's stop at µs.
        zone = "%z" if column.dtype.time_zone else ""
        return list(column.dt.to_string(f"%Y-%m-%dT%H:%M:%S%.f{zone}").to_list())
    return list(column.to_list())


def _numpy_cells(array: Any) -> Any:
    import numpy

    if array.size > MAX_CELLS:
        head = array[: _rows_that_fit(array.size // len(array))]
        kept = [_numpy_cells(head[0])] if head.size > MAX_CELLS else _numpy_cells(head)
        return _with_count(kept, len(array), "values" if array.ndim == 1 else "rows")
    if array.dtype.names and array.ndim:
        return list(array)
    if array.dtype.names:
        return {name: array[name] for name in array.dtype.names}
    if array.dtype.kind == "M":
        return numpy.datetime_as_string(array, unit="auto").tolist()
    if array.dtype.kind == "m":
        return array.astype("U64").tolist()
    if array.dtype.kind == "f" and array.dtype.itemsize < 8:
        return array.astype(str).astype(float).tolist()  # Widened, 0.1 would gain digits.
    return array.astype(str).tolist() if array.dtype.char in "gG" else array.tolist()
