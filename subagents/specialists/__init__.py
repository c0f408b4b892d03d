"""Ready-made subagents. Each works with a model, and with the keyword router."""

from typing import TYPE_CHECKING

from .._lazy import lazy_names

if TYPE_CHECKING:
    from ._calculator import calculator
    from ._clock import clock
    from ._gmail import gmail
    from ._quiz import quiz
    from ._search import search
    from ._weather import weather
else:
    __getattr__ = lazy_names(
        __name__,
        {
            "._calculator": "calculator",
            "._clock": "clock",
            "._gmail": "gmail",
            "._quiz": "quiz",
            "._search": "search",
            "._weather": "weather",
        },
    )

__all__ = ["calculator", "clock", "gmail", "quiz", "search", "weather"]
