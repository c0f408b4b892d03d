import pytest

from ..support.installs import copy_project


@pytest.fixture
def project(tmp_path):
    """A copy of the checkout, with what a developer's would have lying about."""
    folder = copy_project(tmp_path / "project")
    for name in (
        ".env",
        "token.json",
        "conversations.db",
        ".shinychat/conversations/a/record.json",
        "subagents/.env",
        "subagents/ui/www/client_secret.json",
        "storage/chats.db",
    ):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("private-marker")
    return folder
