"""Visitors as a proxy presents them."""

import json

from websockets.sync.client import connect


def signed_in(user, *groups):
    return {"RStudio-Connect-Credentials": json.dumps({"user": user, "groups": groups})}


def titles_for(app, token, headers):
    """What the sidebar lists for a plain websocket client."""
    inputs = {"chat_history_browser_token": token, "chat_history_url_id": ""}
    url = f"{app.url.replace('http', 'ws', 1)}websocket/"
    with connect(url, additional_headers=headers, proxy=None) as socket:
        socket.send(json.dumps({"method": "init", "data": inputs}))
        while '"history_update"' not in (frame := socket.recv(30)):
            pass
    action = json.loads(frame)["custom"]["shinyChatMessage"]["action"]
    return [conversation["title"] for conversation in action["conversations"]]
