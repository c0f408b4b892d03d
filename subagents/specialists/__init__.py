"""Ready-made subagents. Each works with a model, and with the keyword router."""

from ._calculator import calculator
from ._clock import clock
from ._quiz import quiz

__all__ = ["calculator", "clock", "quiz"]
