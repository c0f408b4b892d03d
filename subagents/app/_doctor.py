"""The command that tries the app's set-up, before a user does."""

import os
import secrets
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal

import click
from chatlas import UserTurn
from shinychat.types import ConversationPartition

from .._errors import describe
from ..agents import (
    HOW_TO_PRICE,
    LeadAgent,
    dispatcher_of,
    no_price_warning,
    setups_of,
    unpriced_under_a_limit,
)
from ..definitions import AsMeant
from ..history import first_record, on_connect
from ..models import MODEL_VARIABLE, Model
from ..records import ToolCall, counted, cut
from ..runtime import Limits, wait_for
from ..specialists import calculator
from ..storage import KEY_VARIABLE, Sqlite, SqlStore, StoreError, all_sign_ins, read_sign_in
from ._agents import BUILT_IN, Agents, gather_agents
from ._app import offers_of
from ._client import open_client
from ._env import load_env, misspellings
from ._offer import Offers, Requester
from ._own_app import app_file, load_app
from ._settings import Settings, StartupError, apply_flags, read_settings
from ._stores import risk_of
from ._terminal import echo, opened, store_option

Finding = tuple[Literal["ok", "warning", "failed"], str]

TRIAL = "Calculate 4817 * 2963."
TRIAL_LIMITS = Limits(max_requests=8, max_tokens=50_000, timeout=120)


@click.command()
@click.option("--app", "file", type=app_file, help="By default, the app.py in this folder, if any.")
@store_option
@click.option("--model", metavar="PROVIDER/MODEL", help=f"By default, {MODEL_VARIABLE}.")
@click.option("--agents-dir", metavar="FOLDER", help="By default, SUBAGENTS_AGENTS_DIR.")
def doctor(file: Path | None, **flags: Any) -> None:
    """Check the settings, your app, the store, identities, agents, model and prices.

    It runs one small delegation on the model, which a hosted provider will charge for.
    """
    file = file or _app_here()
    load_env(file.parent if file else Path.cwd())
    apply_flags(flags)
    settings, app = read_settings(), _OwnApp(file)
    checks = {
        "settings": _spelling,
        "app": app.check,
        "store": _store,
        "work": _work,
        "identity": _identity,
        "agents": partial(_agents, app=app),
        "model": _model,
        "prices": partial(_prices, app=app),
    }
    failed = False
    for topic, check in checks.items():
        for level, text in _findings(check, settings):  # type: ignore[arg-type]
            echo(f"{level:<8} {topic:<9} {text}")
            failed = failed or level == "failed"
    sys.exit(int(failed))


def _app_here() -> Path | None:
    """Loading a file runs it, so one that has nothing to do with us is left alone."""
    file = Path.cwd() / "app.py"
    return file if file.is_file() and b"subagents" in file.read_bytes() else None


class _OwnApp:
    def __init__(self, file: Path | None) -> None:
        self._file = file
        self._offers: Offers | None = None

    def check(self, settings: Settings) -> Iterator[Finding]:
        if self._file is None:
            if Path("app.py").is_file():
                yield "warning", "app.py was not run, as it does not name the library. Give --app."
            return
        app = load_app(self._file)
        self._offers = offers_of(app)
        if self._offers is None:
            yield "ok", f"{self._file} loads. It makes its own leads, which are not checked."
            return
        lead = self._offers.to(Requester(None, frozenset())).new_lead()
        dispatcher_of(lead).check_rules()
        setups = list(setups_of(self._offers.usual.agents.all))
        tools = sorted({tool.name for setup in setups for tool in setup.tools})
        yield "ok", f"{self._file} loads, with the tools: {cut(', '.join(tools), 1_000) or 'none'}."

    def agents(self, settings: Settings) -> tuple[Path | None, Agents]:
        """And their folder."""
        if self._offers:
            return self._offers.settings.agents_dir, self._offers.usual.agents
        return settings.agents_dir, gather_agents(settings, BUILT_IN)


def _spelling(settings: Settings) -> Iterator[Finding]:
    yield from (("warning", text) for text in misspellings())


def _findings(
    check: Callable[[Settings], Iterator[Finding]], settings: Settings
) -> Iterator[Finding]:
    try:
        yield from check(settings)
    except (StartupError, StoreError) as error:
        yield "failed", str(error).removeprefix("subagents: ")
    except Exception as error:
        yield "failed", " ".join(describe(error).split())


def _store(settings: Settings) -> Iterator[Finding]:
    with opened(settings, create=True) as database:
        wait_for(_save_and_delete(SqlStore(database)))
        yield "ok", f"A conversation was saved, read back and deleted at {database.name}."
        risk = risk_of(database)
        if risk:
            yield "warning", risk
        sign_ins = all_sign_ins(database)
        for owner, service in sign_ins:
            read_sign_in(database, owner, service)
        if sign_ins and not isinstance(database, Sqlite) and not os.environ.get(KEY_VARIABLE):
            yield "warning", f"Sign-ins are locked by a new database password. See {KEY_VARIABLE}."


