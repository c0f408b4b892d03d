"""The picked delegation: its facts, a window on its transcript, and the text being written."""

from contextlib import suppress
from typing import Any, NamedTuple

from shiny import Session

from ..agents import Steerable, setups_of
from ..conversations import Reader, Unread
from ..files import listing_of
from ..history import SafeChat, Tab
from ..records import Entry
from ..reports import facts
from . import _steps
from ._asking import offered_for
from ._feed import Feed
from ._messages import post

PAGE_STEPS = 40
FIRST_STEP = 1  # The task is among the facts.


class _Page(NamedTuple):
    state: dict[str, Any]
    start: int
    entries: tuple[Entry, ...]
    redraw: bool
    messages: list[Any]


class PickedFeed(Feed):
    def __init__(self, session: Session, tab: Tab, *, steering: bool) -> None:
        self.id: str | None = None
        self._steering = steering
        self._agents = {setup.name: setup for setup in setups_of(tab.dispatcher.setup.agents)}
        self._chat = SafeChat("transcript", history=False)
        self._start: int | None = None  # None until the record has been seen
        self._size: int | None = PAGE_STEPS  # None while it follows a running one to its end
        self._found = 0
        self._reveal = False
        self._on_any_branch = False  # A link may lead off the open one.
        self._source: Unread | None = None
        self._drawn: tuple[object, tuple[Entry, ...]] = (None, ())
        self._state: dict[str, Any] = {}
        self._asked = 0  # counts the user's moves, so that a read they overtake is dropped
        super().__init__(session, tab)
        tab.dispatcher.text_listeners.append(self._on_text)

    def pick(self, delegation_id: str, step: int, *, on_any_branch: bool = False) -> None:
        """`step` is one that a search found. The window starts there, with its card open."""
        self._on_any_branch = on_any_branch
        if delegation_id != self.id or step:
            self.id, self._size, self._found = delegation_id, PAGE_STEPS, step
            self._reveal = step >= FIRST_STEP
            self._start = step if self._reveal else None
        self._moved()

    def show_more(self, *, earlier: bool) -> None:
        if self._start is not None:
            step = min(PAGE_STEPS, self._start - FIRST_STEP) if earlier else PAGE_STEPS
            self._start -= step * earlier
            self._size = self._size and self._size + step
            self._moved()

    def steerable(self, reader: Reader, delegation_id: str | None) -> Steerable | None:
        if self._steering and delegation_id and reader.is_running(delegation_id):
            with suppress(ValueError):  # Another tab's reply has it.
                return self.tab.work.find(delegation_id)
        return None

    def forget(self) -> None:
        self._source = None

    async def update(self, reader: Reader) -> None:
        picked, asked = self.id, self._asked
        source = reader.pick(picked) if picked and picked in reader.ids else None
        is_elsewhere = source is not None and not source.is_on(self.tab.dispatcher.branch())
        if is_elsewhere and not self._on_any_branch:
            source = None
        is_drawn = source == self._source and is_elsewhere == self._state.get("elsewhere")
        if source and is_drawn and not reader.is_running(picked):
            return
        page = _Page({"id": None}, FIRST_STEP, (), bool(self._drawn[1]), [])
        if source:
            read = await self.off_loop(reader, lambda: self._page(source))
            page = read or page
            if asked != self._asked:
                return
        if page.state["id"]:
            self._start = page.start
            if not page.state["later"] and reader.is_running(picked):
                self._size = None
        self._source, self._drawn = source, ((picked, page.start, self._found), page.entries)

        if page.redraw:
            await self._chat.clear_messages()
        running = self.steerable(reader, page.state["id"])
        actions = {"queued": len(running.steering)} if running else None
        asking = page.state.get("asking") if self._steering and not is_elsewhere else None
        elsewhere = is_elsewhere and source is not None
        await self._send(
            {**page.state, "actions": actions, "asking": asking, "elsewhere": elsewhere}
        )
        for message in page.messages:
            await self._chat.append_message(message)
        if self._reveal and asked == self._asked:
            self._reveal = False
            await post(self.session, "subagents-found")

    def _page(self, source: Unread) -> _Page | None:
        records = source.read().records
        if not records:
            return None
        (record,) = records
        finished = _steps.finished_entries(record)
        start = self._start
        if start is None or start >= max(len(finished), FIRST_STEP + 1):
            latest = 0 if record.outcome.settled else len(finished) - PAGE_STEPS
            start = max(FIRST_STEP, latest)
        entries = finished[start : self._size and start + self._size]
        later = max(0, len(finished) - start - len(entries))
        state = {
            "id": record.delegation_id,
            "facts": facts(record),
            "files": [listing_of(file) for file in record.outcome.files],
            "earlier": start - FIRST_STEP,
            "later": later,
            "asking": offered_for(record, self._agents),
            "now": "" if later else _steps.now(record, len(finished)),
        }
        # A running subagent's steps are appended, so that open cards stay open.
        window, drawn = self._drawn
        same = (
            window == (record.delegation_id, start, self._found) and entries[: len(drawn)] == drawn
        )
        kept = len(drawn) if same else 0
        messages = _steps.messages(entries[kept:], start + kept, opened=self._found)
        return _Page(state, start, entries, not same, messages)

    async def _send(self, state: dict[str, Any]) -> None:
        """Only the fields that changed, since a chunk of text changes only one."""
        blank = dict.fromkeys(self._state)
        changed = {k: v for k, v in (blank | state).items() if self._state.get(k) != v}
        self._state = state
        if changed:
            await post(self.session, "subagents-picked", **changed)

    def _on_text(self, delegation_id: str) -> None:
        if delegation_id == self.id:
            self.wake()

    def _moved(self) -> None:
        self._asked += 1
        self.forget()
        self.wake()
