"""Large conversations, made by really delegating to a scripted model."""

import random
from datetime import UTC, datetime

from shinychat.types import ConversationPartition, ConversationRecord

from subagents import DelegationDisclosure, LeadAgent, Subagent, mask_secrets, subagent_chat_history
from subagents.testing import ScriptedChat, call

WHERE = ConversationPartition("chat", "owner")
MIB = 1024**2
CALLS = 3

_WORDS = """the of and to in is that for with as was on by at from report figures quarter north
supplier stock price forecast delivery contract margin 2024 17.5% "quoted" (see below) total,
results. however, because""".split()  # noqa: SIM905

policy = DelegationDisclosure(authorize=lambda requester, scope: True, redact=mask_secrets)


def prose(characters, accents):
    """Lines of words. With `accents`, one in a hundred is not ASCII, as in most real text."""
    words = _WORDS * 8 + ["café", "—", "🙂"] * accents
    lines = (" ".join(random.choices(words, k=14)) for _ in range(characters // 85))
    return "\n".join(lines)


class Visit:
    """A lead and its history, with no page. Each delegation adds about 30 KB."""

    def __init__(self, *, accents=False):
        def fetch() -> str:
            """Fetches a page."""
            return prose(9_500, accents)

        script = {"Fetch.": [*[call("fetch")] * CALLS, prose(600, accents)]}
        self.lead = LeadAgent(
            ScriptedChat(script),
            subagents=[Subagent("worker", "Fetches pages.", tools=[fetch])],
            delegation_disclosure=policy,
        )
        self.lead.conversation_id = "c1"
        self.saved = subagent_chat_history(lead=self.lead, requester=lambda: None)
        now = datetime.now(UTC)
        self.record = ConversationRecord(id="c1", title="Large", created_at=now, updated_at=now)

    async def delegate(self, times=1):
        for _ in range(times):
            await self.lead.delegate("worker", "Fetch.")

    def save(self):
        self.record.values = self.saved.on_save({})
        return self.record

    def size(self):
        return len(self.record.values["subagents"].encode())

    async def fill(self, size):
        await self.delegate()
        self.save()
        await self.delegate(int(size / self.size()) - 1)
        while self.save() and self.size() < size:
            await self.delegate()
        return self
