"""Times saving and reopening a nearly full conversation, on two stores.

Run it with `python benchmarks/saving.py`.
"""

import asyncio
import random
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from datetime import UTC, datetime

from shinychat.types import ConversationPartition, ConversationRecord, FileConversationStore

from storage import open_store
from subagents import DelegationDisclosure, LeadAgent, Subagent, subagent_chat_history
from subagents.testing import ScriptedChat, call

DELEGATIONS = 500
ROUNDS = 15
WHERE = ConversationPartition("chat", "owner")


def fetch() -> str:
    """Returns about 30 KB."""
    return random.randbytes(15_000).hex()


def visit():
    lead = LeadAgent(
        ScriptedChat({"Fetch.": [call("fetch"), "Done."]}),
        subagents=[Subagent("worker", "Works.", tools=[fetch])],
        delegation_disclosure=DelegationDisclosure(lambda requester, scope: True),
    )
    lead.conversation_id = "c1"
    return lead, subagent_chat_history(lead=lead, requester=lambda: None)


async def main(folder):
    times = defaultdict(list)

    @contextmanager
    def timed(*name):
        start = time.perf_counter()
        yield
        times[name].append(time.perf_counter() - start)

    stores = {"sql": open_store(f"sqlite:///{folder}/a.db"), "file": FileConversationStore(folder)}
    lead, saved = visit()
    for _ in range(DELEGATIONS):
        await lead.delegate("worker", "Fetch.")
    now = datetime.now(UTC)
    record = ConversationRecord(id="c1", title="A", created_at=now, updated_at=now)
    record.values = saved.on_save({})
    for store in stores.values():
        await store.put(WHERE, record)

    for _ in range(ROUNDS):
        for name in random.sample(list(stores), len(stores)):
            await lead.delegate("worker", "Fetch.")
            with timed("save one more delegation", name):
                record.values = saved.on_save({})
                await stores[name].put(WHERE, record)
            _, later = visit()
            with timed("reopen, up to the list", name):
                later.on_restore((await stores[name].get(WHERE, "c1")).values)
                found = later.restored(transcript=False)
            assert len(found) == len(lead.get_delegations())
    stores["sql"].close()

    print(f"{len(record.values['subagents']) / 1024**2:.1f} MiB; medians of {ROUNDS}")
    for (work, name), seconds in sorted(times.items()):
        print(f"{work:28}{name:6}{statistics.median(seconds) * 1000:6.0f} ms")


if __name__ == "__main__":
    random.seed(1)
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(folder))
