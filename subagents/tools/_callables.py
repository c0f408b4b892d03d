"""Makes any callable look like a plain function that takes its arguments by name."""

import inspect
import typing
from collections.abc import Callable
from functools import partial
from inspect import Parameter
from types import SimpleNamespace
from typing import Any

from .._errors import Refusal

AnyFunction = Callable[..., Any]

_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)


def as_function(target: AnyFunction) -> AnyFunction:
    """`target` itself if it is a plain function or method, and otherwise one that calls it.

    What a partial has bound is not among its parameters, and is refused if it is given.
    """
    if _is_plain(target):
        return target
    parameters, bound = parameters_of(target), bound_names(target)
    in_order = [p for p in parameters if p.kind is Parameter.POSITIONAL_ONLY]

    def call(**arguments: Any) -> Any:
        taken = sorted(bound & arguments.keys())
        if taken:
            raise Refusal(f"{taken[0]} is not an argument that you can give.")
        first = [arguments.pop(p.name, p.default) for p in in_order]
        return target(*first, **arguments)

    async def call_async(**arguments: Any) -> Any:
        return await call(**arguments)

    function: Any = call_async if _is_async(target) else call
    function.__name__ = function.__qualname__ = _name_of(target)
    function.__doc__ = _doc_of(target)
    function.__module__ = getattr(_innermost(target), "__module__", __name__)
    function.__signature__ = inspect.Signature(
        [_by_name(p) for p in parameters if p.kind is not Parameter.VAR_POSITIONAL]
    )
    return typing.cast(AnyFunction, function)


def parameters_of(target: AnyFunction) -> list[Parameter]:
    """Those that a caller may still give, with their hints resolved."""
    applied = _partial_in(target)
    if applied is not None:
        parameters = parameters_of(applied.func)
        bound = _bound_by(applied, parameters)
        return [parameter for parameter in parameters if parameter.name not in bound]
    names = getattr(_innermost(target), "__globals__", {})
    return [_resolved(p, names) for p in inspect.signature(target).parameters.values()]


def bound_names(target: AnyFunction) -> set[str]:
    applied = _partial_in(target)
    if applied is None:
        return set()
    return _bound_by(applied, parameters_of(applied.func)) | bound_names(applied.func)


def _is_plain(target: AnyFunction) -> bool:
    if not (inspect.isfunction(target) or inspect.ismethod(target)) or bound_names(target):
        return False
    kinds = [parameter.kind for parameter in inspect.signature(target).parameters.values()]
    return Parameter.POSITIONAL_ONLY not in kinds


def _partial_in(target: AnyFunction) -> "partial[Any] | None":
    """`inspect` would look past one that `update_wrapper` has named, and show what it binds."""
    inner = inspect.unwrap(target, stop=lambda wrapper: isinstance(wrapper, partial))
    candidates = (inner, getattr(inner, "__call__", None))  # noqa: B004, for a partialmethod
    return next((found for found in candidates if isinstance(found, partial)), None)


def _is_async(target: AnyFunction) -> bool:
    """By the outermost code, since a wrapper that blocks may hide an async function."""
    if isinstance(target, partial):
        return _is_async(target.func)
    return inspect.iscoroutinefunction(target) or inspect.iscoroutinefunction(type(target).__call__)


def _bound_by(applied: "partial[Any]", parameters: list[Parameter]) -> set[str]:
    positional = [parameter.name for parameter in parameters if parameter.kind in _POSITIONAL]
    return {*positional[: len(applied.args)], *applied.keywords}


def _innermost(target: AnyFunction) -> Any:
    """The function whose code runs."""
    applied = _partial_in(target)
    if applied is not None:
        return _innermost(applied.func)
    inner = inspect.unwrap(target)
    if inspect.isclass(inner):
        return inner.__init__
    return inner if inspect.isroutine(inner) else type(inner).__call__


def _name_of(target: AnyFunction) -> str:
    name = getattr(target, "__name__", None)
    if isinstance(name, str):
        return name
    return _name_of(target.func) if isinstance(target, partial) else type(target).__name__


def _doc_of(target: AnyFunction) -> str | None:
    if isinstance(target, partial):
        return vars(target).get("__doc__") or _doc_of(target.func)
    is_generated = (target.__doc__ or "").startswith(f"{type(target).__name__}(")  # by @dataclass
    return (None if is_generated else target.__doc__) or _innermost(target).__doc__


def _by_name(parameter: Parameter) -> Parameter:
    if parameter.kind is Parameter.VAR_KEYWORD:
        return parameter
    return parameter.replace(kind=Parameter.KEYWORD_ONLY)


def _resolved(parameter: Parameter, names: dict[str, Any]) -> Parameter:
    """Each by itself, so that one name that cannot be found does not hide the others."""
    if parameter.annotation is Parameter.empty:
        return parameter
    holder = SimpleNamespace(__annotations__={"hint": parameter.annotation})
    try:
        hint = typing.get_type_hints(holder, names, include_extras=True)["hint"]
    except (NameError, TypeError):
        hint = Any
    return parameter.replace(annotation=hint)
