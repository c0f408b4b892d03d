"""Asks a policy what the current requester may see."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, NamedTuple

from .._exceptions import log_unexpected
from ..agents import LeadAgent
from ..records import DelegationDisclosure
from ..records._archive import CONVERSATION_KEY
from ..records._disclosure import Scope, allows
from ._page_updater import anywhere

REFUSED = "You may not see this conversation's subagents."


class Access(NamedTuple):
    policy: DelegationDisclosure
    requester: Any = None
    scope: Scope = {}  # noqa: RUF012 (of the saved records)
    saved: bool = False
    live: bool = False


class Gate:
    def __init__(
        self, lead: LeadAgent, requester: Callable[[], Any], saving: DelegationDisclosure | None
    ) -> None:
        self._lead = lead
        self._requester = requester
        self._saving = saving

    def to_read(self, conversation_id: str, *, live: bool = False) -> Access:
        return self._ask(self._lead.delegation_disclosure, conversation_id, live)

    def to_save(self, conversation_id: str) -> Access | None:
        """None if refused. A save moves live records into saved ones, so it needs both."""
        access = self._ask(self._saving or self._lead.delegation_disclosure, conversation_id, True)
        return access if access.saved and access.live else None

    def requester_name(self) -> str:
        """What a record calls the person who makes a decision."""
        try:
            requester = anywhere(self._requester)
            name = requester if isinstance(requester, str) else requester.name
        except Exception:
            name = None
        return name if isinstance(name, str) and name else "the user"

    def _ask(self, policy: DelegationDisclosure, conversation_id: str, live: bool) -> Access:
        def ask() -> Access:
            requester, scope = self._requester(), self._lead.delegation_scope
            saved = scope | {CONVERSATION_KEY: conversation_id}
            return Access(
                policy,
                requester,
                saved,
                allows(policy, requester, deepcopy(saved)),
                live and allows(policy, requester, deepcopy(scope)),
            )

        try:
            return anywhere(ask)
        except Exception as error:
            log_unexpected("Naming the requester raised, so access was refused.", error)
            return Access(policy)
