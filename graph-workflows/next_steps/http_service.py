"""Serving: any graph behind FastAPI, with a login, an inbox for staff, and runs that last.

Use it when your own program is the client. `adk api_server` has no login and sends every event.
The graph is in visits/agent.py. To serve your own, import its `app` instead.

    python http_service.py      # plays a customer and a dispatcher against the service
    uvicorn http_service:api    # serves on 127.0.0.1:8000. It needs a key, or ADK_MODEL=offline
"""

import gc
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import httpx
from fastapi import Depends, FastAPI, Header, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import StreamingResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from google.adk.agents.run_config import RunConfig, StreamingMode  # type: ignore[attr-defined]
from google.adk.sessions import DatabaseSessionService
from pydantic import BaseModel

from graph_runs import Person, Question, Refused, Run, Runs
from graph_runs.login import Login
from tutorial_kit import MODEL, Sample, launch
from visits.agent import app

login = Login()  # verifies tokens as the JWT_ variables say
runs = Runs(app, config=RunConfig(streaming_mode=StreamingMode.SSE))  # DATABASE_URL, or runs.db


@asynccontextmanager
async def lifespan(api: FastAPI) -> AsyncIterator[None]:
    _ = MODEL.adapter  # with no key this raises, so the server does not start
    # Left alone, Python spends a third of a busy server's time on looking for garbage.
    gc.freeze()
    gc.set_threshold(20_000)
    async with runs:
        print(f"The runs are stored in {runs.stored_in}.", flush=True)
        if login.takes_any_token:
            print("There is no real login: any token is a user, with no role.", flush=True)
        if Path("http_service.db").exists():  # runs that ADK's own session service stored
            async with DatabaseSessionService("sqlite+aiosqlite:///http_service.db") as sessions:
                await runs.adopt(sessions, {"offer_visit": {"answered_by": "user"}})
        yield


api = FastAPI(lifespan=lifespan, max_body_size=250_000)


@api.exception_handler(Refused)
async def refuse(request: Request, error: Refused) -> None:
    raise HTTPException(error.status, str(error))


@api.exception_handler(RequestValidationError)
async def refuse_body(request: Request, error: RequestValidationError) -> None:
    """FastAPI's own 422 repeats the input, and becomes a 500 if that holds a NaN."""
    fault = error.errors()[0]
    raise HTTPException(422, f"{fault['loc'][-1]}: {fault['msg']}")


Bearer = Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]


async def signed_in(bearer: Bearer) -> Person:
    return await login.person(bearer.credentials)


Caller = Annotated[Person, Depends(signed_in)]
Key = Annotated[str | None, Header(alias="Idempotency-Key")]


class Message(BaseModel):
    text: str


def pause_view(pause: Question) -> dict[str, Any]:
    return {"id": pause.id, "message": pause.message, "schema": pause.schema}


def run_view(run: Run) -> dict[str, Any]:
    """What a client is sent. A run's output, error and cost stay on the server."""
    return {
        "status": run.status,
        "replies": run.replies,
        "pauses": [pause_view(pause) for pause in run.pauses],
        "waiting_for": run.waiting_for,
    }


def stream_of(person: Person, run: str) -> StreamingResponse:
    """Lines of JSON. If the client leaves, the run goes on without it."""

    async def lines() -> AsyncIterator[str]:
        yield json.dumps({"run": run}) + "\n"
        async for said in runs.stream(person, run):
            kind = "piece" if said.is_piece else "reply"
            yield json.dumps({kind: said.text}) + "\n"
        ended = await runs.read(person, run)
        if ended.status == "failed":  # the status 200 has been sent, so the last line has to tell
            yield json.dumps({"error": "The run failed. You can retry it."}) + "\n"

    return StreamingResponse(lines(), media_type="application/jsonl")


@api.post("/runs")
async def start(message: Message, person: Caller, key: Key = None) -> StreamingResponse:
    run = await runs.start(person, message.text, key=key)
    return stream_of(person, run)


@api.post("/runs/{run}/messages")
async def send(run: str, message: Message, person: Caller, key: Key = None) -> StreamingResponse:
    next_run = await runs.start(person, message.text, key=key, after=run)
    return stream_of(person, next_run)


@api.get("/runs/{run}")
async def read(run: str, person: Caller) -> dict[str, Any]:
    return run_view(await runs.read(person, run))


@api.put("/runs/{run}/answers/{pause:path}")
async def answer(run: str, pause: str, given: dict[str, Any], person: Caller) -> dict[str, Any]:
    return run_view(await runs.answer(person, run, pause, given))


@api.post("/runs/{run}/retry")
async def retry(run: str, person: Caller) -> dict[str, Any]:
    return run_view(await runs.retry(person, run))


@api.delete("/runs/{run}")
async def cancel(run: str, person: Caller) -> dict[str, Any]:
    return run_view(await runs.cancel(person, run))


@api.get("/inbox")
async def inbox(person: Caller, after: datetime | None = None) -> list[dict[str, Any]]:
    return [
        {"run": pause.run, "user": pause.user, "asked_at": pause.asked_at, **pause_view(pause)}
        for pause in await runs.inbox(person, after)
    ]


@api.get("/health")
async def health() -> dict[str, str]:
    await runs.check_health()
    return {"status": "ok"}


# The rest plays a client, with no port and no real login.

PEOPLE = {"alice": Person("alice"), "dana": Person("dana", roles=["dispatcher"])}


async def pretend_login(bearer: Bearer) -> Person:
    return PEOPLE[bearer.credentials]


async def call(who: str, method: str, path: str, body: object = None) -> Any:
    """Print a request and its response, and return the response's first line."""
    async with httpx.AsyncClient(transport=httpx.ASGITransport(api)) as client:
        headers = {"Authorization": f"Bearer {who}"}
        response = await client.request(method, f"http://api{path}", json=body, headers=headers)
    print(f"{who}: {method} {path} {json.dumps(body) if body else ''}".strip())
    lines = [json.loads(line) for line in response.content.splitlines()]
    for line in lines:
        print(f"  {response.status_code} {json.dumps(line)}")
    return lines[0]


async def play_a_visit() -> None:
    started = await call("alice", "POST", "/runs", {"text": "It crashes"})
    run = f"/runs/{started['run']}"
    state = await call("alice", "GET", run)
    if state["status"] == "failed":
        raise SystemExit("The run failed before its pause.")
    offer = f"{run}/answers/{state['pauses'][0]['id']}"
    await call("alice", "PUT", offer, {"book": True, "urgent": True})

    [waiting] = await call("dana", "GET", "/inbox")
    approval = f"{run}/answers/{waiting['id']}"
    await call("alice", "PUT", approval, {"today": True})  # it is not hers to answer
    await call("dana", "PUT", approval, {"today": True})
    await call("dana", "PUT", approval, {"today": False})  # the first answer stands
    await call("alice", "GET", run)


async def main() -> None:
    api.dependency_overrides[signed_in] = pretend_login
    with TemporaryDirectory() as folder:
        runs.database = Path(folder, "runs.db")
        async with runs:
            await play_a_visit()


if __name__ == "__main__":
    launch(main, samples=[Sample()])
