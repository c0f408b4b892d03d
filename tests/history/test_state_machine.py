"""Any order of delegating, saving, restoring and changing the rules keeps the promises."""

import asyncio
import itertools
import threading
from collections import defaultdict

import pytest
from hypothesis import settings, strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from subagents import (
    DelegationDisclosure,
    DisclosureError,
    LeadAgent,
    Subagent,
    subagent_chat_history,
)
from subagents.history._history import tab_of
from subagents.runtime._threads import _script_loop
from subagents.testing import ScriptedChat, call

from ..support.records import Visit

CAPS = st.sampled_from([1_024, 2_000, 5_000, 20_000, 1_000_000])
SCRIPT = {f"task {n}": [call("work"), "done"] for n in range(100)}


class History(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.numbers = itertools.count()
        self.store = {}
        self.offered = defaultdict(set)  # the ids that an allowed save has seen
        self.conversation = "c0"
        self.allowed = {"saved": True, "live": True}
        self.running = []
        self.started = threading.Semaphore(0)

        async def work() -> str:
            """Waits to be told its result."""
            self.result = asyncio.get_running_loop().create_future()
            self.started.release()
            return await self.result

        self.worker = Subagent("worker", "Works.", tools=[work])
        self.visit(5_000, None)

    def teardown(self):
        for future, _ in self.running:
            future.cancel()

    def authorize(self, requester, scope):
        return self.allowed["saved" if "chat_conversation_id" in scope else "live"]

    @rule(cap=CAPS, record_cap=st.none() | CAPS)
    def visit(self, cap, record_cap):
        self.teardown()
        self.cap, self.running = cap, []
        self.lead = LeadAgent(
            ScriptedChat(SCRIPT),
            subagents=[self.worker],
            delegation_disclosure=DelegationDisclosure(self.authorize, max_bytes=record_cap),
            delegation_scope={"owner": "a"},
        )
        self.saved = subagent_chat_history(lead=self.lead, requester=lambda: "a", max_bytes=cap)
        self.open(self.conversation)

    def open(self, conversation):
        self.lead.conversation_id = self.conversation = conversation
        self.saved.on_restore(self.store.get(conversation, {}))

    @rule(count=st.integers(1, 3))
    def delegate(self, count):
        for _ in range(count):
            work = self.lead.delegate("worker", f"task {next(self.numbers)}")
            future = asyncio.run_coroutine_threadsafe(work, _script_loop())
            assert self.started.acquire(timeout=30)
            self.running.append((future, self.result))

    @precondition(lambda self: self.running)
    @rule(index=st.integers(0, 9), size=st.sampled_from([1, 700, 9_000]))
    def settle(self, index, size):
        future, result = self.running.pop(index % len(self.running))
        _script_loop().call_soon_threadsafe(result.set_result, "é" * size)
        future.result(30)

    @rule()
    def save(self):
        before = self.store.get(self.conversation, {})
        values = self.store[self.conversation] = self.saved.on_save({})
        assert self.saved.on_save({}) == values
        if all(self.allowed.values()):
            self.offered[self.conversation] |= {
                r.delegation_id for r in self.lead.get_delegations()
            }
            assert values == before or len(values["subagents"].encode()) <= self.cap
        else:
            assert values == before

    @rule(conversation=st.sampled_from(["c0", "c1"]))
    def switch(self, conversation):
        self.save()
        self.open(conversation)

    @rule()
    def new_chat(self):
        self.save()
        self.lead.set_turns([])
        assert self.saved.on_save({}) == {}
        self.lead.conversation_id = self.conversation = f"new{len(self.store)}"

    @rule(saved=st.booleans(), live=st.booleans(), restore=st.booleans())
    def change_policy(self, saved, live, restore):
        self.allowed = {"saved": saved or restore, "live": live or restore}

    @invariant()
    def every_delegation_is_present_or_counted_exactly_once(self):
        reader = Visit(self.store.get(self.conversation), conversation=self.conversation).saved
        ids = [record.delegation_id for record in reader.restored() or []]
        offered = self.offered[self.conversation]
        assert len(set(ids)) == len(ids)
        assert set(ids) <= offered
        assert len(ids) + reader.status().left_out == len(offered)
        if self.allowed["saved"]:
            status = self.saved.status()
            assert status.saved + status.running + status.left_out == len(offered)

    @invariant()
    def a_refused_requester_gets_nothing(self):
        if not self.allowed["saved"]:
            with pytest.raises(DisclosureError):
                self.saved.restored()
            assert self.saved.status().saved is None
        if not any(self.allowed.values()):
            assert not tab_of(self.saved).reader().ids


TestHistory = History.TestCase
TestHistory.settings = settings(max_examples=80, stateful_step_count=30)
