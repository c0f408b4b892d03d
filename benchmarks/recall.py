"""How often the notes that a message needs reach the model, of 1,000. All is model-labelled.

notes.tsv has a number, an importance, a note and its cues. messages.tsv has a kind, a message and
the numbers of its notes. The ranking may be tuned only on the first half of the messages.
"""

import asyncio
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from subagents import LeadAgent, Memory
from subagents.agents._memory import new_note, revise_notes
from subagents.storage import open_store
from subagents.testing import ScriptedChat

from .method import heading, ms, show

FOLDER = Path(__file__).parent / "notes"


def rows(name):
    return [line.split("\t") for line in (FOLDER / name).read_text("utf-8").splitlines()]


async def sent_with(message, memory):
    """All that the lead's model is sent, and how long the reply took."""
    model = ScriptedChat({message: '{"facts": []}'})
    lead = LeadAgent(model, remembers="auto", memory=memory)
    began = time.perf_counter()
    await lead.chat_async(message, echo="none")
    seconds = time.perf_counter() - began
    await lead.finish()
    return model.requests[0].turns[-1].text, seconds


async def measure(store, has_cues):
    memory, notes = Memory(store, f"cues {has_cues}", max_notes=1_000), rows("notes.tsv")
    made = [new_note("lead", text, int(rank), cues * has_cues) for _, rank, text, cues in notes]
    await revise_notes(memory, "lead", made, ())
    texts, messages = {number: text for number, _, text, _ in notes}, rows("messages.tsv")
    for name, half in {"tuned on": messages[:100], "held out": messages[100:]}.items():
        found, times = {"direct": [], "implied": []}, []
        for kind, message, numbers in half:
            sent, seconds = await sent_with(message, memory)
            found[kind] += [texts[number] in sent for number in numbers.split()]
            times.append(seconds)
        shares = ", ".join(f"{kind} {sum(hits)} of {len(hits)}" for kind, hits in found.items())
        label = f"{'With' if has_cues else 'Without'} cues, {name}"
        show(label, f"{shares}; a reply in {ms(statistics.median(times))}")


async def run():
    heading("Recall: the needed notes that come with a message")
    with tempfile.TemporaryDirectory() as folder:
        store = await asyncio.to_thread(open_store, f"sqlite:///{folder}/notes.db")
        with closing(store):
            for has_cues in (True, False):
                await measure(store, has_cues)
