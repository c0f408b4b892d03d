"""What was spent. Rows are only added, hold no text of a conversation, and outlive it."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import islice
from typing import Any

import sqlalchemy as sa

from ._database import Database
from ._schema import AMOUNTS, conversations, feedback, usage, usage_days

Row = dict[str, Any]

ITEMS_IN_A_QUERY = 500
_NEGLIGIBLE = 1e-9  # what a sum of floats may be off by

_GROUPS = ("owner", "day", "agent", "model")


_ADD_TO_DAY = (
    usage_days.update()
    .where(*(usage_days.c[name] == sa.bindparam(f"its_{name}") for name in _GROUPS))
    .values({name: usage_days.c[name] + sa.bindparam(f"its_{name}") for name in AMOUNTS})
)


def sums_of(table: sa.Table) -> list[Any]:
    """Cast, since PostgreSQL would give decimals."""
    return [sa.cast(sa.func.sum(table.c[name]), table.c[name].type).label(name) for name in AMOUNTS]


def append_usage(db: sa.Connection, owner: str, totals: Sequence[Mapping[str, Any]]) -> None:
    """Each is all that one item has used so far. What is not yet counted of that is added."""
    counted: dict[str, Mapping[Any, Any]] = {}
    items = (total["item"] for total in totals)
    while some := list(islice(items, ITEMS_IN_A_QUERY)):
        query = sa.select(usage.c.item, *sums_of(usage)).where(
            usage.c.owner == owner, usage.c.item.in_(some)
        )
        counted |= {row["item"]: row for row in db.execute(query.group_by("item")).mappings()}
    rows = []
    for total in totals:
        before = counted.get(total["item"], {})
        more = {name: max(0, total[name] - before.get(name, 0)) for name in AMOUNTS}
        if any(amount > _NEGLIGIBLE for amount in more.values()):
            rows.append({**total, **more, "owner": owner})
    if rows:
        db.execute(usage.insert(), rows)
        _add_to_days(db, rows)


def _add_to_days(db: sa.Connection, rows: list[Row]) -> None:
    grouped: dict[tuple[str, ...], list[Row]] = defaultdict(list)
    for row in rows:
        grouped[tuple(row[name] for name in _GROUPS)].append(row)
    for values, members in grouped.items():
        group = dict(zip(_GROUPS, values, strict=True))
        more = {name: sum(row[name] for row in members) for name in AMOUNTS}
        added = {f"its_{name}": value for name, value in (group | more).items()}
        if db.execute(_ADD_TO_DAY, added).rowcount == 0:
            db.execute(usage_days.insert(), group | more)


class Usage:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def owners(self) -> list[str]:
        query = sa.select(usage_days.c.owner).distinct()
        return await self._database.run(lambda db: list(db.scalars(query)))

    async def grouped(
        self, by: str, only: Mapping[str, str], days: tuple[str, str], without: Collection[str]
    ) -> list[Row]:
        """Sums and thumbs for each `key`. `days` are the first and last, and `without` owners."""

        def chosen(query: Any, columns: Mapping[str, Any]) -> Any:
            query = query.add_columns(columns[by].label("key")).group_by(columns[by])
            query = query.where(*(columns[name] == value for name, value in only.items()))
            return query.where(columns["day"].between(*days), columns["owner"].not_in(without))

        thumbs = [
            sa.func.count().filter(feedback.c.thumb == thumb).label(f"thumbs_{thumb}")
            for thumb in ("up", "down")
        ]
        spent = chosen(sa.select(*sums_of(usage_days)), dict(usage_days.c.items()))
        rated = sa.select(*thumbs).join_from(feedback, conversations)
        rated = chosen(rated, {**dict(feedback.c.items()), "owner": conversations.c.scope})

        def work(db: sa.Connection) -> list[Row]:
            nothing = dict.fromkeys([*AMOUNTS, "thumbs_up", "thumbs_down"], 0)
            rows: dict[str, Row] = {}
            for query in (spent, rated):
                for found in db.execute(query).mappings():
                    rows[found["key"]] = {**rows.get(found["key"], nothing), **found}
            return list(rows.values())

        return await self._database.run(work)
