"""Asking a subagent more, or to try again, from the panel."""

from collections.abc import Callable, Mapping

from shiny import Inputs, Session, reactive, ui

from .._errors import Refusal
from .._exceptions import log_unexpected
from .._threads import keep_task
from ..agents import Setup
from ..conversations import Reader
from ..history import Tab
from ..records import DelegationRecord
from ..runtime import has_whole_transcript
from ._messages import field

MAX_QUESTION_CHARS = 10_000
MAX_UNDER_WAY = 10  # in one conversation


def offered_for(record: DelegationRecord, agents: Mapping[str, Setup]) -> dict[str, bool] | None:
    """`record` is as its reader sees it: nobody may question a transcript that they cannot read."""
    setup = agents.get(record.agent)
    if (
        setup is None
        or not record.outcome.settled
        or (setup.can_resume and not has_whole_transcript(record))
    ):
        return None
    return {"retry": record.outcome.status != "completed"}


def serve_asking(input: Inputs, session: Session, tab: Tab, show: Callable[[str], None]) -> None:
    async def ask(delegation_id: str, question: str | None) -> None:
        try:
            with reactive.isolate():
                show(await _start(tab, delegation_id, question))
        except Exception as error:
            is_expected = isinstance(error, ValueError | Refusal)
            if not is_expected:
                log_unexpected("Starting a follow-up failed.", error)
            message = str(error) if is_expected else "The subagent could not be asked."
            ui.notification_show(message, type="warning", session=session)

    @reactive.effect
    @reactive.event(input.panel_ask)
    def _() -> None:
        message = input.panel_ask()
        keep_task(ask(field(message, "id", str) or "", field(message, "text", str)))


async def _start(tab: Tab, delegation_id: str, question: str | None) -> str:
    """With no `question`, it is a retry. Returns the new delegation's id."""
    if len(question or "") > MAX_QUESTION_CHARS:
        raise ValueError(f"A question may have at most {MAX_QUESTION_CHARS:,} characters.")
    reader = tab.reader()
    records = await _records_round(delegation_id, reader)
    if tab.dispatcher.allowance:
        await tab.dispatcher.allowance.take_reply()
    if delegation_id not in records or not tab.still_allows(reader):
        raise ValueError("That subagent cannot be asked here.")
    under_way = [each for each in tab.work.of(reader.conversation_id) if not each.ended]
    if sum(bool(each.earlier) for each in under_way) >= MAX_UNDER_WAY:
        raise ValueError(f"{MAX_UNDER_WAY} follow-ups are under way. Wait for one to end.")
    tab.lead.conversation_id = reader.conversation_id
    return tab.dispatcher.start_follow_up(delegation_id, question, records.get).id


async def _records_round(delegation_id: str, reader: Reader) -> dict[str, DelegationRecord]:
    """That one, and all that it continues or is below."""
    records, wanted = {}, [delegation_id]
    while wanted:
        record = await reader.read_one(wanted.pop())
        if record and record.delegation_id not in records:
            records[record.delegation_id] = record
            wanted += filter(None, [record.continues, record.parent_id])
    return records
