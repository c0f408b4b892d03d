"""Checks the arguments that a model gives a tool, by the tool's type hints and its schema."""

import re
import typing
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from chatlas import Tool
from jsonschema import Draft202012Validator, validators
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python
from referencing import Registry

from .._errors import Refusal
from ._callables import parameters_of

# jsonschema's multipleOf is exact, and finds that 19.99 is no multiple of 0.01.
_Validator = validators.extend(Draft202012Validator, {"multipleOf": lambda *_: ()})  # type: ignore[no-untyped-call]
_models: WeakKeyDictionary[Tool, type[BaseModel]] = WeakKeyDictionary()


def validated(tool: Tool, given: Any) -> dict[str, Any]:
    """The arguments to call the tool with, converted to its types."""
    if tool not in _models:
        _models[tool] = _model_of(tool.func)
    model = _models[tool]
    try:
        checked = model.model_validate(given)
    except ValidationError as error:
        faults = [
            f"{'.'.join(map(str, fault['loc'])) or 'arguments'}: {fault['msg']}"
            for fault in error.errors()
        ]
    else:
        fields = model.model_fields.items()
        arguments = {str(field.alias): getattr(checked, key) for key, field in fields}
        # A tool that takes **arguments, as ours and MCP's do, checks those itself.
        faults = _schema_faults(tool, given, arguments)
        if not faults:
            return arguments | (checked.model_extra or {})
    raise Refusal(f"Invalid arguments for {tool.name}. {'; '.join(faults)}.")


def as_it_would_run(tool: Tool, given: Any) -> dict[str, Any]:
    """For a rule or a person to judge. A tool that converts its own arguments, as an MCP server
    does, could otherwise read "500" as a number that the rule never saw."""
    arguments = validated(tool, given)
    if _models[tool].model_config.get("extra") != "allow":
        return arguments
    schema: dict[str, Any] = tool.schema["function"].get("parameters", {})
    # With no registry, a $ref to a URL would be fetched.
    fault = next(_Validator(schema, registry=Registry()).iter_errors(given), None)
    if fault:
        raise Refusal(f"Invalid arguments for {tool.name}. {fault.json_path}: {fault.message}.")
    fields = schema.get("properties", {}).items()
    return {
        k: v["default"] for k, v in fields if isinstance(v, dict) and "default" in v
    } | arguments


def _schema_faults(tool: Tool, given: dict[str, Any], converted: dict[str, Any]) -> list[str]:
    """chatlas keeps the rules of `Tool.from_func(..., model=...)` only in the schema."""
    schema: dict[str, Any] = tool.schema["function"].get("parameters", {})
    whole = _Validator(schema)
    faults = []
    for name, rules in schema.get("properties", {}).items():
        if given.get(name) is not None and name in converted:
            check = whole.evolve(schema=rules)
            with suppress(re.error):  # Not every pattern in a schema is one that Python reads.
                fault = next(check.iter_errors(given[name]), None)
                if fault and not check.is_valid(to_jsonable_python(converted[name], fallback=str)):
                    faults.append(f"{name}: {fault.message}")
    return faults


def _model_of(function: Callable[..., Any]) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    config = ConfigDict(arbitrary_types_allowed=True, extra="forbid")
    for index, parameter in enumerate(parameters_of(function)):
        if parameter.kind is parameter.VAR_KEYWORD:
            config["extra"] = "allow"
        elif parameter.kind is not parameter.VAR_POSITIONAL:
            name, default = parameter.name, parameter.default
            hint = Any if parameter.annotation is parameter.empty else parameter.annotation
            # By alias, since a parameter may be named `_intent`, `copy` or `schema`.
            if isinstance(default, FieldInfo):
                fields[f"p{index}"] = typing.Annotated[hint, default, Field(alias=name)]
            elif default is parameter.empty:
                fields[f"p{index}"] = (hint, Field(alias=name))
            else:
                fields[f"p{index}"] = (hint, _as_given(default, name))
    return create_model("Arguments", __config__=config, **fields)


def _as_given(default: object, name: str) -> Any:
    # pydantic would copy a plain default, and it may be a connection or a cache.
    return Field(default_factory=lambda: default, alias=name)
