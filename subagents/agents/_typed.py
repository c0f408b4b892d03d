"""Holds an agent to an answer that fits a pydantic model."""

from functools import partial

import orjson
from pydantic import BaseModel, JsonValue, RootModel

from .._errors import Refusal
from .._threads import in_thread
from ..records import Outcome, well_formed
from ..tools import json_text
from ._extract import extract

MAX_REPAIRS = 2


class TypedAnswer:
    """The `Review` of one delegation."""

    def __init__(self, shape: type[BaseModel]) -> None:
        schema = json_text(shape.model_json_schema())
        self.instruction = f"Your final answer must be one JSON object of this schema:\n{schema}"
        self.text = ""
        self.data: JsonValue = None
        self._shape = shape
        self._repairs = 0

    async def complaint_about(self, answer: str) -> str | None:
        try:
            self.text, self.data = await in_thread(partial(self._read, answer))
        except ValueError as fault:
            if self._repairs == MAX_REPAIRS:
                name = self._shape.__name__
                raise Refusal(f"No valid {name} came in {MAX_REPAIRS + 1} tries. {fault}") from None
            self._repairs += 1
            return f"That cannot be used. {fault} Send the whole object again, corrected."
        return None

    def _read(self, answer: str) -> tuple[str, JsonValue]:
        value = extract(well_formed(answer), self._shape)
        try:
            text = value.model_dump_json(by_alias=True)
            outcome = Outcome(status="completed", data=value.model_dump(mode="json", by_alias=True))
            Outcome.model_validate_json(orjson.dumps(outcome.model_dump()))
        except (TypeError, ValueError):
            raise ValueError("It is too deep, or has a number that JSON cannot keep.") from None
        return text, outcome.data


def check_output(output: object) -> None:
    is_model = isinstance(output, type) and issubclass(output, BaseModel)
    if output is not None and (not is_model or issubclass(output, RootModel)):  # type: ignore[arg-type]
        raise TypeError(f"output must be a pydantic model with fields, not {output!r}.")
