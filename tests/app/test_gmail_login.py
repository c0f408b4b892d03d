import json
import sys
import threading
import urllib.request
import webbrowser

import pytest

from subagents import Memory, run_agent
from subagents.app._gmail_client import read_client
from subagents.app._settings import StartupError
from subagents.specialists import gmail

from ..support.gmail import message

CLIENT = {"client_id": "id", "client_secret": "GOCSPX-made-up", "auth_uri": "a", "token_uri": "t"}
WEB = json.dumps({"web": CLIENT})


@pytest.fixture
def client_file(cli, services, tmp_path, monkeypatch):
    """With a browser that follows the sign-in page's redirect."""

    class Browser:
        def open(self, url, **_):
            visit = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
            threading.Thread(target=lambda: visit(url).close()).start()

    monkeypatch.setattr(webbrowser, "get", lambda *_: Browser())
    monkeypatch.setenv("OAUTHLIB_INSECURE_TRANSPORT", "1")  # The local server has no TLS.
    services.google.account(message(1, "Welcome"))
    path = tmp_path / "my client.json"
    path.write_text(json.dumps({"installed": services.google.client}), "utf-16")
    return path


def test_a_guided_sign_in_lets_that_owner_read_until_they_sign_out(cli, client_file, store):
    def outcome():
        return run_agent(
            gmail, "Check my email", memory=Memory(store, "user:me"), timeout=60
        ).outcome

    output = cli("gmail-login", "me", input=f"'{client_file}' \n")
    for text in ("Desktop app", "user:me can now read someone@example.com", "--owner me"):
        assert text in output
    assert "Welcome" in outcome().answer
    cli("gmail-logout", "me")
    assert "not set up" in outcome().error
    assert "has no Gmail sign-in" in cli("gmail-logout", "me", code=1)


def test_a_sign_in_that_fails_says_why_and_saves_nothing(cli, client_file, services, monkeypatch):
    def refusal():
        return cli("gmail-login", "me", "--client-secret", client_file, code=1)

    services.faults["gmail"] = [(403, {})]
    assert "Enable the Gmail API" in refusal()
    services.google.consents = False
    assert "access_denied" in refusal()
    monkeypatch.setitem(sys.modules, "google_auth_oauthlib.flow", None)
    assert "pip install" in refusal()
    client_file.write_text(json.dumps({"web": services.google.client}))
    assert "Desktop app" in refusal()
    cli("gmail-logout", "me", code=1)


@pytest.mark.parametrize("given", [f"\n{WEB}\n", f"\ufeff{WEB}", WEB.replace("-up", "-up ")])
def test_a_client_is_read_as_it_is_pasted(given):
    assert read_client(given, "web") == CLIENT


@pytest.mark.parametrize(
    ("given", "said"),
    [
        (json.dumps({"installed": CLIENT}), 'Its type is "Desktop app"'),
        (json.dumps({"type": "service_account"}), "service account"),
        (json.dumps(CLIENT | {"refresh_token": "r"}), "saved sign-in"),
        (json.dumps({"web": CLIENT | {"client_secret": ""}}), "has no client_secret"),
        (WEB.replace("}}", "}\n"), "is not JSON at line 1, column"),
        (WEB[1:], "neither the path of a file nor JSON"),
        (CLIENT["client_secret"], "neither the path of a file nor JSON"),
        ("~nobody-here/client.json", "client.json cannot be read"),
    ],
)
def test_a_wrong_client_is_named_and_not_quoted(given, said):
    with pytest.raises(StartupError, match=said) as refusal:
        read_client(given, "web")
    assert CLIENT["client_secret"] not in str(refusal.value)
