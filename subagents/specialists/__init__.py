"""Ready-made subagents. All but the team also work with the keyword router."""

from typing import TYPE_CHECKING

from .._lazy import lazy_names, names_in

# Those that are not in `__all__` are for the project's other packages.
if TYPE_CHECKING:
    from ._analyst import analyst
    from ._batch import (
        run_agent as run_agent,
        run_agents as run_agents,
        run_agents_async as run_agents_async,
    )
    from ._calculator import calculator
    from ._clock import TIME_ZONE as TIME_ZONE, clock
    from ._gmail import (
        GMAIL_SCOPE as GMAIL_SCOPE,
        GMAIL_SERVICE as GMAIL_SERVICE,
        Mailbox as Mailbox,
        gmail,
    )
    from ._http import fetch as fetch
    from ._places import MAX_PLACE_CHARS as MAX_PLACE_CHARS
    from ._quiz import quiz
    from ._research import research_team
    from ._router import keyword_chat as keyword_chat
    from ._search import search
    from ._settings import Services as Services, listed as listed
    from ._weather import PLACE as PLACE, weather
else:
    __dir__ = names_in(__name__)
    __getattr__ = lazy_names(
        __name__,
        {
            "._analyst": "analyst",
            "._batch": "run_agent run_agents run_agents_async",
            "._calculator": "calculator",
            "._clock": "TIME_ZONE clock",
            "._gmail": "GMAIL_SCOPE GMAIL_SERVICE Mailbox gmail",
            "._http": "fetch",
            "._places": "MAX_PLACE_CHARS",
            "._quiz": "quiz",
            "._research": "research_team",
            "._router": "keyword_chat",
            "._search": "search",
            "._settings": "Services listed",
            "._weather": "PLACE weather",
        },
    )

__all__ = ["analyst", "calculator", "clock", "gmail", "quiz", "research_team", "search", "weather"]
