"""A running agent, as code sees it."""

import os
from collections.abc import MutableMapping
from functools import partial
from pathlib import Path
from typing import Any

from .._errors import LimitReached, Refusal
from ..records import DelegationRecord
from ..runtime import Agent, Delegation, Job, State, StateOnBranch, current_call, on_loop, traits_of
from ..tools import WORKSPACE_VARIABLE, open_workspace
from ._asking import ask_from_code
from ._connect import NO_VIEWER
from ._dispatcher import Dispatcher
from ._from_code import block_for, delegate_from_code, on_loop_of, tie_to_the_branch
from ._handoff import Handoff
from ._memory import credentials_in
from ._roster import Roster
from ._tree import tree_of


class RunningAgent:
    """The lead, or one delegation. `current_agent()` and `lead.active_agent` return one."""

    def __init__(self, job: Job) -> None:
        self._job = job

    def __repr__(self) -> str:
        return f"RunningAgent({self.name!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RunningAgent) and other.data is self.data

    def __hash__(self) -> int:
        return id(self.data)

    @property
    def name(self) -> str:
        """The agent's name, which for the lead is "lead"."""
        return self._job.name

    @property
    def delegation_id(self) -> str | None:
        """None for the lead."""
        return self._job.id

    @property
    def data(self) -> dict[str, Any]:
        """For your code to read and write. No model sees it, and it is not saved."""
        return self._job.data

    @property
    def state(self) -> MutableMapping[str, Any]:
        """JSON values that all agents' code shares, and that are saved with the conversation."""
        return State(lambda: tree_of(self._job).state, partial(_note_write, self._job))

    @property
    def parent(self) -> "RunningAgent | None":
        """The agent that started this one. None for the lead."""
        return RunningAgent(self._job.parent) if self._job.parent else None

    @property
    def workspace(self) -> Path:
        """Inside a tool: a folder with the conversation's files. What it writes there is kept."""
        call = current_call.get(None)
        opener = open_workspace.get(None)
        if call is None or opener is None or call.job is not self._job:
            raise RuntimeError("An agent's workspace is open only to its own tools, as they run.")
        return opener()

    async def credentials(self, service: str) -> dict[str, Any] | None:
        """The owner's sign-in to an outside service, or None if the lead's `memory` has none.

        Args:
            service: The name that `Memory.set_credentials` was given.

        Example:
            >>> sign_in = await current_agent().credentials("calendar")
        """
        memory = tree_of(self._job).memory
        return await credentials_in(memory, service) if memory else None

    async def viewer_credentials(self, audience: str | None = None) -> dict[str, Any]:
        """On Posit Connect: the OAuth credentials of the viewer who started this work.

        If there are none, it raises. It never gives the publisher's. It needs posit-sdk.

        Args:
            audience: The GUID of the OAuth integration, if the content has several.

        Example:
            >>> token = (await current_agent().viewer_credentials())["access_token"]
        """
        viewer = tree_of(self._job).viewer
        if viewer is None:
            raise Refusal(NO_VIEWER)
        return await viewer.credentials(audience)

    async def delegate(self, agent: str | Agent, task: str) -> DelegationRecord:
        """Run a child of this agent, and return its record. A failure is an outcome.

        The child has this agent's budget and approvals, and stops with it.

        Args:
            agent: The name of one of this agent's subagents, or any agent itself.
            task: All that it is told.

        Raises:
            SubagentsError: The limits allow no more delegations.

        Example:
            >>> draft = await current_agent().delegate("writer", task)
        """
        return await delegate_from_code(self._job, agent, task)

    def delegate_sync(self, agent: str | Agent, task: str) -> DelegationRecord:
        """`delegate()` for a tool that is not async.

        Args:
            agent, task: As for `delegate`.

        Example:
            >>> current_agent().delegate_sync("writer", task).outcome.answer
        """
        return block_for(self._job, self.delegate(agent, task))

    async def ask(self, question: str) -> str | None:
        """Put a question to the user, and wait. None if nobody is there, or they decline.

        Args:
            question: Up to 4,000 characters.

        Example:
            >>> audience = await current_agent().ask("Who is it for?") or "anyone"
        """
        return await on_loop_of(self._job, ask_from_code(self._job, question))

    def ask_sync(self, question: str) -> str | None:
        """`ask()` for a tool that is not async.

        Args:
            question: As for `ask`.

        Example:
            >>> current_agent().ask_sync("Who is it for?")
        """
        return block_for(self._job, self.ask(question))

    def hand_off(self, agent: str, task: str = "Talk with the user.") -> "RunningAgent":
        """Give the conversation to one of this agent's subagents, until that one ends.

        Args:
            agent: The subagent's name.
            task: What it is told first.

        Raises:
            ValueError: The name is unknown, or this agent is not the active one.

        Example:
            >>> lead.active_agent.hand_off("billing", "Sort out their invoice.")
        """
        tree = tree_of(self._job)
        if isinstance(self._job, Delegation):
            job: Job = self._job
            traits = traits_of(self._job.agent)
            agents = traits.agents if traits.uses_model else ()  # Only a model can resume.
        else:
            job = tree.lead()
            agents = tree.agents
        chosen = Roster(agents).check(agent, task)
        try:
            return RunningAgent(on_loop(job.loop, lambda: tree.stack.push(chosen, task, job)))
        except LimitReached as limit:
            raise ValueError(f"The limits allow no handoff. {limit}") from None

    def end(self, summary: str = "") -> None:
        """Give the conversation back.

        Args:
            summary: All that the parent's model gets.

        Raises:
            RuntimeError: This agent was not handed the conversation, or has ended.

        Example:
            >>> current_agent().end("The invoice is corrected.")
        """
        job = self._job
        if not isinstance(summary, str):
            raise TypeError(f"The summary must be text, not {type(summary).__name__}.")
        if not isinstance(job, Handoff):
            what = f"{job.name} was not handed the conversation" if job.id else "This is the lead"
            raise RuntimeError(f"{what}, so there is no handoff to end.")
        on_loop(job.loop, lambda: job.end(summary))


class _SeenFromAnotherProcess(RunningAgent):
    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace

    def __getattr__(self, name: str) -> Any:
        raise RuntimeError("In an isolated tool, current_agent() has only its workspace.")

    @property
    def workspace(self) -> Path:
        return self._workspace


def state_of(dispatcher: Dispatcher) -> State:
    """The lead's. Inside a tool, it is that of the agent which called the tool."""

    def find() -> StateOnBranch:
        caller = dispatcher.calling_job()
        return tree_of(caller).state if caller else dispatcher.state_now()

    def on_write() -> None:
        caller = dispatcher.calling_job()
        return _note_write(caller) if caller else dispatcher.on_state_write()

    return State(find, on_write)


def _note_write(job: Job) -> None:
    tie_to_the_branch(job)
    tree_of(job).on_state_write()


def current_agent() -> RunningAgent:
    """Inside a tool: the agent that called it.

    Example:
        >>> current_agent().parent.data["order"] = order
    """
    call = current_call.get(None)
    if call is None and WORKSPACE_VARIABLE in os.environ:
        return _SeenFromAnotherProcess(Path(os.environ[WORKSPACE_VARIABLE]))
    if call is None:
        raise RuntimeError("current_agent() works only inside a tool. Use lead.active_agent.")
    return RunningAgent(call.job)
