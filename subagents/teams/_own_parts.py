"""A manager, a judge or a critic that is the user's own agent. It may answer in plain words."""

from collections.abc import Callable, Sequence
from functools import partial

from .._errors import Refusal
from .._threads import in_thread
from ..agents import Shape, extract
from ..runtime import Agent, Delegation, Traits, run_as, traits_of
from ._structured import Structured


class OwnPart(Structured[Shape]):
    def __init__(
        self,
        agent: Agent,
        shape: type[Shape],
        read: Callable[[str], Shape],
        check: Callable[[Shape], None] | None = None,
        members: Sequence[Agent] = (),
    ) -> None:
        super().__init__(agent.name, "", shape, check, members)
        self.limits = agent.limits
        self._agent = agent
        self._read = read

    def _traits(self) -> Traits:
        return traits_of(self._agent)

    async def _run(self, delegation: Delegation) -> str:
        delegation.lent_agents = self.subagents
        answer = await run_as(self._agent, delegation)
        try:
            self.value = await in_thread(partial(self._checked, answer))
        except ValueError as fault:
            raise Refusal(f"Its answer cannot be used. {fault}") from None
        return answer

    def _value_in(self, text: str) -> Shape:
        return self._read(text)


def json_or(shape: type[Shape], from_words: Callable[[str], Shape]) -> Callable[[str], Shape]:
    def read(answer: str) -> Shape:
        try:
            return extract(answer, shape)
        except ValueError:
            return from_words(answer)

    return read
