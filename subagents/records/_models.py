"""The record of one delegation. These models are the stored format: see docs/format.md."""

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, JsonValue, NonNegativeInt

Unsettled = Literal["queued", "running", "waiting"]
Settled = Literal["completed", "failed", "cancelled", "timed_out", "limit_reached", "interrupted"]
Reason = Literal["size", "redacted", "unfinished"]


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Reference(_Frozen):
    """Points to a large result in storage."""

    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")
    characters: NonNegativeInt


class File(_Frozen):
    """An attachment, or a file from a tool. With neither `stored` nor `data`, it was not kept."""

    name: str
    media_type: str
    data: str | None = Field(default=None, description="Its bytes in base64, if they are in here.")
    size: NonNegativeInt | None = Field(default=None, description="In bytes.")
    sha256: str | None = Field(default=None, pattern=r"^[0-9a-f]{64}$")
    stored: Literal[True] | None = Field(
        default=None, description="Set if the store has its bytes, under its hash."
    )
    description: str | None = None
    made_by: str | None = Field(default=None, description="The delegation below that made it.")


class Card(_Frozen):
    """How a tool asked to be shown. None of it is trusted: clean it before it reaches a page."""

    title: str | None = None
    label: str | None = None
    value_preview: str | None = None
    icon: str | None = None
    html: str | None = None
    markdown: str | None = None
    text: str | None = None
    footer: str | None = None
    open: bool = False


class Message(_Frozen):
    """Text that the agent was given (`user`) or wrote (`assistant`)."""

    kind: Literal["message"] = "message"
    role: Literal["user", "assistant"]
    text: str
    files: tuple[File, ...] = ()
    steering: Literal["delivered", "undelivered"] | None = Field(
        default=None, description="Set on a message that was sent to steer the running agent."
    )
    notice: Literal[True] | None = Field(
        default=None, description="Set on a note of what the agent's model was no longer shown."
    )
    prompt: str | None = Field(default=None, description="On the task: the system prompt.")
    tools: tuple[str, ...] = Field(default=(), description="On the task: the tools on offer.")


class Thinking(_Frozen):
    """The model's reasoning, where the provider sends it."""

    kind: Literal["thinking"] = "thinking"
    text: str


class Approval(_Frozen):
    """The decision on a tool call that needed a person."""

    status: Literal["approved", "edited", "rejected"]
    by: str | None = Field(default=None, description="None if it was refused with nobody asked.")
    at: AwareDatetime
    reason: str | None = None
    arguments: str | None = Field(default=None, description="If `edited`, what the tool was given.")


class ToolCall(_Frozen):
    """One call of a tool. With neither `result` nor `error`, it did not finish."""

    kind: Literal["tool_call"] = "tool_call"
    name: str
    arguments: str = Field(description="JSON text, unless it was shortened or masked.")
    result: str | None = None
    error: str | None = None
    files: tuple[File, ...] = ()
    card: Card | None = None
    reference: Reference | None = Field(default=None, description="If set, `result` is a preview.")
    delegation_id: str | None = Field(
        default=None, description="The delegation that the call started."
    )
    approval: Approval | None = None
    parallel: Literal[True] | None = Field(
        default=None, description="Set if the model made it in one turn with the call before."
    )


class Gap(_Frozen):
    """Stands where entries were cut to fit a size cap."""

    kind: Literal["gap"] = "gap"
    entries: NonNegativeInt


Entry = Annotated[Message | Thinking | ToolCall | Gap, Field(discriminator="kind")]


class Outcome(_Frozen):
    """How a delegation ended. Unless it `completed`, `answer` is its partial work."""

    status: Unsettled | Settled
    answer: str | None = None
    error: str | None = None
    reference: Reference | None = Field(default=None, description="If set, `answer` is a preview.")
    files: tuple[File, ...] = Field(
        default=(), exclude_if=lambda files: not files, description="With those made below it."
    )
    data: JsonValue = Field(default=None, description="The answer, if the agent has an `output`.")

    @property
    def settled(self) -> bool:
        """Whether the delegation has ended."""
        return self.status not in ("queued", "running", "waiting")


class Usage(_Frozen):
    """What the agent itself used, without its subagents. An unknown `cost` (USD) is None."""

    requests: NonNegativeInt = 0
    tool_calls: NonNegativeInt = 0
    input_tokens: NonNegativeInt = 0
    cached_tokens: NonNegativeInt = 0
    output_tokens: NonNegativeInt = 0
    cost: float | None = None

    @property
    def total_tokens(self) -> int:
        """Input, cached and output tokens together."""
        return self.input_tokens + self.cached_tokens + self.output_tokens


class Retention(_Frozen):
    """How much of the transcript this record holds, and why not all of it."""

    transcript: Literal["included", "shortened", "omitted", "not_requested"] = "included"
    reason: Reason | None = None


class Step(_Frozen):
    """One part of a team's run. Its own record, if it started, has the rest."""

    agent: str
    status: Unsettled | Settled | Literal["pending", "skipped"]
    delegation_id: str | None = None
    after: tuple[NonNegativeInt, ...] = Field(default=(), description="Indexes of earlier steps.")
    round: int | None = None


class DelegationRecord(_Frozen):
    """What one agent did with one task."""

    delegation_id: str
    parent_id: str | None = None
    anchor: str | None = Field(default=None, description="Ties it to the reply that started it.")
    agent: str
    task: str
    model: str | None = None
    started_at: AwareDatetime
    ended_at: AwareDatetime | None = None
    outcome: Outcome
    usage: Usage = Usage()
    retention: Retention = Retention()
    steps: tuple[Step, ...] | None = Field(default=None, description="Only a team has them.")
    background: Literal[True] | None = Field(
        default=None, description="Set if the lead did not wait for it."
    )
    continues: str | None = Field(default=None, description="The delegation that it follows up.")
    direct: Literal[True] | None = Field(
        default=None, description="Set if the user sent it the task, with no model in between."
    )
    worked_seconds: float | None = Field(
        default=None, ge=0, description="Set if it waited, for its turn or a person: the rest."
    )
    transcript: tuple[Entry, ...] = ()  # Last, so that a reader can stop before it.


def without_transcript(record: DelegationRecord, reason: Reason) -> DelegationRecord:
    retention = Retention(transcript="omitted", reason=reason)
    return record.model_copy(update={"transcript": (), "retention": retention})


def with_files(record: DelegationRecord, files: Iterable[File]) -> DelegationRecord:
    outcome = record.outcome.model_copy(update={"files": tuple(files)})
    return record.model_copy(update={"outcome": outcome})


def without_file_data(record: DelegationRecord) -> DelegationRecord:
    files = record.outcome.files
    if not any(file.data for file in files):
        return record
    return with_files(record, (file.model_copy(update={"data": None}) for file in files))
