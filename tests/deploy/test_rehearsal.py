"""A rehearsal of a deployment: real rsconnect, nginx, PostgreSQL and Chromium, but no Connect."""

import os
import sys

import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus

from ..support.apps import records_in
from ..support.connect import Proxy
from ..support.installs import clean_venv, run
from ..support.visitors import signed_in, titles_for

SUMS = {"user-a": ("41 * 19 + 7", "786"), "user-b": ("156 * 23", "3588")}


@pytest.fixture
def deploy(project, uploads, tmp_path):
    """Uploads the project, and unpacks the bundle in place of the last."""

    def upload():
        options = ["--server", uploads.url, "--api-key", "test", "--no-verify"]
        # rsconnect would otherwise look for a newer release of itself.
        env = os.environ | {"HOME": str(tmp_path), "RSCONNECT_DISABLE_VERSION_CHECK": "1"}
        run(sys.executable, "scripts/deploy.py", *options, cwd=project, env=env)
        folder = uploads.unpack(tmp_path / "bundle")
        top = {"app.py", "manifest.json", "requirements.txt", "storage", "subagents"}
        assert {path.name for path in folder.iterdir()} == top
        assert not any(
            b"private-marker" in f.read_bytes() for f in folder.rglob("*") if f.is_file()
        )
        return folder

    return upload


def test_two_users_keep_their_own_records_over_a_redeploy(
    project, uploads, deploy, postgres_url, serve, visit, new_context, tmp_path
):
    bundle = deploy()
    python = clean_venv(tmp_path / "venv", "-r", bundle / "requirements.txt")
    env = {
        "POSIT_PRODUCT": "CONNECT",
        "SUBAGENTS_STORE": postgres_url,
        "SUBAGENTS_DAILY_REPLIES": "1",
    }
    options = {"command": python.with_name("shiny"), "cwd": bundle, "env": env}
    first, second = (serve("app.py", **options) for _ in range(2))

    with Proxy(tmp_path / "nginx", first.port, second.port) as proxy:
        failures = []

        def browser(user, process):
            context = new_context()
            cookies = {"user": user, "process": str(process)}
            context.add_cookies(
                [{"name": k, "value": v, "url": proxy.url} for k, v in cookies.items()]
            )
            context.on("response", lambda r: r.status >= 400 and failures.append(r.url))
            return context

        addresses = {}
        for process, (user, (question, answer)) in enumerate(SUMS.items()):
            tab = visit(proxy.url, browser(user, process))
            tab.ask(f"What is {question}?", answer)
            addresses[user] = tab.page.url
            tab.page.close()

        source = (project / "app.py").read_text()
        (project / "app.py").write_text(source.replace("Shiny subagents", "Second release"))
        for app in (first, second):
            app.stop()
        deploy()
        for app in (first, second):
            app.start()
        assert (uploads.contents_made, len(uploads.bundles)) == (1, 2)

        stored = dict(zip(SUMS, first.conversations(), strict=True))
        for process, user, other in ((1, "user-a", "user-b"), (0, "user-b", "user-a")):
            question, answer = SUMS[user]
            tab = visit(addresses[user], browser(user, process))
            expect(tab.page).to_have_title("Second release")
            tab.open_panel()
            tab.expect_rows({f"Calculate {question}": "completed"})
            tab.pick(question)
            expect(tab.transcript).to_contain_text(answer)
            tab.ask("What is 1 + 1?", "your daily limit of 1 reply")

            tab.go(addresses[other])
            reach_for(stored[other], tab)
            assert not any(SUMS[other][0] in frame for frame in tab.frames)

        for user, (question, _) in SUMS.items():
            assert titles_for(proxy, "any", {"Cookie": f"user={user}"}) == [f"What is {question}?"]
        assert titles_for(proxy, "user:user-a", signed_in("user-a")) == []
        with pytest.raises(InvalidStatus, match="403"):
            titles_for(proxy, "any", {"Cookie": "user=user-a", "Origin": "http://127.0.0.1:1"})

    assert failures == []
    assert not any(question in first.log + second.log for question, _ in SUMS.values())


def reach_for(conversation, tab):
    """Name someone else's conversation and delegation in every input that takes one."""
    (record,) = records_in(conversation)
    for action in ("select", "rename", "delete"):
        tab.set_input(f"chat_history_{action}", {"id": conversation.id, "title": "Taken"})
    tab.set_input("subagents-panel_pick", {"id": record.delegation_id})
    tab.set_input("subagents-panel_result", {"id": record.delegation_id, "part": "answer"})
    tab.wait_for_frame("You may not open this result.")
