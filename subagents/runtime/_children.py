"""For an agent whose own code starts others, as a team's does."""

from contextlib import suppress

from ..records import DelegationRecord
from ._delegation import Agent, Delegation
from ._large import bounded, whole_at_work


class Children:
    """They get their parent's attachments and steering, and it holds no place while it waits."""

    def __init__(self, parent: Delegation) -> None:
        self._parent = parent
        self._started: list[Delegation] = []
        self._steering: list[str] = []
        parent.on_steering = self._pass_on_steering
        parent.budget.give_up_slot()

    def start(self, agent: Agent, task: str) -> Delegation:
        """Raises `LimitReached` if the limits allow no more delegations."""
        earlier = [
            f"Earlier task: {record.task}\n\nIts answer: {bounded(record.outcome.answer or '')}"
            for record in self._parent.earlier
        ]
        steering = [f"The user adds: {text}" for text in self._steering]
        task = "\n\n".join([task, *steering, *earlier])
        child = Delegation(agent, task, self._parent, attachments=self._parent.attachments)
        self._started.append(child)
        return child

    async def answer_of(self, record: DelegationRecord) -> str:
        """The whole of it, even if its record holds only a preview."""
        reference = record.outcome.reference
        whole = reference and await whole_at_work(self._parent.tree, reference.sha256)
        return whole or record.outcome.answer or ""

    def _pass_on_steering(self) -> None:
        """It goes to those that are running, and to all that start later."""
        for turn in self._parent.take_messages():
            self._steering.append(turn.text)
            for child in self._started:
                with suppress(ValueError):  # It has ended, or has too many already.
                    child.steer(turn.text)
