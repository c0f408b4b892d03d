"""Generated text soon after a secret is spoken of, as in "Your API key is below"."""

import re
from collections.abc import Iterator

from ._literals import is_long_and_random, is_random
from ._scan import long_words
from ._syntax import BREAK, QUOTE, START, Span

_REACH = 150

# A word by itself, and so no part of a path, a URL or a longer name.
_WORD = re.compile(
    rf"""{START}(?<![/.+=:@%$])[A-Za-z0-9][\w*+/-]{{15,99}}+={{0,2}}+(?![(\[=@%]|\.\w|[\w+/-])""",
    re.ASCII,
)
_DIGIT = re.compile(r"\d")
_UNBROKEN = re.compile(r"[A-Za-z0-9]{12,}")
# These read the lower case of what comes before the word.
_SPEAKS_OF_A_SECRET = re.compile(
    r"passw|secret|credential|(?:api|access|auth|licen[cs]e|security)[ _-]?(?:key|token)"
    r"|(?<!public.)(?:key|token)\b.{0,30}\Z"
)
_HAS_A_NAME = re.compile(rf"(?:\w(?<!value){QUOTE}?\]? ?[:=] ?\w?{QUOTE}?|\b(?:id|sha\d*) \W?)\Z")
_ANNOUNCES = re.compile(rf"(?:key|token|secret)(?: is)?:(?:\s|{BREAK}|```\w*)+\Z")


def nearby_in(text: str) -> Iterator[Span]:
    for word in _words_with_a_digit(text):
        before = text[max(0, word.start() - _REACH) : word.start()].lower()
        if _SPEAKS_OF_A_SECRET.search(before) and _is_that_secret(word[0], before[-30:]):
            yield word.span()


def _words_with_a_digit(text: str) -> Iterator[re.Match[str]]:
    for start, end in long_words(text):
        if _DIGIT.search(text, start, end):
            words = _WORD.finditer(text, start, end + 1)  # What follows a word counts too.
            yield from (word for word in words if _DIGIT.search(word[0]))


def _is_that_secret(word: str, before: str) -> bool:
    if _HAS_A_NAME.search(before) or not any(map(is_random, _UNBROKEN.findall(word))):
        return False
    # Hashes and ids are everywhere, and have one case.
    has_both_cases = not word.islower() and not word.isupper()
    if not has_both_cases and not _ANNOUNCES.search(before):
        return False
    return is_long_and_random(word)
