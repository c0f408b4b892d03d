"""Finds what a follow-up goes on from: the records, and the agent that made them."""

from collections.abc import Callable, Sequence

from ..records import DelegationRecord, File, Message
from ..runtime import Agent, has_whole_transcript, traits_of
from ._setup import Setup

MAX_FOLLOW_UPS = 100  # in one line of them

RETRY = "Try again, from where the work ended. Keep what has been done."

RecordOf = Callable[[str], DelegationRecord | None]


def followed_records(delegation_id: str, record_of: RecordOf) -> list[DelegationRecord]:
    """That record and those that it continues, oldest first."""
    records: list[DelegationRecord] = []
    wanted: str | None = delegation_id
    while wanted is not None:
        record = record_of(wanted)
        if record is None:
            raise ValueError(f"The open conversation has no record {wanted!r} that may be read.")
        if not record.outcome.settled:
            raise ValueError(f"{record.agent} is still at work. Steer it, or wait for it.")
        if len(records) >= MAX_FOLLOW_UPS:
            raise ValueError(f"A subagent can be followed up at most {MAX_FOLLOW_UPS} times.")
        records.insert(0, record)
        wanted = record.continues
    return records


def path_to(record: DelegationRecord, lead: Setup, record_of: RecordOf) -> list[Agent]:
    """The agents from below the lead down to the record's own."""
    names, parent_id = [record.agent], record.parent_id
    seen = {record.delegation_id}
    while parent_id and parent_id not in seen:
        seen.add(parent_id)
        parent = followed_first(parent_id, record_of)
        names.insert(0, parent.agent)
        parent_id = parent.parent_id
    path, below = [], lead.agents
    for name in names:
        # A name that is not found is a part such as a team's manager, which has its rules.
        for agent in below:
            if agent.name == name:
                path.append(agent)
                below = traits_of(agent).agents
                break
    if not path or path[-1].name != record.agent:
        raise ValueError(f"This lead has no agent {record.agent!r} that could be asked.")
    return path


def followed_first(delegation_id: str, record_of: RecordOf) -> DelegationRecord:
    """The record at the start of its line, which has the agent's true place in the tree."""
    record = record_of(delegation_id)
    for _ in range(MAX_FOLLOW_UPS):
        if record is None or record.continues is None:
            break
        record = record_of(record.continues)
    if record is None:
        raise ValueError("The record of an agent above it is missing, so its rules are unknown.")
    return record


def check_can_follow_up(agent: Agent, earlier: Sequence[DelegationRecord]) -> None:
    if traits_of(agent).can_resume and not all(map(has_whole_transcript, earlier)):
        raise ValueError(f"{agent.name} cannot go on, since its transcript was not kept whole.")


def files_given_to(record: DelegationRecord) -> list[File]:
    task = record.transcript[0] if record.transcript else None
    return [file for file in task.files if file.sha256] if isinstance(task, Message) else []
