"""A loopback server that speaks enough of Gemini's REST API for the real client.

It has no language ability. By default it answers with the offline model's rules.
"""

import json
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from tutorial_kit.offline import answer_text

KEY = "stand-in-key-0123456789"


Request = dict[str, Any]
Reply = list[dict[str, Any]] | int


def by_rule(request: Request) -> Reply:
    text = request["contents"][-1]["parts"][0].get("text", "")
    return [{"text": answer_text(text, request.get("generationConfig", {}).get("responseSchema"))}]


class StandIn(ThreadingHTTPServer):
    """`respond` maps a request to the reply's parts, or to an HTTP status to fail with."""

    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, respond: Callable[[Request], Reply] = by_rule, latency: float = 0) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.respond, self.latency = respond, latency
        self.requests: list[Request] = []
        self.paths: list[str] = []
        self.bytes = 0
        self.lock = threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.env = {"GOOGLE_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": self.url, "ADK_MODEL": ""}

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: object, client_address: object) -> None:
        """Clients are killed in mid-request on purpose."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: StandIn

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        request = json.loads(raw)
        with self.server.lock:
            self.server.requests.append(request)
            self.server.paths.append(self.path)
            self.server.bytes += len(raw)
        reply = self.server.respond(request)
        time.sleep(self.server.latency)
        body: dict[str, Any]
        if isinstance(reply, int):
            message = f"Failed for API key {self.headers['x-goog-api-key']}"
            status, body = reply, {"error": {"code": reply, "message": message}}
        else:
            candidate = {"content": {"role": "model", "parts": reply}, "finishReason": "STOP"}
            usage = {"promptTokenCount": 40, "candidatesTokenCount": 2, "totalTokenCount": 42}
            status, body = 200, {"candidates": [candidate], "usageMetadata": usage}
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet."""
