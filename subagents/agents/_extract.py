"""Finds the JSON object that a model was asked for in what it wrote."""

import json
import re
from contextlib import suppress
from itertools import islice
from typing import TypeVar

import json_repair
from pydantic import BaseModel, ValidationError

MAX_CHARS = 200_000
MAX_STARTS = 200
MAX_REPAIRED_CHARS = 20_000

Shape = TypeVar("Shape", bound=BaseModel)

_decoder = json.JSONDecoder(strict=False)  # Models put real line ends in strings.
_START = re.compile(r"""\{\s*["']""")
_TOKEN = re.compile(r'"(?>[^"\\]|\\.)*+"?|[{}]', re.DOTALL)
_PLAIN = {"n": "\n", "t": "\t", '"': '"', "\\": "\\"}


def extract(text: str, shape: type[Shape]) -> Shape:
    """The last object that fits, since drafts come first. Raises a ValueError for the model."""
    text = text[-MAX_CHARS:]
    faults: list[ValidationError] = []
    found = _fitting(text, shape, faults)
    if not found:  # It may have been written as if inside a string.
        found = _fitting(re.sub(r'\\([nt"\\])', lambda m: _PLAIN[m[1]], text), shape, faults)
    if found:
        return found[-1]
    if not faults:
        raise ValueError("It held no whole JSON object.")
    errors = faults[0].errors()[:5]
    raise ValueError(" ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}." for e in errors))


def _fitting(text: str, shape: type[Shape], faults: list[ValidationError]) -> list[Shape]:
    """Whatever is round them, be it prose, a fence or tags. One inside another does not count."""
    found, taken = [], 0
    for start in (match.start() for match in islice(_START.finditer(text), MAX_STARTS)):
        if start < taken:
            continue
        try:
            value, end = _decoder.raw_decode(text, start)
            taken = end
        except (ValueError, RecursionError):
            value, end = _repaired(text, start)
        if isinstance(value, dict):
            inner = [v for k, v in value.items() if k not in shape.model_fields]
            wrapped = len(value) == len(inner) == 1 and isinstance(inner[0], dict)
            try:
                found.append(shape.model_validate(inner[0] if wrapped else value))
                taken = end
            except ValidationError as error:
                faults.append(error)
    return found


def _repaired(text: str, start: int) -> tuple[object, int]:
    """Only up to its closing brace. To finish one that broke off would change what it says."""
    depth = 0
    for token in _TOKEN.finditer(text, start, start + MAX_REPAIRED_CHARS):
        depth += (token[0] == "{") - (token[0] == "}")
        if depth == 0:
            with suppress(ValueError, RecursionError):
                return json_repair.loads(text[start : token.end()]), token.end()
            break
    return None, start
