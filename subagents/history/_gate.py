"""Asks a policy what a tab's current requester may do."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from copy import deepcopy
from typing import Any

from shiny import reactive

from .._exceptions import log_unexpected
from ..agents import LeadAgent
from ..audit import Visitor
from ..conversations import Access
from ..records import CONVERSATION_KEY, DelegationDisclosure, allows
from ._page_updater import anywhere, reading_reactives


class Gate:
    def __init__(
        self, lead: LeadAgent, requester: Callable[[], Any], saving: DelegationDisclosure | None
    ) -> None:
        self._lead = lead
        self._requester = requester
        self._saving = saving

    def to_read(self, conversation_id: str, *, live: bool) -> Access:
        """An effect that asks runs again when what the policy read has changed."""
        policy = self._lead.delegation_disclosure
        return self._ask(policy, conversation_id, live, reading_reactives)

    def to_save(self, conversation_id: str) -> Access | None:
        """None if refused. A save moves live records into saved ones, so it needs both."""
        policy = self._saving or self._lead.delegation_disclosure
        access = self._ask(policy, conversation_id, True, reactive.isolate)
        return access if access.saved and access.live else None

    def may_see_live(self) -> bool:
        """It may be asked before any conversation is open, and before the requester is known."""
        with suppress(Exception), reactive.isolate():
            lead = self._lead
            return allows(lead.delegation_disclosure, self._requester(), lead.delegation_scope)
        return False

    def visitor(self, owner: str) -> Visitor:
        """The tab's requester, for questions about what is stored."""
        with reactive.isolate():
            requester, scope = self._requester(), self._lead.delegation_scope
        return Visitor(owner, self._lead.delegation_disclosure, requester, lambda _: scope)

    def requester_name(self) -> str:
        """What a record calls the person who makes a decision."""
        try:
            requester = anywhere(self._requester)
            name = requester if isinstance(requester, str) else requester.name
        except Exception:
            name = None
        return name if isinstance(name, str) and name else "the user"

    def _ask(
        self,
        policy: DelegationDisclosure,
        conversation_id: str,
        live: bool,
        context: Callable[[], AbstractContextManager[None]],
    ) -> Access:
        try:
            with context():
                requester, live_scope = self._requester(), self._lead.delegation_scope
                saved_scope = live_scope | {CONVERSATION_KEY: conversation_id}
                return Access(
                    policy,
                    requester,
                    saved_scope,
                    saved=allows(policy, requester, deepcopy(saved_scope)),
                    live=live and allows(policy, requester, deepcopy(live_scope)),
                    context=context,
                )
        except Exception as error:
            log_unexpected("Naming the requester raised, so access was refused.", error)
            return Access(policy)
