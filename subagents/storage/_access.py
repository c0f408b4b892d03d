"""Who has looked at whose records. Rows are only added, and outlive their conversation."""

import secrets
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from ._database import Database
from ._schema import access


class AccessLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, looks: Sequence[Mapping[str, str | None]]) -> None:
        rows = [{**look, "id": secrets.token_hex(16)} for look in looks]
        statement = access.insert().values(at=self._database.clock)
        await self._database.run(lambda db: db.execute(statement, rows).close(), lock=("access",))

    async def latest(self, owner: str | None, count: int | None) -> list[dict[str, Any]]:
        query = sa.select(access).order_by(access.c.at.desc(), access.c.id).limit(count)
        if owner is not None:
            query = query.where(access.c.owner == owner)
        return await self._database.run(lambda db: list(map(dict, db.execute(query).mappings())))
