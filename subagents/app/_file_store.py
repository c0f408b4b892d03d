"""Reads the folder of shinychat's own file store, which keeps only a hash of each owner's name."""

import hashlib
import itertools
import json
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from shinychat.types import ConversationPartition, ConversationRecord, FileConversationStore

from ..conversations import mapped, unescape
from ..history import file_store_name
from ..runtime import wait_for
from ..storage import StoreError

MAX_GUESSES = 200_000

# The store writes these as they are, and then reads them as line ends and drops the turn.
_LINE_ENDS = re.compile("[\x85\u2028\u2029]")


def conversation_folders(root: Path) -> list[Path]:
    """Each is `<chat>/<owner>/<conversation>`."""
    return sorted(file.parent for file in root.glob("*/*/*/record.json"))


def name_behind(folder: str, hints: Iterable[str]) -> str | None:
    """A folder's name is the real one, with `_` for each odd character, and its hash."""
    shown, _, digest = folder.rpartition("-")
    for name in itertools.chain(hints, itertools.islice(_guesses(shown), MAX_GUESSES)):
        if hashlib.sha256(name.encode("utf-8", "replace")).hexdigest()[:12] == digest:
            return name
    return None


def read_conversation(folder: Path) -> ConversationRecord:
    """Through a mended copy, so that the folder stays as it is and no turn is dropped."""
    partition = ConversationPartition("chat", "owner")
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, file_store_name("chat"), file_store_name("owner"), folder.name)
        copy.mkdir(parents=True)
        try:
            for file in (folder / "record.json", *folder.glob("*.jsonl")):
                text = _LINE_ENDS.sub(lambda m: json.dumps(m[0])[1:-1], file.read_text("utf-8"))
                (copy / file.name).write_text(text, "utf-8")
            record = wait_for(FileConversationStore(scratch).get(partition, folder.name))
        except Exception as error:
            raise StoreError(f"Reading it raised {type(error).__name__}.") from None
    assert record is not None
    return mapped(record, unescape)


def _guesses(shown: str) -> Iterator[str]:
    """Or an operator would have to list each user whose name has a dot or an @.

    The hash confirms a guess, so no conversation can go to the wrong owner.
    """
    first, *rest = shown.split("_")
    # First with the marks of a login or an address alone, so that a long one is reached.
    tried = (itertools.product(marks, repeat=len(rest)) for marks in ("_.@:", "_.@: +\\'/"))
    for marks in itertools.chain(*tried):
        yield first + "".join(mark + piece for mark, piece in zip(marks, rest, strict=True))
