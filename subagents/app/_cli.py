"""The `subagents` command."""

import socket
from typing import Any

import click
import uvicorn

from ._app import create_app
from ._settings import StartupError

# shinychat allows 30 MB of attachments in a message, which is 40 MB as base64.
MAX_MESSAGE_BYTES = 48 * 1024**2


@click.group()
@click.version_option(package_name="shiny-subagents")
def main() -> None:
    """A chat app whose subagents' work is saved with each conversation."""


@main.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to serve on.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
@click.option("--model", metavar="PROVIDER/MODEL", help="Without one, a keyword router answers.")
@click.option("--store", metavar="URL", help="Where conversations go: sqlite:///file.db.")
@click.option("--disclosure", metavar="full|outcomes|none", help="What users see of subagents.")
@click.option("--inspect-groups", metavar="A,B", help="Groups that always see everything.")
@click.option("--trust-proxy/--no-trust-proxy", default=None, help="Believe credential headers.")
@click.option("--owner", help="One history for every visitor, for your own machine.")
@click.option("--model-titles/--no-model-titles", default=None, help="Let the model write titles.")
def run(host: str, port: int, **settings: Any) -> None:
    """Serve the app. Each option after --port replaces its environment variable."""
    app = create_app(**settings)
    ipv6 = ":" in host
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ipv6 else socket.AF_INET
        )
    except OSError as error:
        reason = error.strerror or str(error)
        raise StartupError(f"Cannot serve on port {port}: {reason}. Try another --port.") from None
    with listener:
        name = f"[{host}]" if ipv6 else host
        click.echo(f"Serving on http://{name}:{listener.getsockname()[1]}")
        config = uvicorn.Config(app, log_level="warning", ws_max_size=MAX_MESSAGE_BYTES)
        try:
            uvicorn.Server(config).run(sockets=[listener])
        except KeyboardInterrupt:
            click.echo("Stopped.")
