"""Puts the app together."""

import functools
import gc
import logging
import os
import sys
import traceback
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from types import FrameType
from typing import Any
from weakref import WeakKeyDictionary

from htmltools import Tag, TagList
from shiny import App, Inputs, Outputs, Session, reactive, render, ui

from ..agents import LeadAgent, Memory, dispatcher_of, warn_of
from ..audit import Audit, owner_scope
from ..conversations import DEFAULT_MAX_BYTES, DailyAllowance, Host, Place, Saving, has_background
from ..definitions import Tools
from ..history import (
    Gate,
    UnsupportedShinychat,
    check_interception,
    reactive_tools,
    subagent_chat,
    tab_of,
    warn_once,
)
from ..runtime import Agent
from ..specialists import MAX_PLACE_CHARS, PLACE, TIME_ZONE, weather
from ..ui import serve_panel, subagent_audit_server
from ._agents import BUILT_IN
from ._agents_page import agents_page
from ._env import load_env, misspellings
from ._gmail_client import read_client
from ._gmail_page import GmailConnection, callback_middleware
from ._health import Health
from ._idle import Idle
from ._offer import EXAMPLES, LEAD_OPTIONS, PROMPT, ForViewer, Offer, Offers
from ._page import AUDIT_ID, CHAT_ID, PANEL_ID, footer, greeting, own_settings, page
from ._security import SecurityMiddleware
from ._settings import StartupError, read_settings
from ._stores import StoreOpener
from ._viewer import SAVING, VIEWING, Viewer, requester_behind, requester_of, viewer_of
from ._work import WorkWithoutTabs

_offers: WeakKeyDictionary[App, Offers] = WeakKeyDictionary()

log = logging.getLogger("subagents")


