"""What a Subagent and a Team have in common."""

from abc import ABC, abstractmethod

from chatlas import Chat

from ..models import AnyChat, open_chat
from ..runtime import Limits, NeedsApproval, as_rules, check_limits, check_name
from ._setup import Setup


class DefinedAgent(ABC):
    """An agent that can have its own model and its own rules for approvals."""

    def __init__(
        self,
        name: str,
        description: str,
        prompt: str | None,
        model: AnyChat | str | None,
        limits: Limits | None,
        needs_approval: NeedsApproval,
    ) -> None:
        check_name(name)
        if not isinstance(description, str) or not isinstance(prompt, str | None):
            raise TypeError(f"The description and the prompt of {name!r} must be text.")
        if not isinstance(model, Chat | str | None):
            raise TypeError(f'model must be a chatlas Chat or "provider/model", not {model!r}.')
        check_limits(limits)
        self.name = name
        self.description = description
        self.limits = limits
        self._rules = as_rules(needs_approval)
        self._started_by_a_person = False
        self._chat: AnyChat | None = None

    @abstractmethod
    def _traits(self) -> Setup: ...

    def _finish(self, model: AnyChat | str | None) -> None:
        """The model is opened last, so that a mistake leaves no client open."""
        setup = self._traits()
        setup.check()
        setup.check_rules()
        self._chat = open_chat(model) if isinstance(model, str) else model


def restrict(agent: DefinedAgent, rules: NeedsApproval, *, started_by_a_person: bool) -> None:
    """For an agent in a file, whose rules can name the tools of agents that load after it."""
    agent._rules = as_rules(rules)  # noqa: SLF001
    agent._started_by_a_person = started_by_a_person  # noqa: SLF001
    agent._traits().check_rules()  # noqa: SLF001
