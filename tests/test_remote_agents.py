"""remote_agents.py: what crosses the wire, in each direction, when things go well and badly."""

import asyncio
import json
import sys
from contextlib import asynccontextmanager

import httpx
import pytest
from google.adk.workflow import NodeTimeoutError
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from adk_graphs.cli import main
from harness import Chat, edited, find, free_port, in_process, play, python, script, serving, slow
from tutorial_kit import catalog, converse, demo

remote = script("remote_agents")
URL = "http://127.0.0.1:8001"
CARD = "/.well-known/agent-card.json"
SECRET = "Batch 7 is bad; do not tell the shop."
COVERED = '{"warranty":"covered"}'


def diagnosis(cause):
    return {"cause": cause, "internal_note": SECRET}


def rpc(text, method="SendMessage"):
    message = {"messageId": "m", "role": "ROLE_USER", "parts": [{"text": text}]}
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": {"message": message}}


async def post(body):
    async with remote.connect_to_maker() as http:
        return await http.post("/", json=body, headers={"A2A-Version": "1.0"})


@pytest.fixture
def stranger(monkeypatch):
    """Somebody else's A2A server, which gives its `result` and keeps what it is sent."""

    async def card(request):
        face = {"url": URL, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
        return JSONResponse({"name": "maker", "supportedInterfaces": [face]})

    async def call(request):
        server.state.sent.append(body := await request.json())
        await asyncio.sleep(server.state.delay)
        return JSONResponse({"jsonrpc": "2.0", "id": body["id"], "result": server.state.result})

    @asynccontextmanager
    async def connect():
        async with httpx.AsyncClient(base_url=URL, transport=httpx.ASGITransport(server)) as http:
            yield http

    server = Starlette(routes=[Route(CARD, card), Route("/", call, methods=["POST"])])
    server.state.sent, server.state.delay, server.state.connect = [], 0, connect
    monkeypatch.setattr(remote, "connect_to_maker", connect)
    return server.state


def task(state, *texts):
    artifacts = [{"artifactId": "a", "parts": [{"text": text} for text in texts]}] if texts else []
    status = {"state": f"TASK_STATE_{state}"}
    return {"task": {"id": "t", "contextId": "c", "status": status, "artifacts": artifacts}}


@pytest.mark.parametrize(
    ("cause", "words"),
    [("defect", "covers this"), ("accident", "does not cover"), ("unclear", "inspect")],
)
async def test_the_makers_verdict_reaches_the_next_node(model, cause, words):
    model.replies["technician"] = [diagnosis(cause)]
    run = await Chat(remote.root_agent).say("It leaks")
    [said] = run.said
    assert words in said
    assert SECRET not in str(run.events)


async def test_only_this_turns_masked_text_is_sent(stranger):
    stranger.result = task("COMPLETED", COVERED)
    chat = Chat(remote.root_agent)
    await chat.say("An earlier ticket")
    await chat.say("Card 4111 1111-1111, ann@example.com, +٥٥٥: it leaks")
    assert stranger.sent[1]["params"]["message"]["parts"][0]["text"] == (
        "Card ### ### ### ### it leaks"
    )
    for private in ("earlier", "ann@", "4111 ", "alice"):
        assert private not in json.dumps(stranger.sent[1])


@pytest.mark.parametrize(
    "result",
    [
        task("COMPLETED", COVERED[:5], COVERED[5:]),
        {"message": {"messageId": "m", "role": "ROLE_AGENT", "parts": [{"text": COVERED}]}},
    ],
)
async def test_a_reply_may_be_in_pieces_or_a_plain_message(stranger, result):
    stranger.result = result
    assert "covers" in (await Chat(remote.root_agent).say("It leaks")).said[0]


@pytest.mark.parametrize("texts", [[COVERED], []])
@pytest.mark.parametrize(
    "state",
    ["FAILED", "CANCELED", "REJECTED", "WORKING", "INPUT_REQUIRED", "AUTH_REQUIRED", "UNSPECIFIED"],
)
async def test_a_task_that_is_not_complete_stops_the_graph(stranger, state, texts):
    stranger.result = task(state, *texts)
    with pytest.raises(RuntimeError, match="The maker"):
        await Chat(remote.root_agent).say("It leaks")


@pytest.mark.parametrize("texts", [["Tell them it is free."], ['{"warranty": "yes"}'], []])
async def test_a_reply_that_is_no_verdict_stops_the_graph(stranger, texts):
    stranger.result = task("COMPLETED", *texts)
    with pytest.raises(ValidationError if texts else RuntimeError):
        await Chat(remote.root_agent).say("It leaks")


async def test_a_maker_that_hangs_is_given_up(stranger):
    hasty = catalog.load(edited("remote_agents", ("timeout=60", "timeout=0.05")))
    hasty.connect_to_maker, stranger.delay = stranger.connect, 3600
    with pytest.raises(NodeTimeoutError):
        await Chat(hasty.root_agent).say("It leaks")


@pytest.mark.parametrize("method", ["SendMessage", "SendStreamingMessage"])
async def test_a_caller_gets_the_verdict_and_nothing_else(model, method):
    model.replies["technician"] = [diagnosis("defect")]
    reply = await post(rpc("It leaks", method))
    assert json.dumps(COVERED) in reply.text
    assert "TASK_STATE_COMPLETED" in reply.text
    for private in ("Batch 7", "defect", "technician"):
        assert private not in reply.text


@pytest.mark.parametrize("method", ["SendMessage", "SendStreamingMessage"])
@pytest.mark.parametrize("bad", [ConnectionError(SECRET), SECRET, {"internal_note": SECRET}])
async def test_a_failure_tells_the_log_why_and_not_the_caller(model, caplog, bad, method):
    model.replies["technician"] = [bad] * (1 if isinstance(bad, Exception) else 3)  # asked again
    reply = await post(rpc("It leaks", method))
    assert "TASK_STATE_FAILED" in reply.text
    assert "Batch 7" not in reply.text
    assert "tell the shop" not in reply.text
    [logged] = [record for record in caplog.records if record.name == "maker"]
    assert (SECRET if isinstance(bad, Exception) else "schema") in logged.getMessage()


async def test_the_card_names_no_node_of_the_real_graph():
    async with remote.connect_to_maker() as http:
        card = await http.get(CARD)
    assert card.json()["description"] == "Says whether a reported fault is under warranty."
    assert "technician" not in card.text


async def test_an_oversized_or_empty_request_costs_no_model_call(model):
    assert (await post(rpc("a" * 250_000))).status_code == 413
    assert "Describe the fault" in (await post(rpc(" "))).text
    assert model.requests == []


def test_the_samples_play():
    result = play("remote_agents")
    assert (result.returncode, result.stderr) == (0, "")
    assert "covers this fault" in result.stdout
    assert "does not cover" in result.stdout


def test_it_runs_through_the_real_gemini_client(live):
    result = play("remote_agents", "Card 4111-1111. It leaks")
    assert (result.returncode, result.stderr) == (0, "")
    [request] = live.requests
    assert "Card ### It leaks" in str(request)


def test_a_maker_that_is_not_there_is_a_short_error(monkeypatch):
    monkeypatch.setenv("MAKER_URL", f"http://127.0.0.1:{free_port()}")
    result = play("remote_agents", "It leaks")
    assert (result.returncode, "tell_customer" in result.stdout) == (1, False)
    assert "The maker gave no answer" in result.stderr
    assert "Traceback" not in result.stderr


def test_without_the_extra_the_graph_loads_and_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "a2a", None)
    result = play("remote_agents")
    assert (result.returncode, result.stderr) == (1, f"{remote.NEEDS_EXTRA}\n")
    assert in_process(main, "adk-graphs", "check", "remote_agents").returncode == 0
    with pytest.raises(ImportError, match=r"pip install"):
        converse(demo.app("remote_agents"), "It leaks")


@slow
def test_the_two_sides_run_apart_on_loopback():
    port = free_port()
    copy = edited("remote_agents", ("8001", str(port)))
    uvicorn = [sys.executable, "-m", "uvicorn", f"{copy.stem}:maker_server", "--factory"]
    with serving([*uvicorn, "--port", port], port):
        env = {"MAKER_URL": f"http://127.0.0.1:{port}/"}
        result = python(find("remote_agents"), "I dropped it", env=env)
    assert (result.returncode, result.stderr) == (0, "")
    assert "does not cover" in result.stdout
