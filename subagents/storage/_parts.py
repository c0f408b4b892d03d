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

import orjson
from shinychat.types import ConversationRecord

LONG_STRING = 4096
PAGE = 16
DAMAGED = "(This part is damaged in the store, and may be incomplete or altered.)"

log = logging.getLogger("subagents")


class Line(NamedTuple):
    start: int  # Its text is cut out when wanted, so that no copy is held.
    end: int
    digest: str
    size: int


class LongString(NamedTuple):
    text: str
    lines: Sequence[Line]


class Node(NamedTuple):
    fields: dict[str, Any]  # as they were given
    outline: dict[str, Any]  # the same, with its turns and its ui by their hashes
    sizes: dict[str, int]  # of those two


class Parts(NamedTuple):
    root: str
    sizes: dict[str, int]
    # At least of those that the earlier split lacks. They are dropped once they are written.
    sources: dict[str, Callable[[], bytes]]
    long_strings: Mapping[str, LongString]  # of `values`
    nodes: Mapping[str, Node]


_EMPTY = LongString("", ())


def to_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def to_text(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")


def split(record: ConversationRecord, earlier: Parts | None = None) -> Parts:
    """What is the same as in an `earlier` split is not hashed again."""
    sizes: dict[str, int] = {}
    sources: dict[str, Callable[[], bytes]] = {}

    written = earlier.sizes if earlier else {}

    def add(data: bytes) -> str:
        digest = hashlib.sha256(data).hexdigest()
        sizes[digest] = len(data)
        if digest not in written:
            sources[digest] = lambda: data
        return digest

    def add_json(value: object) -> str:
        # Not orjson: this must take back every integer and string exactly as it was given.
        return add(to_bytes(json.dumps(value, separators=(",", ":"))))

    def add_lines(text: str, lines: Sequence[Line]) -> list[str]:
        for line in lines:
            sizes[line.digest] = line.size
            if line.digest not in written:
                sources[line.digest] = partial(_bytes_of, text, line.start, line.end)
        return [line.digest for line in lines]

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
        pages = [add(orjson.dumps(items[at : at + PAGE])) for at in range(0, len(items), PAGE)]
        return {"pages": paged(pages)}

    known = earlier.nodes if earlier else {}
    nodes = {key: add_node(vars(node), known.get(key)) for key, node in record.nodes.items()}
    were = earlier.long_strings if earlier else {}
    long_strings = {
        key: _in_lines(value, were.get(key, _EMPTY))
        for key, value in record.values.items()
        if isinstance(value, str) and len(value) > LONG_STRING
    }
    root = dict(record)
    root["created_at"] = record.created_at.isoformat()
    root["updated_at"] = record.updated_at.isoformat()
    root["nodes"] = paged([(key, node.outline) for key, node in nodes.items()])

    def add_value(key: str, value: object) -> dict[str, object]:
        if key in long_strings:
            return {"lines": paged(add_lines(*long_strings[key]))}
        return {"json": add_json(value)}

    root["values"] = {key: add_value(key, value) for key, value in record.values.items()}
    return Parts(add_json(root), sizes, sources, long_strings, nodes)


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


def _in_lines(text: str, earlier: LongString) -> LongString:
    return earlier if text is earlier.text else LongString(text, list(_lines(text, earlier)))


def _lines(text: str, earlier: LongString) -> Iterator[Line]:
    start, olds = 0, iter(earlier.lines)
    while start <= len(text):
        old = next(olds, None)
        old_text = earlier.text[old.start : old.end] if old else ""
        end = start + len(old_text)
        if old and text.startswith(old_text, start) and text[end : end + 1] in ("\n", ""):
            yield old if old.start == start else Line(start, end, old.digest, old.size)
        else:
            end = text.find("\n", start)
            if end < 0:
                end = len(text)
            data = _bytes_of(text, start, end)
            yield Line(start, end, hashlib.sha256(data).hexdigest(), len(data))
        start = end + 1


def _bytes_of(text: str, start: int, end: int) -> bytes:
    return to_bytes(text[start:end])
