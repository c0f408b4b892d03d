"""Joins the pieces of Chat Completions' tool calls. Servers differ in what marks a new call."""

from dataclasses import dataclass, field
from typing import Any

import orjson

_JOINED = ("index", "id", "type", "function")


@dataclass
class Call:
    id: str | None = None
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    others: dict[str, Any] = field(default_factory=dict)  # such as Gemini's signature

    @property
    def arguments(self) -> str:
        return "".join(self.pieces)

    def is_whole(self) -> bool:
        try:
            return isinstance(orjson.loads(self.arguments), dict)
        except ValueError:
            return False


class CallPieces:
    def __init__(self, tool_names: set[str]) -> None:
        self._tool_names = tool_names
        self.calls: list[Call] = []
        self._by_index: dict[object, Call] = {}

    def add(self, piece: dict[str, Any]) -> None:
        function = piece.get("function") or {}
        id, name = piece.get("id") or None, function.get("name") or ""
        arguments = function.get("arguments") or ""
        if not isinstance(arguments, str):
            arguments = orjson.dumps(arguments).decode()

        call = self._continued_by(piece.get("index"), id, name)
        if call and arguments.startswith("{") and call.is_whole():
            # The arguments may come again, or take the place of an opening {}.
            is_the_same_call = not name or (id is not None and id == call.id)
            if is_the_same_call and call.arguments in ("{}", arguments):
                call.pieces.clear()
            else:
                name = name or call.name
                call = None
        if call is None:
            call = Call()
            self.calls.append(call)
        self._by_index[piece.get("index")] = call

        call.id = call.id or id
        if name != call.name:
            call.name += name
        if arguments:
            call.pieces.append(arguments)
        others = piece.keys() - _JOINED
        if others:
            call.others |= {key: piece[key] for key in others if piece[key] is not None}

    def _continued_by(self, index: object, id: str | None, name: str) -> Call | None:
        if not self.calls:
            return None
        call = self._by_index.get(index)
        if call is None:
            is_the_last = index is None and id == self.calls[-1].id is not None
            return self.calls[-1] if is_the_last or not (id or name) else None
        if id and call.id and id != call.id:
            known = next((other for other in self.calls if other.id == id), None)
            return known or (None if name or call.is_whole() else call)
        if name != call.name and {name, call.name} <= self._tool_names:
            return None  # The first took no arguments.
        if name and call.pieces and (name != call.name or (not id and call.is_whole())):
            return None
        return call
