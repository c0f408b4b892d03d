"""Large conversations, made by really delegating to a scripted model."""

import functools
import json
import random
from datetime import UTC, datetime

from chatlas import AssistantTurn, UserTurn
from shinychat.types import ConversationPartition, ConversationRecord

from subagents import DelegationDisclosure, LeadAgent, Subagent, mask_secrets, subagent_chat_history
from subagents.testing import ScriptedChat, call

WHERE = ConversationPartition("chat", "owner")
MIB = 1024**2
CALLS = 3
PER_REPLY = 5

_WORDS = """the of and to in is that for with as was on by at from report figures quarter north
supplier stock price forecast delivery contract margin 2024 17.5% "quoted" (see below) total,
results. however, because""".split()  # noqa: SIM905

policy = DelegationDisclosure(authorize=lambda requester, scope: True, redact=mask_secrets)


@functools.cache
def _corpus(accents):
    """Lines of words. With `accents`, one in a hundred is not ASCII, as in most real text."""
    words = _WORDS * 8 + ["café", "—", "🙂"] * accents
    return "\n".join(" ".join(random.choices(words, k=14)) for _ in range(20_000))


def prose(characters, accents):
    start = random.randrange(len(_corpus(accents)) - characters)
    return _corpus(accents)[start : start + characters]


class Visit:
    """A lead and its history, with no page. Each delegation adds about 30 KB."""

    def __init__(self, *, accents=False):
        def fetch() -> str:
            """Fetches a page."""
            return prose(8_800, accents)

        script = {"Fetch.": [*[call("fetch")] * CALLS, prose(600, accents)]}
        self.lead = LeadAgent(
            ScriptedChat(script),
            subagents=[Subagent("worker", "Fetches pages.", tools=[fetch])],
            delegation_disclosure=policy,
        )
        self.accents, self.count = accents, 0
        self.revision = None  # as stored
        self.lead.conversation_id = "c1"
        self.saved = subagent_chat_history(lead=self.lead, requester=lambda: None)
        now = datetime.now(UTC)
        self.record = ConversationRecord(id="c1", title="Large", created_at=now, updated_at=now)

    async def delegate(self, times=1):
        for _ in range(times):
            await self.lead.delegate("worker", "Fetch.")
            if self.count % PER_REPLY == 0:
                question, answer = prose(200, self.accents), prose(1_500, self.accents)
                for turn in (UserTurn(question), AssistantTurn(answer)):
                    self.record.append_linear([turn.model_dump(mode="json")])
            self.count += 1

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


async def count_in(store, where=WHERE):
    """The delegations that are stored with their transcripts."""
    lines = json.loads((await store.get(where, "c1")).values["subagents"])["delegations"]
    return sum(bool(line["record"]["transcript"]) for line in lines)
