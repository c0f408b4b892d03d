"""Records as the rows of a table, without their transcripts."""

from collections.abc import Iterable
from datetime import UTC, datetime
from importlib.util import find_spec
from typing import Any, Literal

from ..records import DelegationRecord
from ._words import worked_seconds

_COUNTS = ("requests", "tool_calls", "input_tokens", "cached_tokens", "output_tokens")
COLUMNS: dict[str, type] = {
    **dict.fromkeys(("delegation_id", "parent_id", "agent", "model", "status"), str),
    **dict.fromkeys(("started_at", "ended_at"), datetime),
    "worked_seconds": float,
    **dict.fromkeys((*_COUNTS, "total_tokens"), int),
    "cost": float,
    **dict.fromkeys(("task", "answer", "error"), str),
    "answer_is_preview": bool,
}


def row_of(record: DelegationRecord) -> dict[str, Any]:
    outcome, usage = record.outcome, record.usage
    fields = dict(record) | dict(outcome) | dict(usage)
    fields |= {
        "started_at": record.started_at.astimezone(UTC),
        "ended_at": record.ended_at and record.ended_at.astimezone(UTC),
        "worked_seconds": record.ended_at and worked_seconds(record),
        "total_tokens": usage.total_tokens,
        "answer_is_preview": outcome.reference is not None,
    }
    return {name: fields[name] for name in COLUMNS}


def records_frame(
    records: Iterable[DelegationRecord], backend: Literal["pandas", "polars"] = "pandas"
) -> Any:
    """A data frame with a row for each record: its ids, times, usage, task and outcome.

    Args:
        records: From `lead.get_delegations()`, `saved.restored()` or `Audit.records`.
        backend: The library whose frame it is. That has to be installed.

    Example:
        >>> records_frame(lead.get_delegations()).groupby("agent").total_tokens.sum()
    """
    if backend not in ("pandas", "polars"):
        raise ValueError(f'backend must be "pandas" or "polars", not {backend!r}.')
    if find_spec(backend) is None:
        raise ImportError(f"This data frame needs {backend}: pip install {backend}")
    import narwhals as nw

    types = {str: nw.String(), int: nw.Int64(), float: nw.Float64(), bool: nw.Boolean()}
    schema = {name: types.get(kind, nw.Datetime("us", "UTC")) for name, kind in COLUMNS.items()}
    rows = list(map(row_of, records))
    columns = {name: [row[name] for row in rows] for name in COLUMNS}
    return nw.from_dict(columns, schema, backend=backend).to_native()
