"""Whether a name, such as DB_PASSWORD or apiKey, is that of a secret."""

import functools
import re
from enum import IntEnum


class Hint(IntEnum):
    """How much a name says. The less it does, the more its value must look like a secret."""

    NONE = 0
    FAINT = 1  # key, auth
    FAIR = 2  # token, which a parser has too
    STRONG = 3  # password, api_key


# Every name of a secret holds one of these.
STEMS = (
    "pass",
    "pw",
    "secret",
    "token",
    "key",
    "cred",
    "auth",
    "psk",
    "senha",
    "contrase",
    "kennw",
)

_WORD = re.compile(r"[A-Z]?[a-zñ]+|[A-ZÑ]+(?![a-z])|\d+")
_PASSWORD = re.compile(
    r"\w*(?:passw(?:or)?d|passwort|passphrase|passcode|secret|kennwort|contrase[nñ]a)"
    r"|(?:db|user|admin|root|key|store|require|ssh|smtp|ftp|mail)(?:pass|pwd?)|senha|psk|masterauth"
)
_SHORT_FOR_PASSWORD = {"pass", "pw", "pwd", "passe"}


def _set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


_MAKES_A_SECRET = _set_of(
    "api access account secret private priv auth oauth client license licence encryption signing "
    "master app application subscription shared refresh bearer bot session service admin consumer"
)
_MAKES_NO_SECRET = _set_of(
    "public pub publishable primary foreign sort partition cache idempotency object row site host "
    "page next continuation cursor sync resume first second single multi low high band"
)
# After a secret's word, one of these makes it the name of something about the secret.
_ABOUT = _set_of(
    "file filename path dir url uri endpoint name names id ids arn ref type kind format length len "
    "size count limit field label prompt text hint help message msg error header param parameter "
    "var env prefix suffix pattern regex re policy method mode scheme algorithm encryption class "
    "expiry expires expiration ttl timeout lifetime at date time version required enabled provider "
    "manager mgr store backend location command cmd input placeholder title description "
    "fingerprint cert certificate"
)
_CHANGES_NOTHING = _set_of(
    "prod production dev development test staging stage qa local live old new current default "
    "value base b plain raw str string confirm confirmation"
)


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


@functools.lru_cache(maxsize=4096)
def hint_of(name: str) -> Hint:
    """A word and a space may come first, as in "API key"."""
    earlier, _, name = name.rpartition(" ")
    words = words_of(name)
    if earlier.lower() in _MAKES_A_SECRET | _MAKES_NO_SECRET:
        words.insert(0, earlier.lower())
    for index in reversed(range(len(words))):
        hint = _hint_of_word(words[index], words[index - 1] if index else "")
        if hint:
            rest = {word for word in words[index + 1 :] if not word.isdigit()}
            if rest & _ABOUT:
                return Hint.NONE
            return hint if rest <= _CHANGES_NOTHING else Hint(hint - 1)
    return Hint.NONE


def _hint_of_word(word: str, before: str) -> Hint:
    if _PASSWORD.fullmatch(word):
        return Hint.STRONG
    if word in _SHORT_FOR_PASSWORD:
        if before in _MAKES_NO_SECRET:
            return Hint.NONE
        return Hint.FAIR if word == "pass" and not before else Hint.STRONG
    for ending, hint in (("token", Hint.FAIR), ("key", Hint.FAINT)):
        if word.endswith(ending):
            qualifier = word.removesuffix(ending) or before
            if qualifier in _MAKES_A_SECRET:
                return Hint.STRONG
            return Hint.NONE if qualifier in _MAKES_NO_SECRET else hint
    if word in ("credential", "credentials", "creds"):
        return Hint.FAIR
    return Hint.FAINT if word == "auth" else Hint.NONE
