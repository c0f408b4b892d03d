"""The app's settings, read once from the environment. docs/settings.md lists them."""

from typing import Annotated, Any, Literal

from platformdirs import user_data_path
from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from ..history._owner import on_connect
from ..runtime._providers import MODEL_VARIABLE


class StartupError(SystemExit):
    """The app cannot start. Python prints the one-line message, and no traceback."""

    def __init__(self, message: str) -> None:
        super().__init__(f"subagents: {' '.join(message.split())}")


def _default_store() -> str:
    return f"sqlite:///{user_data_path('shiny-subagents', appauthor=False) / 'conversations.db'}"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SUBAGENTS_", env_ignore_empty=True, frozen=True)

    model: str | None = Field(default=None, validation_alias=MODEL_VARIABLE)
    store: str = Field(default_factory=_default_store)
    disclosure: Literal["full", "outcomes", "none"] = "full"
    inspect_groups: Annotated[frozenset[str], NoDecode] = frozenset()
    trust_proxy: bool = Field(default_factory=on_connect)
    owner: str | None = None
    model_titles: bool = False
    max_store_mb: float | None = Field(default=None, gt=0, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _trimmed(cls, value: object) -> object:
        return value.strip() if isinstance(value, str) else value

    @field_validator("disclosure", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> object:
        return value.lower() if isinstance(value, str) else value

    @field_validator("inspect_groups", mode="before")
    @classmethod
    def _listed(cls, value: object) -> object:
        """Takes `a, b` and `["a", "b"]`."""
        if isinstance(value, str):
            return {group.strip(" \"'") for group in value.strip(" []").split(",")} - {""}
        return value


def variable_of(setting: str) -> str:
    return (
        MODEL_VARIABLE if setting in ("model", MODEL_VARIABLE) else f"SUBAGENTS_{setting.upper()}"
    )


def read_settings(**flags: Any) -> Settings:
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        variable = variable_of(str(fault["loc"][0]))
        raise StartupError(f"{variable} is not valid. {fault['msg']}.") from None
