"""`Audit`, through which an app's own code questions the store."""

from collections.abc import Callable
from datetime import date
from typing import Any

from shinychat.types import ConversationPartition, ConversationStore

from .._errors import Refusal
from ..records import DelegationDisclosure, DelegationRecord, check_function
from ._inquiry import Inquiry, Look
from ._query import Query
from ._search import NOT_ALL_INDEXED, Found
from ._tables import tables_in
from ._usage import By, Figures
from ._visitor import Visitor


class Audit:
    """One requester's questions about all the conversations in a store.

    The policy decides what they see of each owner's. What they see of another owner's is noted in
    the access log first, and if it cannot be noted, the method raises. It changes no conversation.

    Args:
        store: From `open_store`.
        disclosure: The policy, usually the lead's.
        requester: Who asks, in the form that the policy expects.
        name: What the access log calls them. Give the name that they have as an owner.
        scope: Gives an owner's `delegation_scope`. By default it is `{"owner": owner}`.

    Example:
        >>> audit = Audit(store, disclosure=policy, requester=user, name=user.name)
        >>> (await audit.search("get_user", status="failed")).hits
    """

    def __init__(
        self,
        store: ConversationStore,
        *,
        disclosure: DelegationDisclosure,
        requester: Any,
        name: str,
        scope: Callable[[str], dict[str, Any]] | None = None,
    ) -> None:
        tables_in(store)
        if not isinstance(disclosure, DelegationDisclosure):
            raise TypeError("disclosure must be a DelegationDisclosure.")
        if not isinstance(name, str) or not name:
            raise ValueError(f"name must say who asks, not be {name!r}.")
        if scope is not None:
            check_function("scope", scope, arguments=1)
        self._store = store
        self._visitor = Visitor(name, disclosure, requester, scope or owner_scope)

    async def search(
        self,
        words: str = "",
        *,
        owner: str | None = None,
        agent: str | None = None,
        model: str | None = None,
        status: str | None = None,
        tool: str | None = None,
        since: date | None = None,
        until: date | None = None,
        approvals: bool = False,
        limit: int = 20,
    ) -> Found:
        """The latest delegations and messages that have all the words and pass the filters.

        Args:
            words: Up to 200 characters. Put a phrase in double quotes.
            owner, agent, model, status, tool: Each must match exactly.
            since, until: The first and last day, in UTC.
            approvals: Gives a hit for each call that needed approval.
            limit: The most hits, up to 1,000.

        Example:
            >>> found = await audit.search(tool="pay", approvals=True)
        """
        query = Query(words, owner, agent, model, status, tool, since, until, approvals)
        return await inquiry_of(self, is_patient=True).search(query, limit)

    async def usage(
        self,
        by: By = "owner",
        *,
        owner: str | None = None,
        agent: str | None = None,
        model: str | None = None,
        since: date | None = None,
        until: date | None = None,
    ) -> list[Figures]:
        """Spend, failures, time and thumbs: the costliest first, or else by day.

        It raises if a stored conversation cannot be read, and so cannot be counted.

        Args:
            by: "owner", "agent", "model" or "day".
            owner, agent, model: Counts only what matches exactly.
            since, until: The first and last day, in UTC.

        Example:
            >>> most, *others = await audit.usage("owner", since=monday)
        """
        only = {"owner": owner, "agent": agent, "model": model}
        figures, is_whole = await inquiry_of(self, is_patient=True).usage(by, only, since, until)
        if not is_whole:
            raise Refusal(NOT_ALL_INDEXED)
        return figures

    async def records(
        self, owner: str, conversation_id: str, *, chat_id: str = "chat"
    ) -> list[DelegationRecord]:
        """A conversation's records, with their transcripts and large results.

        Args:
            owner, conversation_id, chat_id: As a hit has them.

        Raises:
            DisclosureError: There is no such conversation, or the policy refuses.

        Example:
            >>> records = await audit.records(hit.owner, hit.conversation_id)
        """
        key = ConversationPartition(chat_id, owner), conversation_id
        return list((await inquiry_of(self, is_patient=True).report(key, "opened")).records)

    async def access_log(self, owner: str | None = None) -> list[Look]:
        """Who has looked at others' conversations, the latest first.

        Args:
            owner: Only the looks at this owner's.

        Example:
            >>> [look.who for look in await audit.access_log("ada")]
        """
        return await inquiry_of(self, is_patient=True).access_log(owner, None)


def owner_scope(owner: str) -> dict[str, Any]:
    return {"owner": owner}


def inquiry_of(audit: Audit, *, is_patient: bool) -> Inquiry:
    """The way in for the project's other packages. An audit's own names are all public."""
    return Inquiry(audit._store, audit._visitor, is_patient=is_patient)  # noqa: SLF001
