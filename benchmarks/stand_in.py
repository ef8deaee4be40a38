"""A loopback server that speaks enough of Gemini's REST API for the real client.

It has no language ability. By default it answers with the offline model's rules.
"""

import json
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple, Self

from google.adk import Agent, Workflow
from google.adk.apps import App
from google.genai import types

from tutorial_kit import catalog
from tutorial_kit.model.exchange import ANSWER_TOOL, Sent
from tutorial_kit.offline.model import answer

KEY = "stand-in-key-0123456789"
DROP = 0  # as a reply: close the connection half way through the body


class Raw(NamedTuple):
    """A reply that is sent as it is."""

    status: int
    body: dict[str, Any]
    headers: dict[str, str] | None = None


Request = dict[str, Any]
Reply = list[dict[str, Any]] | int | Raw


@cache
def _agents() -> dict[str, str]:
    """A request does not name its agent, so go by how each script's instructions begin."""
    values = (v for script in catalog.scripts() for v in vars(catalog.load(script)).values())
    agents = (agent for value in values for agent in _agents_in(value) if agent.instruction)
    return {str(agent.instruction).partition("{")[0]: agent.name for agent in agents}


def _agents_in(value: object) -> Iterator[Agent]:
    """A script may import its app, and so not name the agents itself."""
    if isinstance(value, Agent):
        yield value
    elif isinstance(value, App):
        yield from _agents_in(value.root_agent)
    elif isinstance(value, Workflow) and value.graph:
        for node in value.graph.nodes:
            yield from _agents_in(node)


def by_rule(request: Request) -> Reply:
    instruction = request.get("systemInstruction", {"parts": [{"text": ""}]})["parts"][0]["text"]
    functions = [f for tool in request.get("tools", []) for f in tool["functionDeclarations"]]
    tools = {f["name"]: f.get("parameters_json_schema", {}) for f in functions}
    sent = Sent(
        agent=next((name for start, name in _agents().items() if start in instruction), ""),
        instruction=instruction,
        contents=[types.Content.model_validate(content) for content in request["contents"]],
        schema=request.get("generationConfig", {}).get("responseSchema", tools.get(ANSWER_TOOL)),
        tools=tools,
    )
    return [answer(sent).model_dump(mode="json", by_alias=True, exclude_none=True)]


def _refusal(request: Request) -> Raw | None:
    """The client sends `extra="forbid"` under a name that the Gemini API does not know."""
    if '"additional_properties"' not in json.dumps(request.get("generationConfig")):
        return None
    return Raw(400, {"error": {"code": 400, "message": 'Unknown name "additional_properties".'}})


class StandIn(ThreadingHTTPServer):
    """`respond` maps a request to the reply's parts, an HTTP status to fail with, or `Raw`."""

    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, respond: Callable[[Request], Reply] = by_rule, latency: float = 0) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.respond, self.latency = respond, latency
        self.finish: str | None = "STOP"
        # A free key's quotas. Tests shorten the minute.
        self.per_minute: int | None = None
        self.per_day: int | None = None
        self.minute = 60.0
        self.refused = 0
        self.recent: deque[float] = deque()
        self.requests: list[Request] = []
        self.paths: list[str] = []
        self.bytes = 0
        self.lock = threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.env = {"GOOGLE_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": self.url, "ADK_MODEL": ""}

    def __enter__(self) -> Self:
        _agents()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: object, client_address: object) -> None:
        """Clients are killed in mid-request on purpose."""

    def over_quota(self) -> list[dict[str, Any]] | None:
        """The details of a 429, if this request gets one."""
        now = time.time()
        while self.recent and now - self.recent[0] >= self.minute:
            self.recent.popleft()
        if self.per_day is not None and len(self.requests) - self.refused > self.per_day:
            period, limit, wait = "Day", self.per_day, 40.0
        elif self.per_minute and len(self.recent) >= self.per_minute:
            period, limit, wait = "Minute", self.per_minute, self.recent[0] + self.minute - now
        else:
            self.recent.append(now)
            return None
        self.refused += 1
        quota = {"quotaId": f"GenerateRequestsPer{period}-FreeTier", "quotaValue": str(limit)}
        return [{"violations": [quota]}, {"retryDelay": f"{int(wait)}s"}]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: StandIn

    def do_POST(self) -> None:
        server, raw = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        request, due = json.loads(raw), time.perf_counter() + server.latency
        with server.lock:
            server.requests.append(request)
            server.paths.append(self.path)
            server.bytes += len(raw)
            details = server.over_quota()
        reply = 429 if details else _refusal(request) or server.respond(request)
        time.sleep(max(0, due - time.perf_counter()))
        if isinstance(reply, Raw):
            return self._send(reply.status, reply.body, reply.headers)
        if isinstance(reply, int):
            message = f"Failed for API key {self.headers['x-goog-api-key']}"
            error = {"code": reply, "message": message, "details": details or []}
            return self._send(reply or 200, {"error": error}, whole=reply != DROP)
        candidate = {"content": {"role": "model", "parts": reply}, "finishReason": server.finish}
        usage = {"promptTokenCount": 40, "candidatesTokenCount": 2, "totalTokenCount": 42}
        body = {"candidates": [candidate], "usageMetadata": usage, "modelVersion": "stand-in"}
        self._send(200, body)

    def _send(
        self, status: int, body: object, headers: dict[str, str] | None = None, whole: bool = True
    ) -> None:
        text = json.dumps(body)
        if status == 200 and "streamGenerate" in self.path:
            text = f"data: {text}\r\n\r\n"
        data, self.close_connection = text.encode(), not whole
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data if whole else data[:5])

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet."""
