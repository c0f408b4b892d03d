"""Opens the model that the settings name, or says in one line why it cannot be used."""

from .._errors import describe
from ..models import MODEL_VARIABLE, AnyChat, open_chat, provider_of
from ..specialists import keyword_chat
from ._settings import StartupError

_EXTRAS = {
    **dict.fromkeys(("anthropic", "claude"), "anthropic"),
    **dict.fromkeys(("google", "vertex"), "google"),
    **dict.fromkeys(("bedrock", "bedrock-anthropic"), "bedrock"),
}


def open_client(name: str | None) -> AnyChat:
    if not name:
        return keyword_chat()
    try:
        return open_chat(name)
    except ImportError as error:
        extra = _EXTRAS.get(provider_of(name))
        fix = f'Install its SDK: pip install "chatlas[{extra}]"' if extra else str(error)
        raise StartupError(f"Cannot use the model {name!r}. {fix}") from None
    except Exception as error:
        cause = describe(error).partition(": ")[2] or describe(error)
        form = ""
        if "not a known" in cause:
            form = f' {MODEL_VARIABLE} and --model take "provider/model".'
        raise StartupError(f"Cannot use the model {name!r}. {cause.rstrip('.')}.{form}") from None