def create_app(
    *,
    subagents: Sequence[Agent] = BUILT_IN,
    tools: Tools = (),
    title: str = "Shiny subagents",
    prompt: str = PROMPT,
    examples: Sequence[str] = EXAMPLES,
    agents_dir: str | os.PathLike[str] | None = None,
    for_viewer: ForViewer | None = None,
    **lead_options: Any,
) -> App:
    """The chat app, with its settings from the environment, and from `.env` beside your file.

    If it cannot start, the process exits with one line that says why.

    Args:
        subagents: The agents that the lead may delegate to, besides those in files.
        tools: Your tools that agent files may name.
        title: The page's title.
        prompt: The lead's system prompt.
        examples: The requests that the greeting offers.
        agents_dir: The folder of agent files, unless SUBAGENTS_AGENTS_DIR names one.
        for_viewer: Is given a visitor's `name` and `groups`, and returns None or a dict of what is
            different for them: `subagents` (all of them, each an agent or the name of one of the
            app's), `tools`, `model`, `prompt`, `examples`, `daily_limits`, or a lead option.
        lead_options: `limits`, `needs_approval`, `approver`, `skills`, `subtasks`,
            `subtask_defaults`, `remembers` and `prices`, as for `LeadAgent`.

    Example:
        >>> app = create_app(subagents=[Subagent("poet", "Writes verse.")], title="Verse")
    """
    unknown = lead_options.keys() - LEAD_OPTIONS
    if unknown:
        raise TypeError(f"create_app() does not take {unknown.pop()}.")
    try:
        check_interception()
    except UnsupportedShinychat as error:
        raise StartupError(str(error)) from None
    _load_env_of(sys._getframe(1))  # noqa: SLF001
    config = read_settings()
    if agents_dir is not None and config.agents_dir is None:
        config = config.model_copy(update={"agents_dir": Path(agents_dir)})
    arguments = {"subagents": subagents, "tools": tools, "prompt": prompt, "examples": examples}
    offers = Offers(config, arguments | lead_options, for_viewer)
    _check(offers.usual)
    gmail_client = read_client(config.gmail_client, "web") if config.gmail_client else None
    stores, idle = StoreOpener(config), Idle()

    def lead_for(offer: Offer, owner: Callable[[], str]) -> LeadAgent:
        return offer.new_lead(
            delegation_disclosure=VIEWING,
            delegation_scope=lambda: owner_scope(owner()),
            memory=Memory(stores.store, owner, max_notes=config.max_notes),
        )

    def host_for(place: Place, groups: frozenset[str]) -> Host:
        """For a background job, which acts for its owner whether or not they have a tab."""
        owner = place.partition.scope
        offer = offers.to(requester_behind(owner, groups, config))
        lead = lead_for(offer, lambda: owner)
        if offer.daily_limits:
            allowance = DailyAllowance(stores.store, lambda: owner, offer.daily_limits)
            dispatcher_of(lead).allowance = allowance
        dispatcher_of(lead).around_tool = reactive_tools(None)
        gate = Gate(lead, lambda: Viewer(owner, config.disclosure), SAVING)
        return Host(dispatcher_of(lead), lambda id: Saving(gate.to_save(id), DEFAULT_MAX_BYTES))

    def server(input: Inputs, output: Outputs, session: Session) -> None:
        idle.count(session)

        # Known only once the browser has sent its token, and fixed from then on.
        @functools.cache
        def viewer() -> Viewer:
            return viewer_of(session, CHAT_ID, config)

        requester = requester_of(session, config)
        offer = offers.to(requester)
        lead = lead_for(offer, lambda: viewer().owner)
        saved = subagent_chat(
            CHAT_ID,
            lead=lead,
            requester=viewer,
            store=stores.store,
            owner=lambda: viewer().owner,
            greeting=greeting(offer.examples, delegates=config.enabled),
            model_titles=config.model_titles and bool(offer.model),
            save_disclosure=SAVING,
            max_store_mb=config.max_store_mb,
            keep_running=config.keep_running,
            daily_limits=offer.daily_limits,
        )
        tab_of(saved).groups = requester.groups
        requests = serve_panel(PANEL_ID, saved, steering=True, sharing=True, feedback=True)
        if gmail_client and lead.memory:
            GmailConnection(gmail_client, lead.memory, lambda: viewer().owner).serve(requests)

        def audit() -> Audit | None:
            if not viewer().is_auditor:
                return None
            return Audit(stores.store, disclosure=VIEWING, requester=viewer(), name=viewer().owner)

        if config.audit_groups:
            subagent_audit_server(AUDIT_ID, audit)

        @render.ui
        def agents_list() -> TagList:
            return agents_page(offer.agents, is_enabled=config.enabled, has_model=bool(offer.model))

        if for_viewer:

            @render.ui
            def model_line() -> Tag:
                return footer(offer.model)

        @reactive.effect
        def follow_time_zone() -> None:
            lead.data[TIME_ZONE] = str(input.time_zone())[:MAX_PLACE_CHARS]

        @reactive.effect
        def follow_place() -> None:
            lead.data[PLACE] = str(input.place())[:MAX_PLACE_CHARS]

        @reactive.effect
        def restore_draft() -> None:
            """The one that was in the message box when the last connection was lost."""
            assert saved.chat
            saved.chat.update_user_input(value=str(input.draft()))

    last_line = ui.output_ui("model_line") if for_viewer else footer(offers.usual.model)
    has_weather = for_viewer is not None or weather in offers.usual.agents.all
    settings = own_settings(has_weather=has_weather, has_gmail=gmail_client is not None)
    app = App(page(title, last_line, settings, has_audit=bool(config.audit_groups)), server)
    _offers[app] = offers
    # Any viewer may have been given an agent that works in the background.
    runs_jobs = for_viewer is not None or has_background(offers.usual.agents.all)
    work = WorkWithoutTabs(stores, host_for, runs_jobs=runs_jobs)
    app.starlette_app.add_middleware(work.middleware)
    app.starlette_app.add_middleware(stores.middleware)
    app.starlette_app.add_middleware(Health(stores).middleware)
    if gmail_client:
        app.starlette_app.add_middleware(callback_middleware)
    app.starlette_app.add_middleware(SecurityMiddleware, settings=config)
    app.on_shutdown(stores.close)
    gc.freeze()  # Or each full collection walks all that was imported, while every visitor waits.
    return app


def offers_of(app: object) -> Offers | None:
    """None unless `create_app` made it."""
    return _offers.get(app) if isinstance(app, App) else None


def _load_env_of(caller: FrameType) -> None:
    """Of the file that is being run, which may call us through a function in another."""
    if caller.f_globals.get("__package__") != __package__:  # A command has read its own.
        frames = (frame for frame, _ in traceback.walk_stack(caller))
        running = next((each for each in frames if each.f_code.co_name == "<module>"), caller)
        file = running.f_globals.get("__file__")
        load_env(Path(file).parent if file else Path.cwd())
    for warning in misspellings():
        warn_once(warning)


def _check(offer: Offer) -> None:
    """A mistake shows now, not in each visitor's session."""
    skipped = sum(problem.skipped for problem in offer.agents.problems)
    if skipped:
        log.warning("%d agent file(s) were not loaded. The Agents page says why.", skipped)
    trial = dispatcher_of(offer.new_lead())
    trial.check_rules()
    if offer.is_one_of_several:
        try:
            dispatcher_of(replace(offer, is_one_of_several=False).new_lead()).check_rules()
        except ValueError as doubt:
            log.warning("%s That is right only if some viewer's own agents have it.", doubt)
    warn_of(tuple(trial.unpriced(is_limited=bool(offer.daily_limits and offer.daily_limits.cost))))
