"""One visitor's questions to a store. The pages, the commands and `Audit` all ask through it."""

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from typing import get_args

from chatlas import Turn
from shinychat.types import ConversationStore

from ..conversations import ratings_in
from ..records import DisclosureError
from ..reports import Report, read_report
from ..runtime import Branch
from ._indexer import indexer_of
from ._query import Query, days_between
from ._search import INDEX_SECONDS, Found, search
from ._tables import Key, tables_in
from ._usage import By, Figures, figures_from
from ._visitor import Action, Visitor, load, note_looks

# The same words for both, so that nobody learns which conversations there are.
NOT_THERE = "There is no such conversation, or you may not see it."


@dataclass(frozen=True, kw_only=True)
class Look:
    """One entry of the access log: `who` saw a conversation of `owner`, or one delegation in it.

    `action` is "opened", "found", "exported" or "opened a link".
    """

    at: datetime
    who: str
    action: str
    owner: str
    conversation_id: str
    delegation_id: str | None


class Inquiry:
    def __init__(self, store: ConversationStore, visitor: Visitor, *, is_patient: bool) -> None:
        """One that `is_patient` waits for the index, and for a search, however long they take."""
        self.visitor = visitor
        self._store = store
        self._tables = tables_in(store)
        self._is_patient = is_patient

    async def search(self, query: Query, limit: int, chat_id: str | None = None) -> Found:
        return await search(
            self._store,
            self.visitor,
            query,
            limit=limit,
            chat_id=chat_id,
            is_patient=self._is_patient,
        )

    async def usage(
        self, by: By, only: dict[str, str | None], since: date | None, until: date | None
    ) -> tuple[list[Figures], bool]:
        """The costliest first, or else by day. And whether every conversation is counted."""
        if by not in get_args(By):
            raise ValueError(f"by must be one of {', '.join(get_args(By))}, not {by!r}.")
        first, last = days_between(since, until)
        chosen = {name: value for name, value in only.items() if value is not None}
        seconds = None if self._is_patient else INDEX_SECONDS
        is_whole = await indexer_of(self._store).catch_up(chosen.get("owner"), seconds)
        hidden = [each for each in await self._tables.usage.owners() if not self._sees(each)]
        days = first.isoformat(), last.isoformat()
        rows = await self._tables.usage.grouped(by, chosen, days, hidden)
        figures = sorted(map(figures_from, rows), key=lambda each: each.key)
        if by != "day":
            figures.sort(key=lambda each: (each.known_cost, each.total_tokens), reverse=True)
        return figures, is_whole

    async def access_log(self, owner: str | None, limit: int | None) -> list[Look]:
        """The latest first."""
        looks = []
        for row in await self._tables.access.latest(owner, limit):
            if row["owner"] == self.visitor.name or self._sees(row["owner"]):
                del row["id"]
                looks.append(Look(at=datetime.fromtimestamp(row.pop("at"), UTC), **row))
        return looks

    async def report(
        self,
        key: Key,
        action: Action,
        *,
        transcripts: bool = True,
        files: bool = False,
        delegation_id: str | None = None,
    ) -> Report:
        """`delegation_id` is for the log, if that is all that will be shown."""
        conversation = await load(self._store, key) if self.visitor.may_open(key) else None
        stored = conversation.record if conversation else None
        if conversation is None or stored is None:
            raise DisclosureError(NOT_THERE)
        reader = self.visitor.reader(conversation)
        turns = [Turn.model_validate(turn) for turn in stored.path_turns()]
        branch = Branch(turns, running=None)
        report = await read_report(
            reader, stored, turns, branch, transcripts=transcripts, files=files
        )
        ratings = await ratings_in(conversation.place, conversation.id)
        await note_looks(self._store, self.visitor.name, action, [(key, delegation_id)])
        return replace(report, ratings=ratings)

    def _sees(self, owner: str) -> bool:
        return self.visitor.is_operator or self.visitor.may_see(self.visitor.scope_of(owner))
