"""The app's settings, read once from the environment. docs/settings.md lists them."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import Field, ValidationError, field_validator
from pydantic_settings import NoDecode

from .._exceptions import SubagentsError
from ..agents import MAX_NOTES, MOST_NOTES
from ..conversations import DailyLimits
from ..history import on_connect
from ..models import (
    ARGUMENTS_VARIABLE,
    MODEL_VARIABLE,
    Price,
    as_prices,
    configured_provider,
    provider_of,
)
from ..records import plain_number
from ..specialists import Services, listed
from ._origins import site_of


class StartupError(SystemExit, SubagentsError):
    """The app cannot start. Python prints the one-line message, and no traceback."""

    def __init__(self, message: str) -> None:
        super().__init__(f"subagents: {' '.join(message.split())}")


class Settings(Services):
    model: str | None = Field(default=None, validation_alias=MODEL_VARIABLE)
    store: str | None = Field(default=None, repr=False)
    disclosure: Literal["full", "outcomes", "none"] = "full"
    inspect_groups: Annotated[frozenset[str], NoDecode] = frozenset()
    audit_groups: Annotated[frozenset[str], NoDecode] = frozenset()
    trust_proxy: bool = Field(default_factory=on_connect)
    owner: str | None = None
    model_titles: bool = False
    keep_running: bool = True
    max_store_mb: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    allowed_origins: Annotated[frozenset[str], NoDecode] = frozenset()
    daily_replies: int | None = Field(default=None, gt=0)
    daily_tokens: int | None = Field(default=None, gt=0)
    daily_cost: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    daily_shared: bool = False
    prices: Annotated[dict[str, Price], NoDecode] = Field(default_factory=dict)
    enabled: bool = True
    agents_dir: Path | None = None
    model_aliases: Annotated[dict[str, str], NoDecode] = Field(default_factory=dict)
    allow_mcp: bool = False
    memory: Literal["off", "on", "auto"] | None = None
    max_notes: int = Field(default=MAX_NOTES, gt=0, le=MOST_NOTES)
    subtasks: bool | None = None
    subtask_model: str | None = None
    self_improving: bool = False
    gmail_client: str | None = Field(default=None, repr=False)

    @field_validator("memory", mode="before")
    @classmethod
    def _switch_or_auto(cls, value: object) -> object:
        word = str(value).strip().lower()
        return {"true": "on", "1": "on", "false": "off", "0": "off"}.get(word, value and word)

    @field_validator("model_aliases", mode="before")
    @classmethod
    def _pairs(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        pairs = [
            [word.strip() for word in item.split("=", 1)]
            for item in value.split(",")
            if item.strip()
        ]
        if not all(len(pair) == 2 and all(pair) for pair in pairs):
            raise ValueError("write it as sonnet=provider/model,haiku=provider/model")
        return dict(pairs)

    @field_validator("prices", mode="before")
    @classmethod
    def _prices(cls, value: object) -> object:
        if isinstance(value, str):
            with suppress(yaml.YAMLError):  # YAML takes JSON, and JSON whose quotes a shell ate.
                value = yaml.safe_load(value)
        return as_prices(value)

    @field_validator("disclosure", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> object:
        return value.lower() if isinstance(value, str) else value

    @field_validator("inspect_groups", "audit_groups", "allowed_origins", mode="before")
    @classmethod
    def _listed(cls, value: object) -> object:
        return listed(value)

    @field_validator("daily_replies", "daily_tokens", "daily_cost", "max_notes", mode="before")
    @classmethod
    def _as_typed(cls, value: object) -> object:
        return plain_number(value) if isinstance(value, str) else value

    @field_validator("allowed_origins")
    @classmethod
    def _addresses(cls, origins: frozenset[str]) -> frozenset[str]:
        bad = sorted(origin for origin in origins if site_of(origin) is None)
        if bad:
            raise ValueError(f"{bad[0]!r} is not an address such as https://chat.example.com")
        return origins

    @property
    def has_daily_limits(self) -> bool:
        return bool(self.daily_replies or self.daily_tokens or self.daily_cost)

    @property
    def daily_limits(self) -> DailyLimits | None:
        if not self.has_daily_limits:
            return None
        amounts = {"replies": self.daily_replies, "tokens": self.daily_tokens}
        return DailyLimits(**amounts, cost=self.daily_cost, shared=self.daily_shared)


def variable_of(setting: str) -> str:
    return (
        MODEL_VARIABLE if setting in ("model", MODEL_VARIABLE) else f"SUBAGENTS_{setting.upper()}"
    )


def apply_flags(flags: dict[str, Any]) -> None:
    """Put them in the environment, where chatlas and an app.py look too."""
    _check_store(flags)
    if flags.get("model") and configured_provider() not in ("", provider_of(flags["model"])):
        os.environ.pop(ARGUMENTS_VARIABLE, None)
    os.environ.update({variable_of(k): str(v) for k, v in flags.items() if v is not None})


def _check_store(flags: dict[str, Any]) -> None:
    # As from a shell variable that is not set. It must not come to mean the default store.
    if flags.get("store") is not None and not flags["store"].strip():
        raise StartupError("The store's URL is empty.")


def read_settings(**flags: Any) -> Settings:
    _check_store(flags)
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        variable = variable_of(str(fault["loc"][0]))
        raise StartupError(f"{variable} is not valid. {fault['msg']}.") from None
