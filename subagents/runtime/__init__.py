"""Starts, runs and records delegations. Internal: import its names from `subagents`."""
