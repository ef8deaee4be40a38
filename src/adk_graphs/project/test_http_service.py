import json
import time
from pathlib import Path

import jwt
import pytest
from fastapi.testclient import TestClient

import service
from graph_runs.login import Login
from tutorial_kit import ScriptedModel

SECRET = "a secret for this test, and for nothing else"


def signed_in_as(name: str, *roles: str) -> dict[str, str]:
    claims = {"sub": name, "roles": roles, "iss": "test", "aud": "test", "exp": time.time() + 600}
    token = jwt.encode(claims, jwt.Key.load(SECRET, "HS256"))
    return {"Authorization": f"Bearer {token}"}


@pytest.fixture(autouse=True)
def own_database_and_login(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(service.runs, "database", tmp_path / "test.db")
    settings = {"JWT_SECRET": SECRET, "JWT_ISSUER": "test", "JWT_AUDIENCE": "test"}
    monkeypatch.setattr(service, "login", Login(settings))


def test_the_customer_books_and_only_a_dispatcher_approves() -> None:
    alice, dana = signed_in_as("alice"), signed_in_as("dana", "dispatcher")
    replies = {"note_taker": ["An internal note."], "adviser": ["Restart it."]}
    with ScriptedModel(replies=replies), TestClient(service.api, headers=alice) as client:
        stream = client.post("/runs", json={"text": "It crashes"}).text
        assert "internal" not in stream
        run = f"/runs/{json.loads(stream.splitlines()[0])['run']}"
        [offer] = client.get(run).json()["pauses"]
        client.put(f"{run}/answers/{offer['id']}", json={"book": True, "urgent": True})

        [waiting] = client.get("/inbox", headers=dana).json()
        approval = f"{run}/answers/{waiting['id']}"
        assert client.put(approval, json={"today": True}).status_code == 404
        assert client.put(approval, json={"today": True}, headers=dana).status_code == 200
        said = client.get(run).json()["replies"]
    assert said == ["Restart it.", "Your visit is booked.", "An engineer is coming today."]
