"""A literal beside a secret's name, in code, settings, markup and prose."""

import re
from collections.abc import Iterator

from ._literals import is_literal, is_long_and_random, is_random, is_unlike_a_word
from ._names import STEMS, Hint, hint_of, words_of
from ._scan import places_of
from ._syntax import BREAK, QUOTE, SPACE, Span, Value, line_before, lowered, span_of, value_at

_STEM = re.compile(rf"(?:{'|'.join(STEMS)})(?>[\w?-]|\.(?=\w)){{0,60}}+")
_NAME_SO_FAR = re.compile(r"[\w.-]*(?:\ [A-Za-z]+)?")  # It is matched backwards.

_END_OF_NAME = rf"[*`]{{0,2}}(?:{QUOTE}?\]|{QUOTE})?"
_TYPE = r"(?::\ ?[\w.\[\]|?&'\ ]{1,40}?|\ string|\[\d*\])"
_TAG = r"(?:<[^<>]{1,60}>\s*)"

# What can stand between a name and its value. The first that matches decides.
_LINK = re.compile(
    rf"""
    (?P<paired>{QUOTE}?(?>[,\s]|{BREAK}){{1,60}}+{QUOTE}?(?:Parameter)?[Vv]alue{QUOTE}?\ ?[:=]\ ?)
    | (?P<typed>{_TYPE}\ ?=\ ?(?=[br]?{QUOTE}))
    | (?P<fallback>{_END_OF_NAME}\)?\ (?:or|\|\||\?\?)\ (?={QUOTE}))
    | (?P<shell_default>:[-=](?=[^\s}}]{{1,100}}\}}))
    | (?P<block>:\ [|>][-+]?{BREAK}{SPACE})
    | (?P<assigned>{_END_OF_NAME}{SPACE}(?:===?|!==?|:=|\?=|=>|<-)\ ?(?=[br]?{QUOTE}))
    | (?P<equals>{_END_OF_NAME}{SPACE}=(?![=>~]){SPACE})
    | (?P<colon>{_END_OF_NAME}(?:\ \([\w\ ]{{1,30}}\)|\ for\ [\w@.'/-]{{1,60}})?{SPACE}[:：](?![:=])
        (?:\*\*)?{SPACE}(?:\*\*)?)
    | (?P<element>(?:\ [^<>]{{1,100}})?>(?:<!\[CDATA\[)?(?=[^<\n]{{1,500}}(?:</|\]\]>)))
    | (?P<cell>[*`]{{0,2}}{SPACE}\|{SPACE}|</\w+>\s*{_TAG}{{1,2}})
    | (?P<argument>{QUOTE}\ ?,\ ?(?:default\ ?=\ ?)?(?={QUOTE}))
    | (?P<call>\(\ ?(?={QUOTE}))
    | (?P<typed_in>{QUOTE}\)+\.(?:fill|type|send_?[kK]eys)\((?={QUOTE}))
    | (?P<said>[*`]{{0,2}}(?:\ (?:for|on|of)\ (?:[\w@.'`-]{{1,40}}\ ){{0,3}}?[\w@.'`-]{{1,40}})?
        \ (?:is|was|to|of|(?:is|was|has\ been)\ (?:now|(?:re)?set\ to|changed\ to)):?\ (?:\*\*)?)
    | (?P<spaced>[\ \t]{{1,20}})
    """,
    re.VERBOSE,
)
# Here a quoted value is a secret, whatever it looks like.
_BINDS = {"paired", "typed", "typed_in", "fallback", "assigned", "equals", "colon"}

_ENDS_THE_LINE = re.compile(rf"""{SPACE}(?:{BREAK}|\Z|\#|"(?:[,}}\]]|\Z))""")
_ENDS_AN_ARGUMENT = re.compile(rf"(?:\s|{BREAK}){{0,40}}[,)]|\ (?:if|or|and|[-+%*|])\ ")
_LONG_RUN = 150
_SECTION = re.compile(rf"""(?:^|"|{BREAK})\[[\w .:-]+\]{BREAK}""")


def named_in(text: str) -> Iterator[Span]:
    lower = lowered(text)
    position = 0
    for place in places_of(STEMS, lower):
        stem = _STEM.match(lower, place)
        if place < position or not stem:
            continue
        position = stem.end()
        link = _LINK.match(text, position)
        name = _name_ending(text, stem.start(), position) if link else ""
        if link and hint_of(name) and (value := value_at(text, link.end())):
            if _could_be_its_secret(value, name, text) and _is_secret(value, name, link):
                start, position = span_of(value, text)
                yield start, position
            elif not value.quoted and len(value.text) > _LONG_RUN:
                position = value.end  # Or each name inside it would have the rest judged again.


