"""Splits a conversation into parts named by their hash, so a save writes only the new ones.

Each node of the conversation is a part, and so is each line of a long string in `values`.
The root part holds the rest, with the hashes in their places.
"""

import hashlib
import json
from typing import Any, NamedTuple

from shinychat.types import ConversationRecord

LONG_STRING = 4096


class Parts(NamedTuple):
    root: str
    data: dict[str, bytes]


def to_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def to_text(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")


def split(record: ConversationRecord) -> Parts:
    data: dict[str, bytes] = {}

    def add(part: bytes) -> str:
        digest = hashlib.sha256(part).hexdigest()
        data[digest] = part
        return digest

    def add_json(value: object) -> str:
        # Not orjson: this must take back every integer and string exactly as it was given.
        return add(json.dumps(value, separators=(",", ":")).encode())

    root = dict(record)
    root["created_at"] = record.created_at.isoformat()
    root["updated_at"] = record.updated_at.isoformat()
    root["nodes"] = {
        key: dict(node) | {"turns": add_json(node.turns), "ui": add_json(node.ui)}
        for key, node in record.nodes.items()
    }
    root["values"] = {
        key: {"lines": [add(to_bytes(line)) for line in value.split("\n")]}
        if isinstance(value, str) and len(value) > LONG_STRING
        else {"json": add_json(value)}
        for key, value in record.values.items()
    }
    return Parts(add_json(root), data)


def join(parts: Parts) -> ConversationRecord:
    def load(digest: str) -> Any:
        return json.loads(parts.data[digest])

    root = load(parts.root)
    for node in root["nodes"].values():
        node.update(turns=load(node["turns"]), ui=load(node["ui"]))
    root["values"] = {
        key: "\n".join(to_text(parts.data[digest]) for digest in value["lines"])
        if "lines" in value
        else load(value["json"])
        for key, value in root["values"].items()
    }
    return ConversationRecord.model_validate(root)