async def _save_and_delete(store: SqlStore) -> None:
    partition = ConversationPartition("doctor", "doctor")
    record = first_record(f"c_{secrets.token_hex(12)}", UserTurn("A trial: é, 😀"))
    await store.put(partition, record)
    try:
        if await store.get(partition, record.id) != record:
            raise StoreError("A conversation came back changed.")
    finally:
        await store.delete(partition, record.id)


def _work(settings: Settings) -> Iterator[Finding]:
    """A process cannot read these settings of its host."""
    work = "Replies and background jobs" if settings.keep_running else "Background jobs"
    yield "ok", f"{work} go on with no tab, for as long as a process is up."
    yield "ok", "Posit Connect ends idle processes: set Min processes to 1, and raise Idle timeout."
    if not on_connect():
        yield "ok", "Shiny Server ends them too: raise app_idle_timeout."


def _identity(settings: Settings) -> Iterator[Finding]:
    others = f"share the history of {settings.owner!r}" if settings.owner else "each have their own"
    if settings.trust_proxy:
        yield "ok", f"A signed-in user owns their history. Other browsers {others}."
    else:
        yield "ok", f"Credential headers are ignored. Browsers {others}."
    warnings = {
        "Anyone who reaches the app directly can claim any name. Let only the proxy reach it, "
        "and have it replace both credential headers.": settings.trust_proxy and not on_connect(),
        "This is Connect, yet SUBAGENTS_TRUST_PROXY is off, so signing in counts for nothing.": (
            on_connect() and not settings.trust_proxy
        ),
        "With SUBAGENTS_OWNER, all who are not signed in read each other's conversations.": (
            settings.owner and (settings.trust_proxy or on_connect())
        ),
        "SUBAGENTS_INSPECT_GROUPS has no effect without a trusted proxy.": (
            settings.inspect_groups and not settings.trust_proxy
        ),
        "SUBAGENTS_AUDIT_GROUPS has no effect without a trusted proxy.": (
            settings.audit_groups and not settings.trust_proxy
        ),
        "Nobody signs in, so a visitor can reset the daily limits with a new browser profile. "
        "SUBAGENTS_DAILY_SHARED gives them one limit together.": (
            settings.has_daily_limits
            and not (settings.trust_proxy or settings.owner or settings.daily_shared)
        ),
    }
    yield from (("warning", text) for text, applies in warnings.items() if applies)


def _agents(settings: Settings, app: _OwnApp) -> Iterator[Finding]:
    folder, found = app.agents(settings)
    names = cut(", ".join(agent.name for agent in found.all), 1_000)
    if not settings.enabled:
        yield "warning", "Subagents are switched off."
    elif folder is None:
        yield "ok", f"{names}. To check a folder of your own, give --agents-dir."
    else:
        yield "ok", f"{counted(len(found.all), 'agent')}, with those in {folder}: {names}."
        for problem in found.problems:
            is_fault = problem.skipped and not isinstance(problem, AsMeant)
            yield "failed" if is_fault else "warning", str(problem)
        keys = found.passed_over.keys
        if keys:
            yield "ok", f"These keys have no effect here: {', '.join(keys)}."
        files = found.passed_over.files
        if files:
            yield "ok", f"These files define no agent: {cut(', '.join(files), 1_000)}"


def _model(settings: Settings) -> Iterator[Finding]:
    name = settings.model or "The keyword router"
    client = open_client(settings.model)
    client.system_prompt = "Delegate every sum, and never work one out yourself."
    prices: Any = settings.prices
    lead = LeadAgent(client, subagents=[calculator], limits=TRIAL_LIMITS, prices=prices)
    try:
        lead.chat(TRIAL, echo="none")
    finally:
        wait_for(client.close_async())
    records = lead.get_delegations()
    calls = [step for r in records for step in r.transcript if isinstance(step, ToolCall)]
    if not records:
        yield "failed", f"{name} did not delegate when asked to. Choose one that can call tools."
    elif error := next((record.outcome.error for record in records if record.outcome.error), None):
        yield "failed", f"{name} delegated, and the subagent failed: {' '.join(error.split())}"
    elif not any(call.result for call in calls):
        yield "failed", f"{name} delegated, but as the subagent it made no good call to its tool."
    else:
        yield "ok", f"{name} delegated, and the subagent called its tool."
        if not settings.model:
            yield "warning", f"No language model is in use. Name one in {MODEL_VARIABLE}."


def _prices(settings: Settings, app: _OwnApp) -> Iterator[Finding]:
    with suppress(StartupError):  # The other checks say why.
        client, agents = open_client(settings.model), app.agents(settings)[1].all
        unpriced = partial(unpriced_under_a_limit, Model.of(client), agents, settings.prices)
        wait_for(client.close_async())
        escaping = unpriced(is_limited=bool(settings.daily_cost))
        if escaping:
            yield "warning", no_price_warning(escaping)
        elif names := ", ".join(unpriced(is_limited=True)):
            yield "ok", f"No price is known for {names}, so no max_cost can hold. {HOW_TO_PRICE}"
        elif settings.model:
            yield "ok", "Each model has a price, so cost limits hold."
