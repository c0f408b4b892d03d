"""The specialists' settings. They come from the environment, in a script as in the app."""

from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from ..tools import CAN_ISOLATE

Isolable = Literal["calculator", "clock", "gmail", "search", "weather"]


def listed(value: object) -> object:
    """Takes `a, b` and `["a", "b"]`."""
    if isinstance(value, str):
        return {item.strip(" \"'") for item in value.strip().strip("[]").split(",")} - {""}
    return value


def _specialists(value: object) -> object:
    words = {"all": get_args(Isolable), "none": ()}
    return (
        words.get(value.strip().lower(), listed(value.lower())) if isinstance(value, str) else value
    )


Address = Annotated[
    str, Field(pattern=r"^https?://[^\s/?#]+[^\s?#]*$"), AfterValidator(lambda u: u.rstrip("/"))
]


class Services(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SUBAGENTS_", env_ignore_empty=True, frozen=True)

    wttr_url: Address = "https://wttr.in"
    open_meteo_url: Address = "https://api.open-meteo.com"
    geocoding_url: Address = "https://geocoding-api.open-meteo.com"
    duckduckgo_url: Address = "https://api.duckduckgo.com"
    gmail_url: Address = "https://gmail.googleapis.com"
    web_results: bool = True
    request_seconds: float = Field(default=5, gt=0, le=600)
    tool_seconds: float = Field(default=30, gt=0, le=3_600)
    isolate: Annotated[frozenset[Isolable], NoDecode, BeforeValidator(_specialists)] = frozenset(
        ["calculator"] if CAN_ISOLATE else []
    )

    @field_validator("*", mode="before")
    @classmethod
    def _trimmed(cls, value: object) -> object:
        return value.strip() if isinstance(value, str) else value
