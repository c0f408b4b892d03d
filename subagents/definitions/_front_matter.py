"""Reads Markdown with front matter as people write it, which is often not quite YAML.

So the keys are found here, and only a value that needs it goes to the YAML parser. A value
that nobody asks for is never parsed, and cannot spoil the file.
"""

import re
import textwrap
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from .._decoding import NotText, Unreadable, read_text_file
from ._problems import Fault

MAX_FILE_MB = 1
MAX_VALUE_CHARS = 20_000
MAX_NESTING = 200

_FENCE = re.compile(r"-{3,}|\.{3}|[–—]-?")
_KEY = re.compile(r"""(\s*)["']?([^\W\d][\w-]*(?: \w+)?)["']?\s*[:：](?!//)(.*)""")
# At the very top, or below a line that may have been meant as a fence.
_STRAY_KEYS = re.compile(
    r"(?im)(?:\A[-–—\s]*|^[ \t]*[-–—+*_=~]{2}.*\n\s*)(?:[\w-]+ ?[:=].*\n\s*)*"
    r"(?:name|description|tools) ?[:=]"
)
_BLOCK = re.compile(r"[|>][-+\d]{0,2}(?:\s+#.*)?")
_PLAIN = str.maketrans({"“": '"', "”": '"', "‘": "'", "’": "'", "\xa0": " ", "\u200b": ""})
_QUOTES = ('""', "''", "“”", "‘’")


def key_of(name: str) -> str:
    """`needs_approval`, `needs-approval` and `needsApproval` are one."""
    return re.sub(r"[-_\s]", "", name).casefold()


@dataclass
class Value:
    name: str  # its key, as written
    line: int
    first: str  # the rest of the key's line
    more: list[str]

    def prose(self) -> str:
        """All of it, with any `: ` and ` #`."""
        below = textwrap.dedent("\n".join(self.more))
        if _BLOCK.fullmatch(self.first):
            return below.strip() if self.first[0] == "|" else " ".join(below.split())
        text = " ".join(filter(None, (line.strip() for line in (self.first, *self.more))))
        if text[:1] in ('"', "'"):
            try:
                value = yaml.load(text, yaml.BaseLoader)
                if isinstance(value, str):
                    return value.strip()
            except (yaml.YAMLError, ValueError):
                pass
        return text[1:-1].strip() if len(text) > 1 and text[0] + text[-1] in _QUOTES else text

    def word(self) -> str:
        return _uncommented(self.prose().translate(_PLAIN)).strip(" \"'")

    def data(self) -> Any:
        """Every scalar is a string, so `no` stays a word."""
        below = textwrap.dedent("\n".join(self.more).translate(_PLAIN).expandtabs(2))
        text = f"key: {self.first.translate(_PLAIN).expandtabs(1)}\n{textwrap.indent(below, ' ')}"
        if len(text) > MAX_VALUE_CHARS or text.count("[") + text.count("{") > MAX_NESTING:
            raise Fault(f"The value of {self.name} is too large.", self.line)
        try:
            return yaml.load(text, _Loader)["key"]
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            # Not the parser's message, which quotes the line, and that may hold a key.
            mark = getattr(error, "problem_mark", None)
            line = self.line + min(mark.line if mark else 0, len(self.more))
            raise Fault(f"The value of {self.name} is not valid YAML.", line) from None

    def names(self) -> list[str]:
        """From `a, b`, `[a, b]` or a block list. A comma inside brackets does not split."""
        lines = [_uncommented(line.translate(_PLAIN)).strip() for line in (self.first, *self.more)]
        lines = [line for line in lines if line and not _BLOCK.fullmatch(line)]
        text = ",".join(re.sub(r"^[-*•]\s+", "", line) for line in lines)
        if text.count("[") != text.count("]") or text.count("(") != text.count(")"):
            raise Fault(f"A bracket in {self.name} is not closed.", self.line)
        if re.search("[:{]", re.sub(r"\([^()]*\)|\w:\w", "", text)):
            raise Fault(f"{self.name} must be a list of names.", self.line)
        items = re.findall(r"(?:[^,;()\[\]]|\([^()]*\))+", text)
        stripped = (item.strip(" \t\"'`").rstrip(".") for item in items)
        names = [name for name in stripped if name]
        return [] if [name.lower() for name in names] in (["none"], ["null"], ["~"]) else names


