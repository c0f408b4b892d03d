"""Tells a secret's value from what else can stand in its place."""

import re

from ._names import hint_of, words_of
from ._syntax import Value

_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_SPEAKABLE = re.compile(r"(?i)(?=...)(?>[^aeiouy\d]{0,3}+[aeiouy]{1,2}+)++[^aeiouy\d]{0,3}")

_TEMPLATE = re.compile(
    r"""\$?\{[^{}]*\}? | .*(?:\$\{|\#\{|\{\{|\{[\w.\[\]]*\}|%\(\w+\)[sr]|<\w[\w\ -]*>|\.\.\.|…).*
    | <.* | \[[\w\ -]*\]? | \$\(.* | \$(?:[A-Z_][A-Z_\d]*|[a-z_]+|\d|env:\w+) | %\w+% | @\w+@
    | (?:\W*%-?\d*[sdrvq])+\W* | __\w+__""",
    re.VERBOSE,
)
_BLANK = re.compile(r"(?i)x{4,}|\*{3,}|•{3,}|^x+$|^0+$")
_FILL_IN = {"your", "example", "placeholder", "redacted", "masked", "here", "todo", "dummy"}
_MADE_UP = re.compile(r"(?:fake|test|sample|mock|not?)[-_][a-z_-]+")
_NO_VALUE = re.compile(
    r"""(?ix)none|null|nil|undefined|true|false|yes|no|on|off|n/?a|empty|unset|unknown|hidden
    |required|optional|missing|invalid|incorrect|expired|default|enabled|disabled|provided|changed
    |str|string|bytes|bytearray|text|int|integer|number|bool|boolean|any|object|char|varchar
    |auto|value|include|omit|same-origin|inherit|write|read|(?:api-?)?key|secret|token|passw(?:or)?d"""
)
_PATH = re.compile(r"(?:~|\.{0,2}|[A-Z]:)[/\\][\w./\\ -]*")
_OTHER_DATA = re.compile(r"[a-z][\w+]*://\S*|arn:\S*|#[\dA-Fa-f]{6}|.*\[.*(?:a-z|0-9).*")
_ALGORITHM = re.compile(
    r"(?i)(?:sha|md|rsa|aes|utf|base|pbkdf|argon|ed|x|oauth|rfc|hmac|scram|pkcs|ssl|tls|[hre]s|u?int)"
    r"[a-z]?[-_#]?(?:sha-?)?\d[\d.]*(?:[-_][a-z]+\d*)?"
)
_NAME_OF_A_SECRET = re.compile(
    r"""[A-Z]+(?:_[A-Z]+\d?)+ | [a-z]+_[a-z]+\d? | [a-z]{1,7} | [a-z]+\d | [a-z]+[A-Z][a-z]+
    | \w+(?:_key|_token|Key|Token)(?:Types?)?""",
    re.VERBOSE,
)
_NAME = r"[A-Za-z_$]\w*\$?"
# A name, and what a program may do with it: look inside, call, index, or go on to the next.
_CODE = re.compile(
    rf"""[-+&*!@:(\[{{~]*(?P<path>{_NAME}(?>(?:[?!]?\.|->|::){_NAME})*+)
    (?P<use>[(\[{{].*|[?!]?(?:[,;)\]}}|+=:].*)?)""",
    re.VERBOSE,
)
_OPENS_AN_EXPRESSION = re.compile(r"[(\[{]|[-!]?[\d.]{1,5}[,;)\]}*/+]")


def is_random(text: str) -> bool:
    """Whether it breaks into many short pieces, as generated text does and words do not."""
    pieces = _PIECE.findall(text)
    if len(pieces) < 4:
        return False
    numbers = sum(piece.isdigit() for piece in pieces)
    if re.fullmatch(r"(?i)[\da-f-]{16,}", text):
        return numbers > 0
    size = sum(map(len, pieces))
    in_words = sum(len(piece) for piece in pieces if _SPEAKABLE.fullmatch(piece))
    has_many_numbers = numbers >= 5 and len(text) >= 32
    if in_words > size * (0.7 if has_many_numbers else 0.55):
        return False
    if text.islower() or text.isupper():
        return numbers >= 2
    return size / len(pieces) < 3.5


def is_long_and_random(text: str, length: int = 16) -> bool:
    return len(text) >= length and " " not in text and is_random(text) and not is_stand_in(text)


def is_stand_in(text: str) -> bool:
    """A placeholder, a type, or a word that says that there is no secret."""
    if not re.search(r"[^\W_]", text) or _NO_VALUE.fullmatch(text):
        return True
    unblanked = _BLANK.sub("", text)
    if len(unblanked) >= 16 and is_random(unblanked):  # By chance, it may hold a sign below.
        return bool(re.search(r"(?i)example|\$\{|\{\{|…|\.{3}", text))
    if unblanked != text or _TEMPLATE.fullmatch(text) or _MADE_UP.fullmatch(text):
        return True
    return not _FILL_IN.isdisjoint(words_of(text))


def is_unlike_a_word(text: str) -> bool:
    """Such as hunter2 or p@ssword."""
    if len(text) < 6 or " " in text or _ALGORITHM.fullmatch(text):
        return False
    has_letter = re.search(r"[^\W\d_]", text)
    return bool(has_letter and re.search(r"\d|[!@#$%^&*+~]", text)) or is_random(text)


def is_literal(value: Value) -> bool:
    """Whether it could be a secret, wherever it stands."""
    text = value.text
    if is_stand_in(text) or _is_a_secrets_name(text):
        return False
    if _OTHER_DATA.fullmatch(text[:200]) or (_PATH.fullmatch(text) and not is_random(text)):
        return False
    return not _is_prose(text) if value.quoted else not _is_code(text)


def _is_a_secrets_name(text: str) -> bool:
    """As in `password_variable = "DB_PASSWORD"`, or `password=password2`."""
    return bool(_NAME_OF_A_SECRET.fullmatch(text) and hint_of(text))


def _is_prose(text: str) -> bool:
    if " " not in text.strip():
        return text != text.strip() or text.endswith(":")
    names_a_secret = any(hint_of(word) for word in text.split()[:20])
    return (names_a_secret or text[-1] in ":.? ") and not any(map(is_random, text.split()[:20]))


def _is_code(text: str) -> bool:
    found = _CODE.fullmatch(text)
    if not found:
        return bool(_OPENS_AN_EXPRESSION.match(text)) and not is_long_and_random(text)
    path, use = found["path"], found["use"]
    if any(map(is_random, re.split(r"[._]", path))):
        return False
    if use.startswith(("(", "[", "{")):
        return True
    if found.start("path") == 0 and path.isalnum():  # What stands round it tells, unless:
        return path.isalpha() and use.startswith((",", ";", ")", "]", "}"))
    last = re.split(r"[._]", path)[-1]
    ends_as_a_password = re.search(r"\d\d$|^[A-Z][a-z]{3,}\d$", last) and not _ALGORITHM.fullmatch(
        last
    )
    return not ends_as_a_password and not is_long_and_random(path)
