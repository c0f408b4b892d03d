"""Finds the JSON object that a model was asked for in what it wrote."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import TypeVar

import json_repair
from pydantic import BaseModel, ValidationError

MAX_CHARS = 200_000
MAX_STARTS = 200
MAX_REPAIRED_CHARS = 20_000

Shape = TypeVar("Shape", bound=BaseModel)

_decoder = json.JSONDecoder(strict=False)  # Models put real line ends in strings.


def extract(text: str, shape: type[Shape]) -> Shape:
    """The last object that fits, since drafts come first. Raises a ValueError for the model."""
    text, faults = text[-MAX_CHARS:], []
    # Sound JSON goes first, because a repair can change what it says.
    for read in (_sound, _unescaped, _repaired):
        fitting = []
        for value in read(text):
            try:
                fitting.append(shape.model_validate(value))
            except ValidationError as error:
                faults.append(error)
        if fitting:
            return fitting[-1]
    if not faults:
        raise ValueError("It held no JSON object.")
    errors = faults[0].errors()[:5]
    raise ValueError(" ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}." for e in errors))


def _sound(text: str) -> Iterator[object]:
    """Whatever is round it, be it prose, a fence, tags or another object."""
    for start in islice(re.finditer(r'\{\s*"', text), MAX_STARTS):
        try:
            yield _decoder.raw_decode(text, start.start())[0]
        except (ValueError, RecursionError):
            continue


def _unescaped(text: str) -> Iterator[object]:
    """JSON that was written as if inside a string."""
    plain = {"n": "\n", "t": "\t", '"': '"', "\\": "\\"}
    return _sound(re.sub(r'\\([nt"\\])', lambda found: plain[found[1]], text))


def _repaired(text: str) -> Iterator[object]:
    start, end = text.find("{"), text.rfind("}")
    if 0 <= start < end <= start + MAX_REPAIRED_CHARS:
        try:
            value = json_repair.loads(text[start : end + 1])
        except (ValueError, RecursionError):
            return
        yield from (
            v for v in (value if isinstance(value, list) else [value]) if isinstance(v, dict)
        )