def _name_ending(text: str, stem_start: int, end: int) -> str:
    so_far = _NAME_SO_FAR.match(line_before(text, stem_start)[::-1])
    return (so_far[0][::-1] if so_far else "") + text[stem_start:end]


def _could_be_its_secret(value: Value, name: str, text: str) -> bool:
    repeats_the_name = "".join(words_of(value.text)) in "".join(words_of(name))
    if repeats_the_name and value.text.isascii():
        return False
    return is_literal(value) and not _only_closes_a_string(value, text)


def _is_secret(value: Value, name: str, link: re.Match[str]) -> bool:
    text, kind, hint = link.string, link.lastgroup, hint_of(name)
    name = name.rpartition(" ")[2]
    before = line_before(text, link.start()).removesuffix(name)
    if kind == "cell" and "|" in link[0] and not before.lstrip().startswith("|"):  # It is an "or".
        return False
    if kind == "call" and not name.rpartition(".")[2].lower().startswith(("set", "with", "pass")):
        hint = Hint.FAINT
    if kind == "argument" and not before.rstrip("\\\"' ").endswith("("):
        hint = Hint.FAINT
    if name == "pass" and "user" in text[max(0, link.start() - 100) : link.start()]:
        hint = Hint.STRONG
    if hint is Hint.FAINT:
        return kind not in ("spaced", "cell") and is_long_and_random(value.text, 20)
    if hint is Hint.FAIR:
        if kind in ("spaced", "cell", "said"):
            return is_long_and_random(value.text)
        has_digit = any(map(str.isdigit, value.text))
        return (
            len(value.text) > 7
            and is_unlike_a_word(value.text)
            and (has_digit or is_random(value.text))
        )
    if value.quoted and _takes_any_literal(kind, name, before, text[value.start - 1]):
        return len(value.text) > 2
    if kind in ("spaced", "cell"):
        return len(value.text) > 7 and is_unlike_a_word(value.text)
    if is_unlike_a_word(value.text):
        return True
    if kind == "paired" and '"' in link[0]:  # In JSON or code, a bare word is a name.
        return False
    if kind in ("element", "shell_default", "block", "paired"):
        return len(value.text) > 3
    return kind in ("equals", "colon") and _is_setting(value, link, name, before)


def _takes_any_literal(kind: str | None, name: str, before: str, quote: str) -> bool:
    if quote == "`":  # In Markdown it marks a name as often as a value.
        return kind == "colon"
    if kind == "argument":
        return name.isupper()
    if kind == "spaced":  # as in SQL
        return name == "PASSWORD" or before.lower().endswith(("with ", "encrypted ", "login "))
    return kind in _BINDS or kind in ("call", "said")


def _is_setting(value: Value, link: re.Match[str], name: str, before: str) -> bool:
    """Whether a plain word stands as a value does in settings, and not as a name does in code."""
    text, word = link.string, value.text
    if word.isdigit():
        return len(word) > 5
    is_plain = re.fullmatch(r"[^\W\d_][a-zß-ÿ]{3,}(?:-[A-Za-z]+)*", word)
    if link[0] == "=" and name.isupper():
        is_plain = is_plain or re.fullmatch(r"(?=.*[a-z])[A-Za-z]{6,}", word)
    if not is_plain or name.startswith(("self.", "this.")):
        return False
    if link[0] == "=":
        return not _ENDS_AN_ARGUMENT.match(text, value.end)
    if len(word) < 6 or not _ENDS_THE_LINE.match(text, value.end):
        return False
    if link.lastgroup == "colon":
        return word.islower() and len(before.split()) <= 2
    return not before and bool(_SECTION.search(text[max(0, link.start() - 500) : link.start()]))


def _only_closes_a_string(value: Value, text: str) -> bool:
    """As the second quote does in `prompt='Password: ', stream=None`."""
    if not value.quoted:
        return False
    quote = text[value.start - 1]
    line = line_before(text, value.start - 1)
    is_inside = line.count(quote) % 2 == 1
    return is_inside and not value.text[0].isalnum() and not is_long_and_random(value.text)