class Document(NamedTuple):
    fields: dict[str, Value]  # by `key_of`
    body: str


def read_document(path: Path, known: Container[str]) -> Document | None:
    """None if it has no front matter. A key in `known` may come only once."""
    lines = _text_of(path).split("\n")
    start = next((n for n, line in enumerate(lines) if line.translate(_PLAIN).strip()), 0)
    if not _FENCE.fullmatch(lines[start].translate(_PLAIN).strip()):
        if _has_keys_near_the_top(lines[start : start + 12]):
            raise Fault("The file must start with its front matter, at a line of ---.", start + 1)
        return None
    margin = _indent(lines[start])
    ends = (n for n in range(start + 1, len(lines)) if _FENCE.fullmatch(lines[n].strip()))
    # One that is indented further is part of a value.
    end = next((n for n in ends if _indent(lines[n]) <= margin), None)
    if end is None:
        raise Fault("The front matter has no closing line of ---.", start + 1)
    body = "\n".join(lines[end + 1 :]).strip("\n").rstrip()
    return Document(_fields(lines[start + 1 : end], start + 2, known), body)


def _has_keys_near_the_top(lines: list[str]) -> bool:
    # A fence round the whole file is a slip. One further down holds a README's example.
    head = "\n".join([lines[0].replace("`", "-"), *lines[1:]]).partition("```")[0]
    return bool(_STRAY_KEYS.search(head))


def _fields(lines: list[str], first_number: int, known: Container[str]) -> dict[str, Value]:
    fields: dict[str, Value] = {}
    value, margin, in_example = None, 0, False
    last_end = max((n for n, line in enumerate(lines) if "</example>" in line), default=-1)
    for index, line in enumerate(lines):
        number, found = first_number + index, _KEY.fullmatch(line.replace("\u200b", ""))
        key = key_of(found[2]) if found else ""
        if not found or value is None:
            starts = bool(found)
        elif _indent(line) <= margin:
            starts = key in known or not in_example  # Examples have lines such as `user: Hi`.
        else:  # A key that is indented by mistake must not be lost in the value above it.
            is_whole = re.match(r"[^|>{#]", value.first)
            is_outdented = value.more and _indent(line) < _indent(value.more[0])
            starts = (key in known or f"{key}s" in known) and bool(is_whole or is_outdented)
        if found and starts:
            if key in fields and key in known:
                raise Fault(f"{found[2]} is given twice.", number)
            margin = _indent(line) if value is None else margin
            value = fields[key] = Value(found[2], number, found[3].strip(), [])
        elif _indent(line) <= margin and not in_example and line.strip():
            word = re.split(r"[\s=:]+", line.strip("-*• \t"))[0]
            if key_of(word) in known and (line.strip()[0] not in "-*•" or ":" in line):
                raise Fault(f"{word} needs a colon after it, and nothing before it.", number)
            if value and not line.startswith("#"):
                value.more.append(line)
        elif value:
            value.more.append(line)
        if "example>" in line:
            in_example = line.rfind("<example>") > line.rfind("</example>") and index < last_end
    return fields


class _Loader(yaml.BaseLoader):
    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):  # A few of these can stand for gigabytes.
            raise yaml.YAMLError
        return super().compose_node(parent, index)


def _text_of(path: Path) -> str:
    try:
        return read_text_file(path, MAX_FILE_MB)
    except NotText:
        raise Fault("It is not text. Save it as UTF-8.", 1) from None
    except Unreadable as fault:
        raise Fault(f"It {fault}") from None


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _uncommented(line: str) -> str:
    return re.split(r"(?:^|\s)#", line, maxsplit=1)[0]
