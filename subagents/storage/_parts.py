"""Splits a conversation into parts named by their hash, so a save writes only the new ones.

Each node of the conversation is a part, and so is each line of a long string in `values`.
The root part holds the rest, with the hashes in their places. Long lists of those are kept in
pages, which are parts too, so the root stays small.
"""

import copy
import hashlib
import json
import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from shinychat.types import ConversationRecord

LONG_STRING = 4096
PAGE = 16
DAMAGED = "(This part is damaged in the store, and may be incomplete or altered.)"

log = logging.getLogger("subagents")


class Line(NamedTuple):
    text: Callable[[], str]  # It is made when wanted, so that no copy is held.
    digest: str
    size: int


class Node(NamedTuple):
    fields: dict[str, Any]  # as they were given
    outline: dict[str, Any]  # the same, with its turns and its ui by their hashes
    sizes: dict[str, int]  # of those two


class Parts(NamedTuple):
    root: str
    sizes: dict[str, int]
    # At least of those that the earlier split lacks. They are dropped once they are written.
    sources: dict[str, Callable[[], bytes]]
    lines: Mapping[str, Sequence[Line]]  # of each long string in `values`
    nodes: Mapping[str, Node]


def to_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def to_text(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")


def split(record: ConversationRecord, earlier: Parts | None = None) -> Parts:
    """What is the same as in an `earlier` split is not hashed again."""
    sizes: dict[str, int] = {}
    sources: dict[str, Callable[[], bytes]] = {}

    def add_line(line: Line) -> str:
        sizes[line.digest], sources[line.digest] = line.size, lambda: to_bytes(line.text())
        return line.digest

    def add_json(value: object) -> str:
        # Not orjson: this must take back every integer and string exactly as it was given.
        text = json.dumps(value, separators=(",", ":"))
        return add_line(_hashed(lambda: text))

    def add_node(fields: dict[str, Any], known: Node | None) -> Node:
        # This is quick, since the two share their turns, which never change.
        if known and known.fields == fields:
            sizes.update(known.sizes)
            return known
        digests = {name: add_json(fields[name]) for name in ("turns", "ui")}
        given = {name: copy.copy(value) for name, value in fields.items()}
        return Node(given, given | digests, {digest: sizes[digest] for digest in digests.values()})

    def paged(items: list[Any]) -> object:
        if len(items) <= PAGE:
            return items
        pages = [add_json(items[at : at + PAGE]) for at in range(0, len(items), PAGE)]
        return {"pages": paged(pages)}

    known = earlier.nodes if earlier else {}
    nodes = {key: add_node(vars(node), known.get(key)) for key, node in record.nodes.items()}
    lines = {
        key: list(_lines(value, earlier.lines.get(key, ()) if earlier else ()))
        for key, value in record.values.items()
        if isinstance(value, str) and len(value) > LONG_STRING
    }
    root = dict(record)
    root["created_at"] = record.created_at.isoformat()
    root["updated_at"] = record.updated_at.isoformat()
    root["nodes"] = paged([(key, node.outline) for key, node in nodes.items()])

    def add_value(key: str, value: object) -> dict[str, object]:
        if key in lines:
            return {"lines": paged(list(map(add_line, lines[key])))}
        return {"json": add_json(value)}

    root["values"] = {key: add_value(key, value) for key, value in record.values.items()}
    return Parts(add_json(root), sizes, sources, lines, nodes)


def join(root_digest: str, parts: Mapping[str, bytes]) -> ConversationRecord:
    """What does not match its hash is marked in its place. Raises if the outline is damaged."""

    def whole(digest: str) -> str | None:
        data = parts.get(digest, b"")
        return to_text(data) if hashlib.sha256(data).hexdigest() == digest else None

    def remains(digest: str) -> str:
        log.warning("Part %s of a conversation is damaged in the store.", digest)
        return parts.get(digest, b"").decode("utf-8", "replace")

    def line(digest: str) -> str:
        text = whole(digest)
        return f"{DAMAGED} {remains(digest)}" if text is None else text

    def load(digest: str) -> Any:
        return json.loads(whole(digest) or "")

    def unpaged(items: Any) -> Any:
        if isinstance(items, dict) and "pages" in items:  # Nodes may also be a plain mapping.
            return [item for page in unpaged(items["pages"]) for item in load(page)]
        return items

    def load_value(stored: dict[str, Any]) -> Any:
        if "lines" in stored:
            return "\n".join([line(digest) for digest in unpaged(stored["lines"])])
        text = whole(stored["json"])
        return line(stored["json"]) if text is None else json.loads(text)

    def load_node(node: dict[str, Any]) -> dict[str, Any]:
        turns, ui = whole(node["turns"]), whole(node["ui"])
        if turns is None:
            return node | {"turns": [_salvaged(remains(node["turns"]))], "ui": None}
        if ui is None:  # shinychat draws the message again from its turns.
            remains(node["ui"])
        return node | {"turns": json.loads(turns), "ui": json.loads(ui or "null")}

    root = load(root_digest)
    root["nodes"] = {key: load_node(node) for key, node in dict(unpaged(root["nodes"])).items()}
    root["values"] = {key: load_value(stored) for key, stored in root["values"].items()}
    return ConversationRecord.model_validate(root)


def _salvaged(turns: str) -> dict[str, Any]:
    """One turn that says so, with the words that can still be read."""
    texts = [DAMAGED]
    for quoted in re.findall(r'"text":("[^"\\]*(?:\\.[^"\\]*)*")', turns):
        with suppress(ValueError):
            texts.append(json.loads(quoted))
    role = "assistant" if '"assistant"' in turns or not turns else "user"
    return {"role": role, "contents": [{"content_type": "text", "text": "\n\n".join(texts)}]}


def _lines(text: str, earlier: Sequence[Line]) -> Iterator[Line]:
    start, olds = 0, iter(earlier)
    while start <= len(text):
        old = next(olds, None)
        old_text = old.text() if old else ""
        end = start + len(old_text)
        if old and text.startswith(old_text, start) and text[end : end + 1] in ("\n", ""):
            yield Line(partial(text.__getitem__, slice(start, end)), old.digest, old.size)
        else:
            end = text.find("\n", start)
            if end < 0:
                end = len(text)
            yield _hashed(partial(text.__getitem__, slice(start, end)))
        start = end + 1


def _hashed(text: Callable[[], str]) -> Line:
    data = to_bytes(text())
    return Line(text, hashlib.sha256(data).hexdigest(), len(data))
