"""All that touches DBOS. It is given ids, and nothing that a user wrote."""

from collections.abc import Awaitable, Callable, Container

import sqlalchemy as sa
from dbos import DBOS, DBOSPortableJSONSerializer, SetWorkflowID

# A change to either would strand the jobs that are under way.
_VERSION = "1"
_NAME = "subagents_job"

_UNDER_WAY = ("PENDING", "ENQUEUED")

Run = Callable[[str, int], Awaitable[None]]

_run: Run | None = None


@DBOS.step(name=f"{_NAME}_step")
async def _step(job_id: str, stretch: int) -> None:
    assert _run
    await _run(job_id, stretch)


@DBOS.workflow(name=_NAME, max_recovery_attempts=None)
async def _workflow(job_id: str, stretch: int) -> None:
    await _step(job_id, stretch)


def launch(engine: sa.Engine, schema: str | None, executor: str, run: Run) -> None:
    """Its jobs run on the calling thread's loop."""
    global _run
    _run = run
    DBOS(
        config={
            "name": "shiny-subagents",
            # It reads only the dialect from this, and insists on some name.
            "system_database_url": str(engine.url.set(database=engine.url.database or "given")),
            "system_database_engine": engine,
            "dbos_system_schema": schema,
            "application_version": _VERSION,
            "executor_id": executor,
            "serializer": DBOSPortableJSONSerializer(),
            "use_listen_notify": False,  # PgBouncer has no LISTEN.
            "log_level": "CRITICAL",
        }
    )
    try:
        DBOS.launch()
    except BaseException:
        DBOS.destroy()
        raise


def destroy() -> None:
    DBOS.destroy()


async def start(job_id: str, stretch: int) -> None:
    """A second start of the same stretch does nothing."""
    with SetWorkflowID(f"{job_id}-{stretch}"):
        await DBOS.start_workflow_async(_workflow, job_id, stretch)


async def tidy(read_leases: Callable[[], Awaitable[Container[str]]]) -> set[tuple[str, int]]:
    """Take over from dead executors, forget what has ended, and return what is under way."""
    found = await DBOS.list_workflows_async(name=_NAME, load_input=False, load_output=False)
    ended = [each.workflow_id for each in found if each.status not in _UNDER_WAY]
    if ended:
        await DBOS.delete_workflows_async(ended)
    executors = {each.executor_id for each in found if each.status == "PENDING"}
    alive = await read_leases() if executors else ()
    dead = [executor for executor in executors if executor and executor not in alive]
    if dead:
        await DBOS.recover_workflows_async(dead)
    ids = (each.workflow_id.rpartition("-") for each in found if each.status in _UNDER_WAY)
    return {(job_id, int(stretch)) for job_id, _, stretch in ids}
