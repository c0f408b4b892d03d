"""Where a model's requests go."""

from dataclasses import replace

from ._chatlas import protocol_of, with_endpoint
from ._google_config import with_http_options
from ._model import Model


def redirected(model: Model, base_url: str | None, headers: dict[str, str] | None) -> Model:
    """With the same key and connections."""
    match protocol_of(model.provider):
        case None | "bedrock":
            raise ValueError(f"For a base_url or headers with {model.provider.name}, pass a Chat.")
        case "google":
            config = with_http_options(
                model.params.get("config"), base_url=base_url, headers=headers
            )
            return replace(model, params={**model.params, "config": config})
        case _:
            return replace(model, provider=with_endpoint(model.provider, base_url, headers))
