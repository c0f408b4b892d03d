"""What was spent. Rows are only added, hold no text of a conversation, and outlive it."""

from collections.abc import Collection, Mapping, Sequence
from itertools import islice
from typing import Any

import sqlalchemy as sa

from ._database import Database
from ._schema import AMOUNTS, COUNTS, conversations, feedback, usage

Row = dict[str, Any]

ITEMS_IN_A_QUERY = 500
_NEGLIGIBLE = 1e-9  # what a sum of floats may be off by

SUMS = [
    sa.cast(sa.func.sum(usage.c[name]), sa.BigInteger if name in COUNTS else sa.Double).label(name)
    for name in AMOUNTS
]


def append_usage(db: sa.Connection, owner: str, totals: Sequence[Mapping[str, Any]]) -> None:
    """Each is all that one item has used so far. What is not yet counted of that is added."""
    counted: dict[str, Mapping[Any, Any]] = {}
    items = (total["item"] for total in totals)
    while some := list(islice(items, ITEMS_IN_A_QUERY)):
        query = sa.select(usage.c.item, *SUMS).where(usage.c.owner == owner, usage.c.item.in_(some))
        counted |= {row["item"]: row for row in db.execute(query.group_by("item")).mappings()}
    rows = []
    for total in totals:
        before = counted.get(total["item"], {})
        more = {name: max(0, total[name] - before.get(name, 0)) for name in AMOUNTS}
        if any(amount > _NEGLIGIBLE for amount in more.values()):
            rows.append({**total, **more, "owner": owner})
    if rows:
        db.execute(usage.insert(), rows)


class Usage:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def owners(self) -> list[str]:
        query = sa.select(usage.c.owner).distinct()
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
        spent = chosen(sa.select(*SUMS), dict(usage.c.items()))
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
