"""One request to a model, in whichever API it speaks, and all that is private to chatlas."""

from ._advice import advice_on
from ._chatlas import (
    AnyChat,
    AnyProvider,
    Callback,
    endpoint_of,
    mcp_origin_of,
    model_params,
    protocol_of,
    streams_structured_output,
    tool_request_callbacks,
    tool_result_callbacks,
)
from ._endpoints import redirected
from ._faults import PAUSED, Objection, Transient, cut_off, objection_in
from ._model import AnyTurn, Model
from ._opening import (
    ARGUMENTS_VARIABLE,
    MODEL_VARIABLE,
    configured_provider,
    open_chat,
    provider_of,
)
from ._other import NO_TEXT
from ._output import Chunk, WasReasoning
from ._prices import Price, Prices, Tokens, as_prices
from ._remarks import is_remark, latest_remarks, remarks_in, shown_by
from ._sendable import REPLAYED, without_reasoning
from ._tracing import mark_failed, model_attributes

__all__ = [
    "ARGUMENTS_VARIABLE",
    "MODEL_VARIABLE",
    "NO_TEXT",
    "PAUSED",
    "REPLAYED",
    "AnyChat",
    "AnyProvider",
    "AnyTurn",
    "Callback",
    "Chunk",
    "Model",
    "Objection",
    "Price",
    "Prices",
    "Tokens",
    "Transient",
    "WasReasoning",
    "advice_on",
    "as_prices",
    "configured_provider",
    "cut_off",
    "endpoint_of",
    "is_remark",
    "latest_remarks",
    "mark_failed",
    "mcp_origin_of",
    "model_attributes",
    "model_params",
    "objection_in",
    "open_chat",
    "protocol_of",
    "provider_of",
    "redirected",
    "remarks_in",
    "shown_by",
    "streams_structured_output",
    "tool_request_callbacks",
    "tool_result_callbacks",
    "without_reasoning",
]
