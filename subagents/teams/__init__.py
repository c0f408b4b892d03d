"""Agents that work together. A team is an agent, and each of its parts is a delegation."""

from ._live import LiveTeam
from ._team import Team

__all__ = ["LiveTeam", "Team"]
