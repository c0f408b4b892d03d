"""Every public name has to keep working, so none is added by accident."""

import importlib

import pytest

PUBLIC = {
    "subagents": "ApprovalRequest CodeAgent DelegationDisclosure DisclosureError LeadAgent Limits "
    "MCPServer Memory RunningAgent Skill Subagent Subtasks current_agent isolated load_skills "
    "load_subagents mask_secrets run_agent run_agents run_agents_async subagent_chat "
    "subagent_chat_history",
    "subagents.app": "create_app",
    "subagents.definitions": "Loaded Problem load_skills load_subagents",
    "subagents.records": "Approval Card DelegationDisclosure DelegationRecord DisclosureError "
    "File Gap Message Outcome Reference Retention Step Thinking ToolCall Usage mask_secrets",
    "subagents.specialists": "calculator clock gmail quiz research_team search weather",
    "subagents.teams": "LiveTeam Team",
    "subagents.testing": "ScriptedChat call delegate",
    "subagents.ui": "subagent_chat_button subagent_chat_server subagent_chat_ui",
    "storage": "StoreError open_store",
}


@pytest.mark.parametrize(("name", "names"), PUBLIC.items())
def test_the_public_names(name, names):
    module = importlib.import_module(name)
    assert module.__all__ == names.split()
    assert all(hasattr(module, public) for public in module.__all__)
