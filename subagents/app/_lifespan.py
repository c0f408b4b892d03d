"""What the app does as its process ends. Shiny's own hook for that cannot wait for anything."""

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..conversations import registry


def with_last_saves(app: ASGIApp) -> ASGIApp:
    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        async def receive_after_saving() -> Message:
            message = await receive()
            if message["type"] == "lifespan.shutdown":
                await registry.shut_down()
            return message

        await app(scope, receive_after_saving if scope["type"] == "lifespan" else receive, send)

    return wrapped
