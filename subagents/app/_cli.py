"""The `subagents` command."""

import os
import socket
from pathlib import Path
from typing import Any

import click
import uvicorn

from .._errors import Refusal
from .._version import __version__
from ..records import DisclosureError
from ..storage import StoreError
from ._app import create_app
from ._copy import copy
from ._delete import delete_owner, prune
from ._deploying import deploy, new
from ._doctor import doctor
from ._env import load_env, misspellings
from ._gmail_login import gmail_login, gmail_logout
from ._inspect import export, list_conversations, show
from ._own_app import app_file, load_app
from ._questions import access_log, reindex, search, usage
from ._settings import StartupError, apply_flags

# shinychat allows 30 MB of attachments in a message, which is 40 MB as base64.
MAX_MESSAGE_BYTES = 48 * 1024**2
# On a slow line, a ping waits behind a long conversation.
PING_SECONDS = 300
SHUT_DOWN_SECONDS = 15

_WITH_AN_APP = ("run", "doctor", "new", "deploy")  # For these, .env is the one beside it.


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (StoreError, Refusal, DisclosureError) as error:
            raise StartupError(str(error)) from None


@click.group(cls=_Commands)
@click.version_option(__version__)
@click.pass_context
def main(context: click.Context) -> None:
    """A chat app whose subagents' work is saved with each conversation."""
    if context.invoked_subcommand not in _WITH_AN_APP:
        load_env(Path.cwd())
        for warning in misspellings():
            click.echo(f"Warning: {warning}", err=True)


@main.command()
@click.option(
    "--app",
    "file",
    type=app_file,
    help="Your own app.py, in place of the built-in app.",
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to serve on.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
@click.option("--model", metavar="PROVIDER/MODEL", help="Without one, a keyword router answers.")
@click.option("--prices", metavar="JSON", help="Of models that chatlas has none for.")
@click.option("--store", metavar="URL", help="sqlite:///file.db, or postgresql://host/database.")
@click.option("--disclosure", metavar="full|outcomes|none", help="What users see of subagents.")
@click.option("--inspect-groups", metavar="A,B", help="Groups that --disclosure does not limit.")
@click.option("--audit-groups", metavar="A,B", help="Groups that have the audit page.")
@click.option("--trust-proxy/--no-trust-proxy", default=None, help="Believe credential headers.")
@click.option("--owner", help="One history for every visitor, for your own machine.")
@click.option("--model-titles/--no-model-titles", default=None, help="Let the model write titles.")
@click.option("--keep-running/--no-keep-running", default=None, help="Let replies outlive tabs.")
@click.option("--max-store-mb", metavar="MB", help="Delete an owner's oldest chats past this size.")
@click.option("--allowed-origins", metavar="A,B", help="Other addresses that the app is served at.")
@click.option("--daily-replies", metavar="N", help="The most replies for one owner in a day.")
@click.option("--daily-tokens", metavar="N", help="The same, in tokens.")
@click.option("--daily-cost", metavar="USD", help="The same, in dollars.")
@click.option("--daily-shared/--no-daily-shared", default=None, help="One for all not signed in.")
@click.option("--enabled/--no-subagents", default=None, help="Switch all subagents on or off.")
@click.option("--agents-dir", metavar="FOLDER", help="Your agents and skills, as Markdown files.")
@click.option("--model-aliases", metavar="A=P/M,...", help="What a file's `model: sonnet` means.")
@click.option("--allow-mcp/--no-allow-mcp", default=None, help="Let files start MCP servers.")
@click.option("--memory", metavar="off|on|auto", help="Whether the lead keeps notes on each user.")
@click.option("--max-notes", metavar="N", help="How many notes an agent keeps on one user.")
@click.option("--subtasks/--no-subtasks", default=None, help="Let the lead start copies of itself.")
@click.option("--subtask-model", metavar="MODEL", help="A cheaper one, for subtasks and notes.")
@click.option("--self-improving/--no-self-improving", default=None, help="For the research team.")
@click.option("--gmail-client", metavar="FILE", help="Lets visitors connect their own Gmail.")
@click.option("--request-seconds", metavar="N", help="How long a specialist waits for a service.")
@click.option("--tool-seconds", metavar="N", help="How long a specialist's tool may take in all.")
@click.option("--isolate", metavar="A,B|all|none", help="Specialists that work in own processes.")
@click.option("--web-results/--no-web-results", default=None, help="Use ddgs, if it is installed.")
@click.option("--wttr-url", metavar="URL", help="The address of wttr.in.")
@click.option("--open-meteo-url", metavar="URL", help="That of Open-Meteo's forecasts.")
@click.option("--geocoding-url", metavar="URL", help="That of Open-Meteo's places.")
@click.option("--duckduckgo-url", metavar="URL", help="That of DuckDuckGo's instant answers.")
@click.option("--gmail-url", metavar="URL", help="That of Gmail's API.")
def run(file: Path | None, host: str, port: int, **settings: Any) -> None:
    """Serve the app. Each option after --port replaces its environment variable."""
    load_env(file.parent if file else Path.cwd())
    apply_flags(settings)
    app = load_app(file) if file else create_app()
    ipv6 = ":" in host
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ipv6 else socket.AF_INET
        )
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise StartupError(
            f"Cannot serve on {host}:{port}: {reason}. Try another --port."
        ) from None
    # asyncio sets this only on sockets of its own. Without it, a second message waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with listener:
        name = f"[{host}]" if ipv6 else host
        click.echo(f"Serving on http://{name}:{listener.getsockname()[1]}")
        config = uvicorn.Config(
            app,
            log_level="warning",
            ws_max_size=MAX_MESSAGE_BYTES,
            ws_ping_timeout=PING_SECONDS,
            timeout_graceful_shutdown=SHUT_DOWN_SECONDS,
        )
        try:
            uvicorn.Server(config).run(sockets=[listener])
        except KeyboardInterrupt:
            click.echo("Stopped.")


for command in (
    new,
    deploy,
    doctor,
    list_conversations,
    show,
    export,
    search,
    usage,
    access_log,
    reindex,
    copy,
    delete_owner,
    prune,
    gmail_login,
    gmail_logout,
):
    main.add_command(command)
