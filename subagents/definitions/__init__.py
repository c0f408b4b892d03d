"""Agents and skills from Markdown files."""

from ._load import Loaded, load_subagents
from ._problems import Problem
from ._skills import load_skills

__all__ = ["Loaded", "Problem", "load_skills", "load_subagents"]
