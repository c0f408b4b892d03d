"""A user's visit, with no browser: a lead on a scripted model, and its history."""

from datetime import UTC, datetime, timedelta

from subagents import DelegationDisclosure, LeadAgent, Subagent, subagent_chat_history
from subagents.records import DelegationRecord, Message, Outcome, ToolCall
from subagents.testing import ScriptedChat, call

OPEN = DelegationDisclosure(authorize=lambda requester, scope: True)


def record(number, *, result="found", steps=1, answer="done"):
    calls = [ToolCall(name="look_up", arguments="{}", result=result)] * steps
    return DelegationRecord(
        delegation_id=f"d{number}",
        agent="worker",
        task=f"task {number}",
        started_at=datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=number),
        outcome=Outcome(status="completed", answer=answer),
        transcript=(
            Message(role="user", text=f"task {number}"),
            *calls,
            Message(role="assistant", text=answer),
        ),
    )


class Visit:
    def __init__(self, values=None, *, policy=OPEN, scope=None, conversation="c1", **options):
        self.value = "found"
        self.runs = 0

        def look_up() -> object:
            """Looks something up."""
            self.runs += 1
            return self.value

        tasks = [f"task {number}" for number in range(50)]
        self.model = ScriptedChat({task: [call("look_up"), f"did {task}"] for task in tasks})
        self.lead = LeadAgent(
            self.model,
            subagents=[Subagent("worker", "Works.", tools=[look_up])],
            delegation_disclosure=policy,
            delegation_scope=scope or {"owner": "a"},
        )
        self.lead.conversation_id = conversation
        self.user = "a"
        self.saved = subagent_chat_history(lead=self.lead, requester=lambda: self.user, **options)
        if values is not None:
            self.saved.on_restore(values)

    def delegate(self, *numbers, value="found"):
        self.value = value
        return [self.lead.delegate_sync("worker", f"task {number}") for number in numbers]

    def save(self):
        return self.saved.on_save({})

    def tasks(self):
        return [int(found.task.split()[1]) for found in self.saved.restored() or []]

    def counts(self):
        status = self.saved.status()
        return status.saved, status.running, status.without_transcript, status.left_out


def saved_with(*numbers, value="found", **options):
    visit = Visit(**options)
    visit.delegate(*numbers, value=value)
    return visit.save()
