"""Opens the model that the settings name, or says in one line why it cannot be used."""

import os

import orjson

from ..runtime._chatlas import AnyChat
from ..runtime._errors import describe
from ..runtime._model import open_chat
from ..specialists._router import keyword_chat
from ._settings import MODEL_VARIABLE, StartupError

_EXTRAS = {"anthropic": "anthropic", "claude": "anthropic", "google": "google", "vertex": "google"}


def open_client(name: str | None) -> AnyChat:
    if not name:
        return keyword_chat()
    _check_arguments()
    try:
        return open_chat(name)
    except ImportError as error:
        extra = _EXTRAS.get(name.partition("/")[0])
        fix = f'Install its SDK: pip install "chatlas[{extra}]"' if extra else str(error)
        raise StartupError(f"Cannot use the model {name!r}. {fix}") from None
    except Exception as error:
        cause = describe(error).partition(": ")[2] or describe(error)
        form = "" if "/" in name else f' {MODEL_VARIABLE} and --model take "provider/model".'
        raise StartupError(f"Cannot use the model {name!r}. {cause.rstrip('.')}.{form}") from None


def _check_arguments() -> None:
    try:
        valid = isinstance(orjson.loads(os.environ.get("CHATLAS_CHAT_ARGS") or "{}"), dict)
    except ValueError:
        valid = False
    if not valid:
        raise StartupError('CHATLAS_CHAT_ARGS must be a JSON object, such as {"base_url": "..."}.')
