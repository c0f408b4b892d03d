"""Ready-made subagents. All but the team also work with the keyword router."""

from typing import TYPE_CHECKING

from .._lazy import lazy_names, names_in

if TYPE_CHECKING:
    from ._calculator import calculator
    from ._clock import clock
    from ._gmail import gmail
    from ._quiz import quiz
    from ._research import research_team
    from ._search import search
    from ._weather import weather
else:
    __dir__ = names_in(__name__)
    __getattr__ = lazy_names(
        __name__,
        {
            "._calculator": "calculator",
            "._clock": "clock",
            "._gmail": "gmail",
            "._quiz": "quiz",
            "._research": "research_team",
            "._search": "search",
            "._weather": "weather",
        },
    )

__all__ = ["calculator", "clock", "gmail", "quiz", "research_team", "search", "weather"]
