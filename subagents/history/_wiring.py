"""Puts a tab's parts in the places where shinychat calls them."""

import asyncio
from functools import partial

from shiny import Session, reactive

from ..audit import indexer_of
from ..runtime import on_loop
from ._address import sharing_the_address
from ._guarded_chat import GuardedChat
from ._hosting import host_jobs
from ._navigation import Navigation
from ._notices import Notices
from ._other_tabs import OtherTabs
from ._risks import warn_of_risks
from ._shinychat import Controller, stop_clicks
from ._sidebar import Sidebar
from ._start import Start
from ._tab import Tab
from ._tab_store import TabStore
from ._visit import Visit


def wire(
    session: Session,
    chat_id: str,
    chat: GuardedChat,
    tab: Tab,
    store: TabStore,
    start: Start,
    max_store_mb: float | None,
) -> None:
    if tab.updater is None:
        return  # Shiny Express runs the server code once with no browser.
    controller, notices = Controller(chat), Notices(session)
    visit = Visit(session, tab, chat, store, controller, notices)
    sidebar = Sidebar(session, tab, store, controller, notices, max_store_mb)
    navigation = Navigation(session, tab, visit, store, controller, sidebar, notices)
    other_tabs = OtherTabs(tab, partial(notices.tell, "elsewhere"))

    async def on_response() -> None:
        sidebar.make_room_soon()
        await visit.on_response()
        await sidebar.list_soon()
        tab.changed()

    def on_start() -> None:
        tab.place = store.place
        if tab.has_tables:
            indexer_of(store.place.store).start()
        warn_of_risks(store.place.store, None)
        sidebar.start()
        tab.changed()
        host_jobs(session, tab, store.place, visit.entered)

    controller.serialize_each_turn_once()
    controller.replace("on_response", on_response)
    controller.replace("send_history_update", sidebar.list_soon)
    navigate = sharing_the_address(session, controller.usual("send_navigate"))
    controller.replace("send_navigate", navigate)
    controller.replace("switch_to", navigation.switch_to)
    controller.replace("new_chat", navigation.new_chat)
    controller.replace("rename", navigation.rename)
    controller.replace("delete", navigation.delete)
    controller.replace("handle_edit", navigation.handle_edit)
    controller.replace("handle_navigate", navigation.handle_navigate)
    controller.replace("save", navigation.save)
    start.on_start = on_start
    start.is_wanted = lambda: not tab.lead.get_turns()  # The user may not have waited.
    store.on_put = visit.checkpoints.on_put
    tab.enter = visit.enter
    loop = asyncio.get_running_loop()
    tab.dispatcher.on_state_write = lambda: on_loop(loop, visit.checkpoints.save_soon)
    tab.dispatcher.listeners.append(visit.on_event)
    tab.updater.steps += [
        visit.catch_up,
        visit.checkpoints.save_if_due,
        other_tabs.follow_open_conversation,
    ]
    session.on_ended(other_tabs.stop)
    session.on_ended(visit.close)

    @reactive.effect
    @reactive.event(stop_clicks(session, chat_id))
    def stop() -> None:
        # shinychat's own Stop reaches only a reply that this tab began.
        tab.work.stop_reply("cancelled")
