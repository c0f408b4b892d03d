"""Agents and skills from Markdown files. Internal: its public names are in `subagents`."""

from ._load import Tools, load_subagents, passed_over_in
from ._problems import AsMeant, PassedOver, Problem
from ._skills import load_skills

__all__ = [
    "AsMeant",
    "PassedOver",
    "Problem",
    "Tools",
    "load_skills",
    "load_subagents",
    "passed_over_in",
]
