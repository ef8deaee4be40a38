"""http_service.py, as its clients meet it."""

import asyncio
import json
import runpy
import sqlite3
from contextlib import asynccontextmanager, closing
from pathlib import Path
from types import SimpleNamespace
from uuid import uuid4

import httpx
import pytest
from run_graphs import LOGIN, signed_in

from harness import edited, find, play, restore, script
from tutorial_kit import MODEL
from tutorial_kit.errors import NoModel

ALICE, BOB, DANA = signed_in("alice"), signed_in("bob"), signed_in("dana", "dispatcher")
BOOKED = "Your visit is booked."


@asynccontextmanager
async def served(*edits, headers=ALICE):
    script("http_service")  # so that the copy finds the folder beside the original
    service = SimpleNamespace(**runpy.run_path(str(edited("http_service", *edits))))
    transport = httpx.ASGITransport(service.api, raise_app_exceptions=False)
    async with (
        service.lifespan(service.api),
        httpx.AsyncClient(transport=transport, base_url="http://x", headers=headers) as client,
    ):
        yield client


@pytest.fixture
def real_login(monkeypatch):
    for name, value in LOGIN.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
async def client(real_login):
    async with served() as client:
        yield client


async def start(client, text="It crashes", path="/runs", **options):
    response = await client.post(path, json={"text": text}, **options)
    first, *lines = map(json.loads, response.content.splitlines())
    return f"/runs/{first['run']}", lines


async def paused(client, text="It crashes"):
    run, _ = await start(client, text)
    return run, f"{run}/answers/{(await client.get(run)).json()['pauses'][0]['id']}"


def test_the_script_plays_a_whole_visit_and_leaves_no_file():
    result = play("http_service")
    assert (result.returncode, result.stderr, list(Path().iterdir())) == (0, "", [])
    assert result.stdout.count("An engineer is coming today.") == 1


async def test_only_the_reply_is_sent_and_the_adviser_gets_the_customers_words(client, model):
    model.replies |= {"note_taker": ["A secret note."], "adviser": ["Restart it."]}
    run, lines = await start(client)
    assert lines == [{"piece": "Restart "}, {"piece": "it."}, {"reply": "Restart it."}]
    assert model.requests[1].texts == ["It crashes", "A secret note."]
    state = (await client.get(run)).json()
    assert (state["status"], state["replies"]) == ("waiting", ["Restart it."])
    assert "secret" not in str(state)


@pytest.mark.parametrize(("book", "reply"), [(True, BOOKED), (False, "No visit is booked.")])
async def test_a_repeated_answer_has_one_effect_and_another_is_refused(client, book, reply):
    _, answer = await paused(client)
    first, again = [(await client.put(answer, json={"book": book})).json() for _ in range(2)]
    assert (first["status"], first["replies"][1:], again) == ("done", [reply], first)
    assert (await client.put(answer, json={"book": not book})).status_code == 409


async def test_a_repeated_post_with_a_key_starts_one_run(client, model):
    key = {"Idempotency-Key": "k"}
    (run, lines), (again, replayed) = [await start(client, headers=key) for _ in range(2)]
    assert (again, replayed, len(model.requests)) == (run, lines[-1:], 2)
    assert (await client.post("/runs", json={"text": "Other"}, headers=key)).status_code == 409


async def test_a_later_message_follows_a_cancelled_run_and_is_sent_the_conversation(client, model):
    run, answer = await paused(client)
    later, lines = await start(client, "And it smokes", f"{run}/messages")
    assert (lines, (await client.get(later)).json()["waiting_for"]) == ([], ["another run"])
    assert (await client.delete(run)).json()["status"] == "cancelled"
    assert (await client.put(answer, json={"book": True})).status_code == 409
    while (await client.get(later)).json()["status"] == "running":
        await asyncio.sleep(0.01)
    assert {"It crashes", "And it smokes"} <= set(model.requests[-1].texts)


async def test_withdrawing_an_urgent_visit_says_that_the_booking_stays(client):
    run, answer = await paused(client)
    await client.put(answer, json={"book": True, "urgent": True})
    assert len((await client.get("/inbox", headers=DANA)).json()) == 1
    assert "stays as booked" in (await client.delete(run)).json()["replies"][-1]
    assert (await client.get("/inbox", headers=DANA)).json() == []


async def test_a_malformed_answer_spoils_nothing(client):
    _, answer = await paused(client)
    bodies = ['{"book": "yes"}', '{"book": 1}', '{"book": null}', "{}", "[]", "true", "{", ""]
    bodies += ['{"book": true, "x": 1}', '{"result": true}', '{"book": NaN}', '{"book": "\\ud800"}']
    bodies += ["NaN", '"\\ud800"', '{"\\ud800": 1}', '{"book": ' + "[" * 900 + "]" * 900 + "}"]
    for body in bodies:
        sent = await client.put(answer, content=body, headers={"Content-Type": "application/json"})
        assert sent.status_code == 422, body[:40]
    assert (await client.put(answer, json={"book": True})).json()["replies"][-1] == BOOKED


