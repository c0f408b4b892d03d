"""Opens a chatlas chat by name, without sending any provider a key meant for another."""

import os
from typing import Any

import orjson
from chatlas import ChatAuto

from ._chatlas import AnyChat

MODEL_VARIABLE = "CHATLAS_CHAT_PROVIDER_MODEL"
ARGUMENTS_VARIABLE = "CHATLAS_CHAT_ARGS"

# Without its own key, Anthropic's SDK fails only at the first request, and the others here
# would be sent OPENAI_API_KEY.
_KEY_VARIABLES = {
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    "claude": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    "cloudflare": ("CLOUDFLARE_API_KEY",),
    "deep-seek": ("DEEPSEEK_API_KEY",),
    "groq": ("GROQ_API_KEY",),
    "hugging-face": ("HUGGINGFACE_API_KEY",),
    "mistral": ("MISTRAL_API_KEY",),
    "open-router": ("OPENROUTER_API_KEY",),
    "perplexity": ("PERPLEXITY_API_KEY",),
    "portkey": ("PORTKEY_API_KEY",),
}


def provider_of(name: str) -> str:
    return name.strip().partition("/")[0]


def configured_provider() -> str:
    """The one provider that CHATLAS_CHAT_ARGS, which may hold a key, is for."""
    return provider_of(os.environ.get(MODEL_VARIABLE, ""))


def open_chat(name: str) -> AnyChat:
    """The chat for "provider/model"."""
    name, provider = name.strip(), provider_of(name)
    if name.endswith("/"):
        raise ValueError("The model's name is missing after the slash.")
    if provider.startswith("azure") and "/" in name:
        raise ValueError(f"Name it {provider!r} alone, with deployment_id in {ARGUMENTS_VARIABLE}.")
    arguments = _configured_arguments() if provider == configured_provider() else {}
    keys = _KEY_VARIABLES.get(provider, ())
    if keys and not arguments.get("api_key") and not any(map(os.environ.get, keys)):
        raise ValueError(f"Its key is missing. Set {keys[0]}.")
    # With no keyword at all, chatlas would read the variable itself.
    arguments.setdefault("kwargs", None)
    return ChatAuto(name, **arguments)


def _configured_arguments() -> dict[str, Any]:
    try:
        arguments = orjson.loads(os.environ.get(ARGUMENTS_VARIABLE, "").strip() or "{}")
    except ValueError:
        arguments = None
    if not isinstance(arguments, dict):
        raise ValueError(f'{ARGUMENTS_VARIABLE} must be a JSON object, as in {{"api_key": "..."}}.')
    return arguments
