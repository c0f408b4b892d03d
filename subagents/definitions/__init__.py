"""Agents and skills from Markdown files. Internal: its public names are in `subagents`."""

from ._load import load_subagents
from ._skills import load_skills

__all__ = ["load_skills", "load_subagents"]
