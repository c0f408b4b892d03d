"""Evaluates a sum from its syntax tree. Nothing is executed, and every size has a limit."""

import ast
import math
import operator
import re
from collections.abc import Callable
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

from .._exceptions import SubagentsError

MAX_CHARS = 500
MAX_DIGITS = 1_000
SIGNIFICANT_DIGITS = 15

# Exact for as long as it can be, so that 0.1 + 0.2 is 0.3.
Number = Fraction | float

_MAX_BITS = math.ceil(MAX_DIGITS * math.log2(10))
_TOO_LARGE = f"That needs a number of more than {MAX_DIGITS:,} digits."

CONSTANTS: dict[str, Number] = {"pi": math.pi, "e": math.e}
FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "abs": abs,
    "ceil": math.ceil,
    "cos": math.cos,
    "exp": math.exp,
    "floor": math.floor,
    "ln": math.log,
    "log": math.log10,
    "round": lambda x: math.floor(abs(x) + Fraction(1, 2)) * (1 if x >= 0 else -1),
    "sin": math.sin,
    "sqrt": math.sqrt,
    "tan": math.tan,
}

_SPELLINGS = {
    r"(?<![\d.,])\d{1,3}(?:,\d{3})+(?![\d,])": lambda found: found[0].replace(",", ""),
    r"(?<![\w.])0+(?=\d)": "",
    r"[×·]|\btimes\b|\bmultiplied by\b|(?<=[\d\s)])x(?=[\d\s(])(?!\s*[-+]\s)": "*",
    r"÷|\bdivided by\b": "/",
    r"[−–]|\bminus\b": "-",
    r"\bplus\b": "+",
    r"\^|\bto the power of\b": "**",
    r"²| squared\b": "**2",
    r"³| cubed\b": "**3",
    r"√\s*([\d.]+)": r"sqrt(\1)",
    r"√": "sqrt",
    r"\s*percent\b": "%",
}
# A percentage of something is one value: 100 / 10% of 50 is 20.
_PERCENT_OF = re.compile(r"([\d.]+) ?% ?of ?([\d.]++|\([^()]*\))(?! ?(?:\*\*|%|\w))")
_PERCENT = r"([\d.]+) ?%(?! ?[\w(.])"


class SumError(ValueError, SubagentsError):
    """The sum is refused, for the reason given."""


def _in_symbols(text: str) -> str:
    """A sum as people type it, rewritten in Python's notation."""
    text = " ".join(text.lower().split()).rstrip("=? ").replace("[", "(").replace("]", ")")
    for pattern, replacement in _SPELLINGS.items():
        text = re.sub(pattern, replacement, text)  # type: ignore[call-overload]
    text = _PERCENT_OF.sub(r"(\1/100*\2)", text)
    # Calculators disagree on whether 80 + 15% is 92 or 80.15.
    if re.search(rf"[\d)] ?[-+] ?{_PERCENT}", text):
        raise SumError("Say what the percentage is of, as in 80 + 15% of 80.")
    return re.sub(r"\bmod\b", "%", re.sub(_PERCENT, r"(\1/100)", text))


def evaluate(expression: str) -> str:
    if len(expression) > MAX_CHARS:
        raise SumError(f"A sum may have at most {MAX_CHARS} characters.")
    source = _in_symbols(expression)
    try:
        return _format(_value(ast.parse(source, mode="eval").body, source))
    except SumError:
        raise
    except (SyntaxError, RecursionError, MemoryError):
        raise SumError("That is not a sum that I can read.") from None
    except ZeroDivisionError:
        raise SumError("That divides by zero.") from None
    except OverflowError:
        raise SumError("That number is too large.") from None
    except ValueError:
        raise SumError("That has no answer in real numbers.") from None


def _value(node: ast.expr, source: str) -> Number:
    match node:
        case ast.Constant(value=int() as whole) if not isinstance(whole, bool):
            return _checked(whole)
        case ast.Constant(value=float()):
            written = Decimal(ast.get_source_segment(source, node) or "")
            if abs(written.adjusted()) > MAX_DIGITS:
                raise SumError(_TOO_LARGE)
            return _checked(Fraction(written))
        case ast.Name(id=name) if name in CONSTANTS:
            return CONSTANTS[name]
        case ast.UnaryOp(op=ast.UAdd() | ast.USub() as sign, operand=operand):
            return _value(operand, source) * (-1 if isinstance(sign, ast.USub) else 1)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            return _checked(_OPERATORS[type(op)](_value(left, source), _value(right, source)))
        case ast.Call(func=ast.Name(id=name), args=[argument], keywords=[]) if name in FUNCTIONS:
            given = _value(argument, source)
            result = FUNCTIONS[name](given)
            # Rounding an inexact number does not make its digits exact.
            return _checked(float(result) if isinstance(given, float) else result)
        case ast.Call(func=ast.Constant() | ast.BinOp()):
            raise SumError("Write * before a bracket: 6/2(1+2) can be read in two ways.")
    names = ", ".join([*FUNCTIONS, *CONSTANTS])
    raise SumError(f"A sum may hold only numbers, + - * / // % ^, brackets and {names}.")


def _power(base: Number, exponent: Number) -> object:
    if isinstance(base, Fraction) and isinstance(exponent, Fraction):
        if abs(base) in (0, 1) or (_bits(base) - 1) * abs(exponent) <= _MAX_BITS:
            return base**exponent
        if base.denominator == 1:
            raise SumError(_TOO_LARGE)
    return float(base) ** float(exponent)


_OPERATORS: dict[type[ast.operator], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
}


def _bits(number: Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def _checked(value: object) -> Number:
    if isinstance(value, int | Fraction):
        exact = Fraction(value)
        if _bits(exact) <= _MAX_BITS:
            return exact
        if exact.denominator == 1:
            raise SumError(_TOO_LARGE)
        value = float(exact)
    if not isinstance(value, float):
        raise ValueError("complex")
    if not math.isfinite(value):
        raise OverflowError
    return value


def _format(number: Number) -> str:
    if isinstance(number, Fraction) and number.denominator == 1:
        return str(number)
    context = Context(prec=SIGNIFICANT_DIGITS)
    rounded = context.divide(*map(Decimal, number.as_integer_ratio())).normalize(context)
    return format(rounded, "f" if -7 < rounded.adjusted() < SIGNIFICANT_DIGITS else "e")
