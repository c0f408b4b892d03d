"""Agents that work together. A team is an agent, and each of its parts is a delegation.

Only the names in `__all__` are public. The others are for the project's own packages.
"""

from .._lazy import names_in
from ._live import LiveTeam
from ._team import Manager as Manager, Mode as Mode, Team, as_self_improving as as_self_improving

__all__ = ["LiveTeam", "Team"]

__dir__ = names_in(__name__)
