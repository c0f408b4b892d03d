"""Lets a tab's lead start background jobs, and run those of its owner."""

import contextvars

from shiny import Session, reactive
from shiny.session import session_context

from ..agents import Order
from ..conversations import Host, Place, Saving, job_runner_of
from ._tab import Tab
from ._tab_keeping import Entered


def host_jobs(session: Session, tab: Tab, place: Place, entered: Entered) -> None:
    jobs = job_runner_of(place.store)
    if jobs is None:
        return
    with session_context(session), reactive.isolate():
        context = contextvars.copy_context()

    def saving(conversation_id: str) -> Saving:
        return context.copy().run(tab.saving, conversation_id)

    host = Host(tab.dispatcher, saving, context, tab.dispatcher.viewer is not None, tab.groups)

    async def start_job(order: Order, conversation_id: str) -> bool:
        conversation = entered.find(conversation_id)
        return conversation is not None and await jobs.start(conversation, order, host)

    tab.dispatcher.start_job = start_job
    session.on_ended(jobs.offer(place.partition, host))
