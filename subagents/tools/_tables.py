"""Data frames, series and arrays as lists and dictionaries. A frame is a list of its rows."""

import sys
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw

MAX_CELLS = 1_000_000


class Table(NamedTuple):
    """A data frame of any library."""

    names: list[str]
    types: list[str]
    rows: int
    columns: Callable[[int, int], list[list[Any]]]  # the cells of the rows from and to

    def first(self, count: int) -> object:
        """Those rows, and a note that counts the rest."""
        if not self.rows:
            return {"columns": self.names, "rows": []}
        cells = zip(*self.columns(0, count), strict=True)
        names = _told_apart(self.names)
        return _with_count([dict(zip(names, row, strict=True)) for row in cells], self.rows, "rows")


def table_in(value: Any) -> Table | None:
    """A series is a table of one column."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(value, pandas.Series):
        value = value.to_frame("value" if value.name is None else value.name)
    if pandas and isinstance(value, pandas.DataFrame):
        return _pandas_table(value)
    frame = nw.from_native(value, pass_through=True, eager_only=True, allow_series=True)
    if isinstance(frame, nw.Series):
        frame = frame.alias(frame.name or "value").to_frame()
    return _narwhals_table(frame) if isinstance(frame, nw.DataFrame) else None


def unpacked(value: Any) -> object:
    """`value` itself, if it is none of these. No library is imported to find out."""
    pandas, numpy = sys.modules.get("pandas"), sys.modules.get("numpy")
    if pandas and isinstance(value, pandas.Index | pandas.api.extensions.ExtensionArray):
        kept = value[:MAX_CELLS]
        return _with_count(_pandas_cells(pandas.Index(kept).to_series()), len(value), "values")
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return None
    if numpy and isinstance(value, numpy.ndarray | numpy.generic):
        return _numpy_cells(numpy.asanyarray(value))
    table = table_in(value)
    return table.first(_rows_that_fit(len(table.names))) if table else value


def _narwhals_table(frame: Any) -> Table:
    def columns(start: int, stop: int) -> list[list[Any]]:
        return [_narwhals_cells(column) for column in frame[start:stop].iter_columns()]

    return Table(frame.columns, list(map(str, frame.schema.values())), len(frame), columns)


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


def _pandas_table(frame: Any) -> Table:
    import pandas

    index = frame.index
    only_counts_rows = index.names == [None] and index.equals(pandas.RangeIndex(len(frame)))
    levels = [] if only_counts_rows else list(index.names)
    names = ["index" if level is None else str(level) for level in levels]
    names += [_column_name(label, frame.columns.names) for label in frame.columns]
    whole = [index.get_level_values(number).to_series() for number in range(len(levels))]
    whole += [column for _, column in frame.items()]

    def columns(start: int, stop: int) -> list[list[Any]]:
        return [_pandas_cells(column.iloc[start:stop]) for column in whole]

    return Table(names, [str(column.dtype) for column in whole], len(frame), columns)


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
