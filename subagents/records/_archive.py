"""One conversation's saved records: what they hold, and how a save adds to them."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

from .._exceptions import SubagentsError
from ._disclosure import Scope
from ._encoded import Encoded
from ._fit import fit
from ._format import Document, Line, NewerFormat, Section, decode, encode, line_overhead
from ._models import DelegationRecord
from ._text import utf8_size

VALUES_KEY = "subagents"  # in shinychat's `values`
CONVERSATION_KEY = "chat_conversation_id"


class NoRoom(SubagentsError):
    """Nothing can be added without destroying what is there."""


class Archive:
    """The saved value of a conversation. It stays as it came until something is added."""

    def __init__(self, value: object = None, *, after: "Archive | None" = None) -> None:
        """`after` is the archive that this one replaces, on the same visit."""
        self.value = value
        self._document = Document()
        self._newer: NewerFormat | None = None
        # Left out on this visit, with the status each had then. The text has room only
        # for their number, and none may be counted twice.
        self.left_out_now: dict[str, str] = after.left_out_now if after else {}
        if value is not None:
            try:
                self._document = decode(value if isinstance(value, str) else _as_text(value))
            except NewerFormat as newer:
                self._newer = newer

    def items(self, scope: Scope) -> list[Encoded]:
        section = self._section(scope)
        return [line.item for line in self._document.lines if line.section == section]

    def left_out(self, scope: Scope) -> int:
        return sum(s.left_out for s in self._document.sections if s.scope == scope)

    def scopes(self) -> list[Scope]:
        return [section.scope for section in self._document.sections]

    def scopes_of(self, conversation_id: str) -> list[Scope]:
        return [scope for scope in self.scopes() if scope.get(CONVERSATION_KEY) == conversation_id]

    def unsettled(self) -> set[str]:
        return {item.id for _, item in self._document.lines if not item.outline.outcome.settled}

    def finished(self) -> set[str]:
        """The delegations that no later save has anything to add to."""
        saved = {item.id for _, item in self._document.lines if item.outline.outcome.settled}
        return saved | {key for key, status in self.left_out_now.items() if status == "settled"}

    def problems(self, *scopes: Scope) -> list[str]:
        """What is carried but cannot be shown under `scopes`."""
        problems = []
        if self._newer:
            problems.append(
                f"The records were saved by a newer release (format {self._newer}). "
                "They are kept as they are; upgrade to read them or add to them."
            )
        count = len(self._document.unreadable)
        if count:
            problems.append(f"{count} damaged part(s) could not be read, and are kept unchanged.")
        if sum(len(self.items(scope)) for scope in scopes) < len(self._document.lines):
            problems.append("Records of another scope or conversation are kept, but not shown.")
        return problems

    def add(
        self,
        scope: Scope,
        records: list[DelegationRecord],
        *,
        withheld: Iterable[str] = (),
        max_bytes: int,
        max_record_bytes: int | None = None,
    ) -> None:
        """Add records, or replace their stubs, and trim this scope's records to the cap.

        `withheld` names records that the redactor failed on. If anything is added, they are
        counted as left out, until a later save gets them.
        """
        items = {item.id: item for item in self.items(scope)}
        new = {
            record.delegation_id: _bounded(record, max_record_bytes)
            for record in records
            if self.left_out_now.get(record.delegation_id) != _stage(record)
        }
        if all(key in items and item and item.json == items[key].json for key, item in new.items()):
            return
        if self._newer:
            raise NoRoom("this release cannot add to a newer format")

        # A stub that was left out gets a new chance now that it has settled.
        counted = max(0, self.left_out(scope) - len(new.keys() & self.left_out_now.keys()))
        known = {key: "withheld" for key in withheld if key not in self.left_out_now}
        known |= {key: _stage(item.outline) for key, item in items.items()}
        known |= {r.delegation_id: _stage(r) for r in records if r.delegation_id in new}
        candidates = [item for item in (items | new).values() if item]
        candidates.sort(key=lambda item: item.outline.started_at)
        kept = self._store(scope, candidates, max_bytes, total=counted + len(known))
        for key, stage in known.items():
            if key in kept:
                self.left_out_now.pop(key, None)
            else:
                self.left_out_now[key] = stage

    def take_changes(self, before: "Archive", after: "Archive", max_bytes: int) -> None:
        """Add what someone else added between these two. A settled record is never replaced."""
        for scope in after.scopes():
            known = {item.id: item.crc32 for item in before.items(scope)}
            items = {item.id: item for item in self.items(scope)}
            settled = {key for key, item in items.items() if item.outline.outcome.settled}
            new = {
                item.id: item
                for item in after.items(scope)
                if item.id not in settled and (item.id not in known or known[item.id] != item.crc32)
            }
            if new and not self._newer:
                merged = sorted((items | new).values(), key=lambda item: item.outline.started_at)
                with suppress(NoRoom):
                    self._store(scope, merged, max_bytes, total=self.left_out(scope) + len(merged))

    def move(self, old_id: str, new_id: str) -> None:
        """Stamp one conversation's records with the id of its copy."""

        def moved(section: Section) -> Section:
            if section.scope.get(CONVERSATION_KEY) != old_id:
                return section
            return section.model_copy(update={"scope": section.scope | {CONVERSATION_KEY: new_id}})

        if self.scopes_of(old_id):
            sections = tuple(map(moved, self._document.sections))
            self._write(replace(self._document, sections=sections))

    def _store(self, scope: Scope, items: list[Encoded], max_bytes: int, total: int) -> set[str]:
        """Keep what fits of `items`, count the rest of `total` as left out, and name the kept."""
        index = self._section(scope)
        others = tuple(line for line in self._document.lines if line.section != index)

        def document(kept: list[Encoded]) -> Document:
            sections = list(self._document.sections)
            sections[index : index + 1] = [Section(scope=scope, left_out=total - len(kept))]
            lines = others + tuple(Line(index, item) for item in kept)
            return replace(self._document, sections=tuple(sections), lines=lines)

        room = max_bytes - utf8_size(encode(document([])))
        if room < 0:
            raise NoRoom("what must be kept already fills max_bytes")
        kept = [item for item in fit(items, room, line_overhead(index)) if item]
        self._write(document(kept))
        return {item.id for item in kept}

    def _write(self, document: Document) -> None:
        self.value, self._document = encode(document), document

    def _section(self, scope: Mapping[str, object]) -> int:
        """The index that `scope` has, or would get."""
        sections = self._document.sections
        return next((i for i, s in enumerate(sections) if s.scope == scope), len(sections))


def _as_text(value: object) -> str:
    try:
        return json.dumps(value)
    except (TypeError, ValueError, RecursionError):
        return f"<{type(value).__name__}>"


def _stage(record: DelegationRecord) -> str:
    return "settled" if record.outcome.settled else "running"


def _bounded(record: DelegationRecord, max_bytes: int | None) -> Encoded | None:
    item = Encoded(record)
    return item if max_bytes is None else fit([item], max_bytes)[0]
