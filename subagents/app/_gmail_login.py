"""The commands that let the Gmail subagent read one owner's mailbox, and end that."""

import webbrowser
from typing import Any

import click

from .._errors import describe
from .._exceptions import SubagentsError
from ..history import USER, is_namespaced, user_owner
from ..runtime import wait_for
from ..specialists import GMAIL_SCOPE, GMAIL_SERVICE, Mailbox
from ..storage import write_sign_in
from ._gmail_client import read_client
from ._settings import StartupError, read_settings
from ._terminal import echo, opened, store_option

WAIT_SECONDS = 600

GUIDE = """\
Gmail needs an OAuth client of your own. Once, at https://console.cloud.google.com:
  1. Make a project, and enable the Gmail API in it.
  2. Set up its consent screen, with the mailbox's address as a test user.
  3. Make an OAuth client of the type "Desktop app", and download its JSON file.
"""


@click.command("gmail-login")
@click.argument("owner")
@click.option("--client-secret", metavar="FILE", help="The JSON file of your OAuth client.")
@click.option(
    "--browser/--no-browser", default=True, help="Open the sign-in page, or only print it."
)
@click.option("--port", default=0, type=click.IntRange(0, 65535), help="For Google's reply.")
@store_option
def gmail_login(
    owner: str, client_secret: str | None, browser: bool, port: int, **flags: Any
) -> None:
    """Let one owner's subagents read a Gmail mailbox.

    OWNER is the name that they sign in to the app with, or the one given to --owner.
    """
    settings, name = read_settings(**flags), _owner(owner)
    if client_secret is None:
        echo(GUIDE)
        client_secret = click.prompt("The path of that file")
    client = read_client(client_secret, "installed")
    with opened(settings, create=True) as database:
        credentials = _sign_in(client, browser, port)
        try:
            profile = wait_for(Mailbox(settings.gmail_url, credentials).get("profile")) or {}
        except SubagentsError as refusal:
            raise StartupError(f"Nothing was saved. {refusal}") from None
        write_sign_in(database, name, GMAIL_SERVICE, credentials)
    echo(f"{name} can now read {profile.get('emailAddress', 'that mailbox')}.")
    if (
        name.startswith(USER)
        and not settings.trust_proxy
        and settings.owner != name.removeprefix(USER)
    ):
        echo(f"On your own machine, start the app with --owner {name.removeprefix(USER)}.")


@click.command("gmail-logout")
@click.argument("owner")
@store_option
def gmail_logout(owner: str, **flags: Any) -> None:
    """Delete an owner's Gmail sign-in."""
    with opened(read_settings(**flags)) as database:
        if not write_sign_in(database, _owner(owner), GMAIL_SERVICE, None):
            raise StartupError(f"{_owner(owner)} has no Gmail sign-in.")
    echo("Deleted. To withdraw the consent too, see https://myaccount.google.com/connections")


def _owner(name: str) -> str:
    name = name.strip()
    if not name:
        raise StartupError("Name the owner.")
    return name if is_namespaced(name) else user_owner(name)


def _sign_in(client: dict[str, Any], browser: bool, port: int) -> dict[str, str]:
    try:
        from google_auth_oauthlib.flow import InstalledAppFlow  # type: ignore[import-untyped]
    except ImportError:
        raise StartupError("Signing in needs an extra: pip install google-auth-oauthlib") from None
    try:
        flow = InstalledAppFlow.from_client_config({"installed": client}, [GMAIL_SCOPE])
        granted = flow.run_local_server(
            host="127.0.0.1",
            port=port,
            open_browser=browser and _has_browser(),
            authorization_prompt_message="Sign in, and allow reading mail, at:\n{url}",
            success_message="You can close this page, and go back to the terminal.",
            timeout_seconds=WAIT_SECONDS,
            prompt="consent",  # Or a second sign-in gets no refresh token.
        )
    except Exception as error:
        raise StartupError(f"The sign-in did not finish. {describe(error)}") from None
    if not granted.refresh_token:
        raise StartupError("Google gave no lasting access. Try again.")
    kept = {key: client[key] for key in ("client_id", "client_secret", "token_uri")}
    return kept | {"refresh_token": granted.refresh_token}


def _has_browser() -> bool:
    try:
        return bool(webbrowser.get())
    except webbrowser.Error:
        return False
