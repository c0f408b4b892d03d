"""The settings of subtasks, and the model that they come to."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from chatlas import Chat
from pydantic import BaseModel, ConfigDict, Field, InstanceOf, PrivateAttr

from .._threads import in_thread
from ..models import AnyChat, AnyProvider, Model, endpoint_of, open_chat, protocol_of, redirected
from ..runtime import Count

_FIELDS = ("model", "base_url", "headers", "parameters")


class Subtasks(BaseModel):
    """How an agent's short-lived copies of itself run.

    A field left out comes from the lead's `subtask_defaults`, and else from the agent itself.
    Nothing is taken from settings that are for another provider.

    Args:
        max_depth: How many levels of subtasks there may be. By default, 1.
        model: A model's name, "provider/model", or a chatlas Chat that settles all the rest.
        provider: As chatlas's `ChatAuto` names it. With this, `model` is taken as it stands.
        base_url, headers: Where requests go, and what they carry besides the provider's key.
        parameters: Those of chatlas's `set_model_params()`, and any of the provider's own.

    Example:
        >>> Subagent("auditor", "Audits code.", subtasks=Subtasks(model="gpt-4.1-mini"))
    """

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, hide_input_in_errors=True)

    max_depth: Count | None = None
    model: str | InstanceOf[Chat] | None = None  # type: ignore[type-arg]
    provider: str | None = None
    base_url: str | None = Field(default=None, pattern=r"^https?://")
    headers: dict[str, str] | None = Field(default=None, repr=False)
    parameters: dict[str, Any] | None = None
    _opened: dict[str, AnyChat] = PrivateAttr(default_factory=dict)


def max_depth_of(layers: Sequence[Subtasks]) -> int:
    return next((layer.max_depth for layer in layers if layer.max_depth is not None), 1)


def as_subtasks(given: object) -> Subtasks | None:
    if not isinstance(given, Subtasks | bool):
        raise TypeError(f"subtasks must be True, False or a Subtasks, not {given!r}.")
    if isinstance(given, Subtasks):
        return given
    return Subtasks() if given else None


class _Choice(NamedTuple):
    provider: str
    base: Model | None  # None if the provider has yet to be opened
    changes: dict[str, Any]
    source: Subtasks  # the settings that named the provider


def resolved(layers: Sequence[Subtasks], parent: Model) -> Subtasks:
    """What `layers`, the agent's own first, come to. It opens nothing."""
    provider, base, changes, _ = _choose(layers, parent)
    fields: dict[str, Any] = {}
    if base:
        base_url, headers = endpoint_of(base.provider)
        params = dict(base.params)
        headers |= params.pop("extra_headers", None) or {}
        fields = dict(zip(_FIELDS, (base.provider.model, base_url, headers, params), strict=True))
    return Subtasks(max_depth=max_depth_of(layers), provider=provider, **fields | changes)


async def subtask_model(layers: Sequence[Subtasks], parent: Model) -> Model:
    name, model, changes, source = _choose(layers, parent)
    if model is None:
        name = f"{name}/{changes['model']}" if "model" in changes else name
        opened = source._opened  # noqa: SLF001
        if name not in opened:
            opened.setdefault(name, await in_thread(lambda: open_chat(name)))
        model = Model.of(opened[name])
    if not changes:
        return model

    provider, params = copy.copy(model.provider), dict(model.params)
    provider.model = changes.get("model", provider.model)
    if "parameters" in changes:
        kept = {key: params[key] for key in ["extra_headers"] if key in params}
        params = kept | _translated(provider, changes["parameters"])
    if "headers" in changes:
        params.pop("extra_headers", None)
    model = replace(model, provider=provider, params=params)
    if "base_url" in changes or "headers" in changes:
        return redirected(model, changes.get("base_url"), changes.get("headers"))
    return model


def _choose(layers: Sequence[Subtasks], parent: Model) -> _Choice:
    parsed = [*map(_parsed, layers), _Choice(_name_of(parent.provider), parent, {}, layers[0])]
    chosen = next(layer for layer in parsed if layer.provider)
    changes: dict[str, Any] = {}
    for layer in parsed:
        if not layer.provider or _same(layer.provider, chosen.provider):
            changes = layer.changes | changes
            if layer.base:
                return chosen._replace(base=layer.base, changes=changes)
    return chosen._replace(changes=changes)


def _parsed(settings: Subtasks) -> _Choice:
    changes = {name: value for name, value in settings if name in _FIELDS and value is not None}
    provider, base = settings.provider or "", None
    if isinstance(settings.model, Chat):
        base = Model.of(changes.pop("model")).for_child()
        provider = _name_of(base.provider)
    elif settings.model and "/" in settings.model and not provider:
        provider, _, changes["model"] = settings.model.partition("/")
    return _Choice(provider, base, changes, settings)


def _name_of(provider: AnyProvider) -> str:
    native = provider.name in ("OpenAI", "Anthropic", "Google/Gemini")
    return (protocol_of(provider) if native else None) or str(provider.name).lower()


def _same(one: str, other: str) -> bool:
    return one.replace("-", "").lower() == other.replace("-", "").lower()


def _translated(provider: AnyProvider, parameters: dict[str, Any]) -> dict[str, Any]:
    standard = provider.supported_model_params()
    chat: AnyChat = Chat(provider, None, {k: v for k, v in parameters.items() if k not in standard})
    chat.set_model_params(**{k: v for k, v in parameters.items() if k in standard})
    return Model.of(chat).params
