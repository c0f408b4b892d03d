"""Encrypts sign-ins with a key that the database does not hold."""

import base64
import hashlib
import json
import os
import secrets
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from cryptography.fernet import Fernet, InvalidToken

from ._database import StoreError

KEY_VARIABLE = "SUBAGENTS_SECRET_KEY"
OLD_KEY_VARIABLE = "SUBAGENTS_OLD_SECRET_KEY"

WRONG_KEY = (
    "A sign-in is encrypted with a key that this process lacks. "
    f"Give it in {KEY_VARIABLE} or {OLD_KEY_VARIABLE}, or sign in again."
)

SignIn = dict[str, Any]


class Sealer:
    def __init__(self, own_secret: Callable[[bool], str | None]) -> None:
        """`own_secret` gives the store's default. It is told whether to make one if need be."""
        self._own_secret = own_secret

    def seal(self, owner: str, service: str, sign_in: SignIn) -> str:
        """With its place, so that it is of no use in another owner's row."""
        secret = os.environ.get(KEY_VARIABLE) or self._own_secret(True)
        return _cipher(secret).encrypt(json.dumps([owner, service, sign_in]).encode()).decode()

    def unseal(self, owner: str, service: str, stored: str | SignIn) -> SignIn:
        if isinstance(stored, dict):  # as schema 0004 had it
            return stored
        for secret in self._secrets():
            with suppress(InvalidToken):
                *place, sign_in = json.loads(_cipher(secret).decrypt(stored))
                if place == [owner, service]:
                    return dict(sign_in)
        raise StoreError(WRONG_KEY)

    def is_current(self, stored: str | SignIn) -> bool:
        """Whether `seal` would use the same key."""
        secret = os.environ.get(KEY_VARIABLE) or self._own_secret(False)
        if isinstance(stored, str) and secret:
            with suppress(InvalidToken):
                return bool(_cipher(secret).decrypt(stored))
        return False

    def _secrets(self) -> list[str]:
        given = map(os.environ.get, (KEY_VARIABLE, OLD_KEY_VARIABLE))
        return [secret for secret in (*given, self._own_secret(False)) if secret]


def secret_in(path: Path, make: bool) -> str | None:
    try:
        if make and not path.exists():
            _create(path)
        return path.read_text().strip() if path.exists() else None
    except OSError as error:
        advice = f"Set {KEY_VARIABLE}."
        raise StoreError(
            f"The key for sign-ins cannot be used: {error.strerror}. {advice}"
        ) from None


def _create(path: Path) -> None:
    """Whole or not at all, and never over one that another process has just made."""
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
        draft.write(secrets.token_urlsafe(32))
        draft.flush()
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            os.link(draft.name, path)


@cache
def _cipher(secret: str) -> Fernet:
    """The secret may be a password that a person chose, so guessing it is made slow."""
    key = hashlib.scrypt(os.fsencode(secret), salt=b"shiny-subagents", n=2**14, r=8, p=5, dklen=32)
    return Fernet(base64.urlsafe_b64encode(key))