async def test_one_user_cannot_reach_anothers_run(client):
    run, answer = await paused(client)
    routes = [("GET", run), ("PUT", answer), ("DELETE", run), ("POST", f"{run}/retry")]
    routes += [("POST", f"{run}/messages")]
    unknown = (await client.get(f"/runs/{uuid4()}", headers=BOB)).json()
    for method, path in routes:
        for stranger in BOB, DANA:
            sent = await client.request(method, path, json={"text": "x"}, headers=stranger)
            assert (sent.status_code, sent.json()) == (404, unknown)
    del client.headers["Authorization"]
    for method, path in [*routes, ("POST", "/runs"), ("GET", "/inbox")]:
        for headers in {}, {"Authorization": "Bearer alice"}:
            sent = await client.request(method, path, json={"text": "x"}, headers=headers)
            assert sent.status_code == 401
    assert (await client.get("/health")).json() == {"status": "ok"}


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (" \n", 422),
        ("a\x00", 422),
        ("\ud800", 422),
        (5, 422),
        ("a" * 20_001, 422),
        ("a" * 10**6, 413),
    ],
    ids=["blank", "NUL", "surrogate", "number", "long", "huge"],
)
async def test_a_bad_message_is_refused_before_any_call(client, model, text, status):
    body, kind = json.dumps({"text": text}), {"Content-Type": "application/json"}
    response = await client.post("/runs", content=body, headers=kind)
    assert (response.status_code, len(response.text) < 400, model.requests) == (status, True, [])


async def test_too_many_runs_in_flight_get_a_429(client):
    run, _ = await paused(client)
    sent = [await client.post(f"{run}/messages", json={"text": "Hello?"}) for _ in range(21)]
    assert [response.status_code for response in sent] == [200] * 20 + [429]


async def test_a_failure_shows_and_can_be_retried_and_its_cause_stays_here(client, model, caplog):
    model.replies["adviser"] = [RuntimeError("a private cause"), "Restart it."]
    run, lines = await start(client)
    assert lines == [{"error": "The run failed. You can retry it."}]
    state = (await client.get(run)).json()
    assert state == {"status": "failed", "replies": [], "pauses": [], "waiting_for": []}
    assert "failed. RuntimeError: a private cause" in caplog.text
    assert (await client.post(f"{run}/retry")).json()["replies"] == ["Restart it."]
    assert model.agents == ["note_taker", "adviser", "adviser"]


async def test_with_no_key_the_service_does_not_start(monkeypatch):
    monkeypatch.setattr(MODEL, "model", "gemini-x")
    with pytest.raises(NoModel, match="needs a key"):
        await served().__aenter__()


async def test_in_example_09_a_customer_confirms_and_cannot_approve(real_login):
    load = f"import runpy\napp = runpy.run_path({str(find('09'))!r})['app']"
    maria = signed_in("maria", "manager")
    async with served(("from visits.agent import app", load)) as client:
        _, confirm = await paused(client, "Please refund $25 on order 8117")
        assert (
            await client.put(confirm, json={"confirmed": True}, headers=maria)
        ).status_code == 404
        assert (
            "$25.00" in (await client.put(confirm, json={"confirmed": True})).json()["replies"][-1]
        )

        run, lines = await start(client, "Please refund $1,299 on order 8492")
        [waiting] = (await client.get("/inbox", headers=maria)).json()
        approve = f"{run}/answers/{waiting['id']}"
        for alice in ALICE, signed_in("alice", "manager"):
            state = (await client.get(run, headers=alice)).json()
            assert (state["pauses"], state["waiting_for"]) == ([], ["manager"])
            assert waiting["message"] not in str([state, lines])
            sent = await client.put(approve, json={"approved": True}, headers=alice)
            assert sent.status_code == 404
        assert (
            await client.put(approve, json={"approved": True}, headers=maria)
        ).status_code == 200
        assert "refunded $1,299.00" in (await client.get(run)).json()["replies"][-1]


PAUSED = "28b85148-2773-48b7-8c1d-9bec9a4b20bb", "c92b0e26-6017-4049-aa0c-1d6c91f58cfe"
DONE = "4ff3c23b-a1a3-4d3e-98bf-154679931ce8", "3d953ed1-d3bc-4ef0-8437-1e3c86cab08f"
FAILED = "c2c9eb57-484d-4988-b334-46700cd9f12c", "8d394ef1-0b24-4f83-92f0-dff32ca57800"
KILLED = "0bd14d83-9620-42d9-a045-65ecb1a26338", "63a8be45-539d-440e-82fd-1bfba1ee2061"


async def test_the_runs_of_format_2_keep_their_replies_and_finish(database, model, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", database)
    restore("http-service-format-2.sql", "http_service.db")
    advice, alice = "Please try this first. Install the latest version.", "Bearer alice"
    statuses = {PAUSED: "waiting", DONE: "done", FAILED: "failed", KILLED: "done"}
    async with served(headers={"Authorization": alice}) as client:
        for (run, _), status in statuses.items():
            state = (await client.get(f"/runs/{run}")).json()
            assert (state["status"], state["replies"][0]) == (status, advice)
    async with served(headers={"Authorization": alice}) as client:
        for run, pause in statuses:
            answer = f"/runs/{run}/answers/{pause}"
            state = (await client.put(answer, json={"book": True})).json()
            assert (state["status"], state["replies"]) == ("done", [advice, BOOKED])
            assert (await client.put(answer, json={"book": False})).status_code == 409
    assert model.requests == []


async def test_the_runs_of_format_3_finish(real_login, model):
    restore("http-service-format-3.sql", "runs.db")
    with closing(sqlite3.connect("runs.db")) as db, db:
        db.execute("UPDATE graph_pauses SET deadline = 1 WHERE deadline IS NOT NULL")  # long past
    async with served() as client:
        urgent, _ = await start(client, "It smokes", headers={"Idempotency-Key": "urgent"})
        assert "stays as booked" in (await client.get(urgent)).json()["replies"][-1]
        run, _ = await start(client, headers={"Idempotency-Key": "first"})
        [offer] = (await client.get(run)).json()["pauses"]
        assert model.requests == []
        sent = await client.put(f"{run}/answers/{offer['id']}", json={"book": True})
        assert sent.json()["replies"][-1] == BOOKED
    assert "And it is slow" in model.requests[0].texts  # the message that was waiting its turn
