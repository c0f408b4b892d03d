"""Stands between the app and a real model, and notes what the model really said."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


@dataclass
class Turn:
    by_worker: bool
    text: str = ""
    arguments: dict[int, str] = field(default_factory=dict)  # of each tool call
    tokens: int = 0
    status: int = 0

    def add(self, event):
        self.tokens = (event.get("usage") or {}).get("total_tokens", self.tokens)
        for choice in event.get("choices") or ():
            self.text += choice["delta"].get("content") or ""
            for call in choice["delta"].get("tool_calls") or ():
                piece = call["function"].get("arguments") or ""
                self.arguments[call["index"]] = self.arguments.get(call["index"], "") + piece


class Wire(ThreadingHTTPServer):
    """`worker` holds parameters to put in the requests of subagents."""

    def __init__(self, url, key):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.http = httpx.Client(base_url=url, headers={"Authorization": f"Bearer {key}"})
        self.worker, self.turns = {}, []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.http.close()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        wire, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        tools = [tool["function"]["name"] for tool in body.get("tools", ())]
        turn = Turn(by_worker=bool(tools) and "delegate" not in tools)
        wire.turns.append(turn)
        if turn.by_worker:
            body |= wire.worker
        with wire.http.stream("POST", self.path, json=body, timeout=300) as response:
            turn.status = response.status_code
            self.send_response(response.status_code)
            self.send_header("Content-Type", response.headers["Content-Type"])
            self.end_headers()
            for line in response.iter_lines():
                if line.startswith("data: {"):
                    turn.add(json.loads(line.removeprefix("data: ")))
                self.wfile.write(f"{line}\n".encode())

    def log_message(self, *_):
        pass
