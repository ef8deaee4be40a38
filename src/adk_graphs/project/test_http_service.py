import json
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from google.adk.sessions import DatabaseSessionService

import agent
from tutorial_kit import ScriptedModel


def test_only_the_owner_answers_a_pause(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    sessions = DatabaseSessionService(f"sqlite+aiosqlite:///{tmp_path / 'test.db'}")
    monkeypatch.setattr(agent, "sessions", sessions)  # so that the real database is left alone
    monkeypatch.setattr(agent.runner, "session_service", sessions)
    alice, bob = {"Authorization": "Bearer alice"}, {"Authorization": "Bearer bob"}
    replies = {"note_taker": ["An internal note."], "adviser": ["Restart it."]}
    with ScriptedModel(replies=replies), TestClient(agent.api, headers=alice) as client:
        stream = client.post("/runs", json={"text": "It crashes"}).text
        assert "internal" not in stream
        run = f"/runs/{json.loads(stream.splitlines()[0])['run']}"
        answer = f"{run}/answers/{client.get(run).json()['pauses'][0]['id']}"
        assert client.put(answer, json={"book": True}, headers=bob).status_code == 404
        assert client.put(answer, json={"book": "maybe"}).status_code == 422
        said = client.put(answer, json={"book": True}).json()["replies"]
    assert said == ["Restart it.", "Your visit is booked."]
