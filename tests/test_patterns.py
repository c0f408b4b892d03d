"""Regular expressions that mean the same on every Python that we run on."""

import importlib
import re
from pathlib import Path
from re import _constants, _parser

ROOT = Path(__file__).parent.parent
ONE_STEP = {"ATOMIC_GROUP", "IN", "LITERAL", "NOT_LITERAL", "ANY"}


def unsafe_repeats(part):
    if isinstance(part, tuple) and part and part[0] is _constants.POSSESSIVE_REPEAT:
        body = part[1][2]
        if len(body) > 1 or str(body[0][0]) not in ONE_STEP:
            yield body
    if isinstance(part, tuple | list | _parser.SubPattern):
        for inner in part:
            yield from unsafe_repeats(inner)


def is_unsafe(pattern):
    return any(unsafe_repeats(_parser.parse(pattern.pattern, pattern.flags)))


def test_a_group_that_is_repeated_possessively_is_atomic():
    """Before 3.11.5, as on Debian 12, `(?:…)*+` keeps what its failed last try read."""
    assert (is_unsafe(re.compile("(?:a|bc)*+")), is_unsafe(re.compile("(?>a|bc)*+"))) == (
        True,
        False,
    )
    found = {}
    for path in (ROOT / "subagents").rglob("*.py"):
        if re.search(r"[*+?}]\+", path.read_text("utf-8")):
            module = importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
            patterns = (each for each in vars(module).items() if isinstance(each[1], re.Pattern))
            found |= {f"{path.name} {name}": is_unsafe(pattern) for name, pattern in patterns}
    assert found
    assert [name for name, unsafe in found.items() if unsafe] == []
