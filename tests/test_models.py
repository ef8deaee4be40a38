"""Choosing a model, and what a reader sees when it fails."""

import os
import socket
from pathlib import Path
from typing import Literal

import pytest
from google.adk import Agent, Workflow
from pydantic import BaseModel, Field

from harness import Chat, play, python, script
from stand_in import KEY, by_rule
from tutorial_kit import MODEL, models
from tutorial_kit.errors import explain
from tutorial_kit.settings import model_name


@pytest.mark.parametrize(
    ("env", "name"),
    [
        ({}, "offline"),
        ({"GOOGLE_API_KEY": ""}, "offline"),
        ({"GOOGLE_GENAI_USE_VERTEXAI": "FALSE"}, "offline"),
        ({"GOOGLE_API_KEY": "k", "ADK_MODEL": "Offline"}, "offline"),
        ({"GEMINI_API_KEY": "k"}, Agent.DEFAULT_MODEL),
        ({"GOOGLE_GENAI_USE_VERTEXAI": "TRUE"}, Agent.DEFAULT_MODEL),
        ({"GOOGLE_GENAI_USE_ENTERPRISE": "1"}, Agent.DEFAULT_MODEL),
        ({"ADK_MODEL": "gemini-other"}, "gemini-other"),
    ],
)
def test_choice(monkeypatch, env, name):
    for key, value in {"ADK_MODEL": "", **env}.items():
        monkeypatch.setenv(key, value)
    assert model_name() == name


def test_dotenv_picks_the_model(gemini, monkeypatch):
    monkeypatch.delenv("ADK_MODEL")
    monkeypatch.delenv("PYTHON_DOTENV_DISABLED")
    settings = {**gemini.env, "ADK_MODEL": "gemini-chosen"}
    Path(".env").write_text("\r\n".join(f"{k}={v}" for k, v in settings.items()), "utf-8-sig")
    assert play("01").returncode == 0
    assert "models/gemini-chosen:" in gemini.paths[0]


def assert_short_failure(result, advice):
    assert result.returncode == 1
    assert advice in result.stderr
    assert len(result.stderr.splitlines()) <= 5
    assert KEY not in result.stdout + result.stderr
    assert "ffline model" not in result.stdout


@pytest.mark.parametrize(
    ("reply", "advice", "calls"),
    [
        (400, "Check the key", 1),
        (403, "Check the key", 1),
        (404, "no such model", 1),
        (429, "quota", models.ATTEMPTS),
        (503, "keeps failing", models.ATTEMPTS),
        ([{"text": "not JSON"}], "schema", 1),
        ([{"text": '{"topic": "weather"}'}], "schema", 1),
        ([{"text": ""}], "no reply", 1),
    ],
)
def test_a_failing_model(gemini, reply, advice, calls):
    gemini.respond = lambda request: reply
    assert_short_failure(play("04", "Hmm", env=gemini.env), advice)
    assert len(gemini.requests) == calls


def test_a_failure_inside_a_dynamic_node_and_its_traceback(gemini):
    gemini.respond = lambda request: 403
    assert_short_failure(play("08", env=gemini.env), "Check the key")
    full = play("08", "--traceback", env=gemini.env).stderr
    assert "Traceback (most recent call last)" in full
    assert KEY not in full


@pytest.mark.parametrize(
    ("name", "advice"),
    [("gemini-x", "needs a key"), ("gpt", "Unknown model"), ("openai:x", "OPENAI_BASE_URL")],
)
def test_a_named_model_that_is_not_set_up(name, advice):
    assert_short_failure(play("01", env={"ADK_MODEL": name}), advice)
    assert play("01", "--help", env={"ADK_MODEL": name}).returncode == 0


@pytest.mark.parametrize("name", ["gemini-x", "openai:x"])
def test_an_unreachable_server(name):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        env = {"GOOGLE_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": url, "OPENAI_BASE_URL": url}
        assert_short_failure(play("01", env={**env, "ADK_MODEL": name}), "cannot be reached")


def test_passing_errors_are_retried(gemini):
    errors = [429, 500]
    gemini.respond = lambda request: errors.pop() if errors else by_rule(request)
    result = play("01", env=gemini.env)
    assert (result.returncode, result.stderr, len(gemini.requests)) == (0, "", 3)


async def test_a_call_times_out(gemini, monkeypatch):
    gemini.latency = 5
    for key, value in gemini.env.items():
        monkeypatch.setenv(key, value)
    monkeypatch.setattr(models, "TIMEOUT_SECONDS", 1)
    monkeypatch.setattr(models, "ATTEMPTS", 1)
    monkeypatch.setitem(MODEL.__dict__, "adapter", models.connect("gemini-x"))
    with pytest.raises(Exception) as caught:
        await Chat(script("01").root_agent).say("Hello")
    assert "did not answer in time" in explain(caught.value)[0]


class Review(BaseModel):
    mood: Literal["happy", "angry", "unknown"]
    stars: int = Field(ge=1)
    tags: list[str]
    summary: str


@pytest.mark.parametrize("tools", [[], [os.getcwd]])
@pytest.mark.parametrize(("text", "mood"), [("I am angry", "angry"), ("It is blue", "unknown")])
async def test_the_offline_model_serves_a_readers_own_agent(text, mood, tools):
    agent = Agent(
        name="mine", model=MODEL, instruction="Rate it.", output_schema=Review, tools=tools
    )
    run = await Chat(Workflow(name="w", edges=[("START", agent)])).say(text)
    assert run.output == {"mood": mood, "stars": 1, "tags": [], "summary": text}


def test_a_run_that_says_nothing_is_an_error():
    source = Path(script("02").__file__).read_text().replace("DEFAULT_ROUTE: g", '"default": g')
    Path("mine.py").write_text(source)
    result = python("mine.py", "Hmm")
    assert (result.returncode, "nothing said" in result.stderr) == (1, True)


@pytest.mark.skipif("TEST_LOCAL_MODEL" not in os.environ, reason="opt-in: TEST_LOCAL_MODEL")
@pytest.mark.parametrize("name", ["01", "04"])
def test_a_real_local_model(name):
    """TEST_LOCAL_MODEL names a model that Ollama serves on its usual port."""
    env = {
        "ADK_MODEL": f"openai:{os.environ['TEST_LOCAL_MODEL']}",
        "OPENAI_BASE_URL": "http://127.0.0.1:11434/v1",
    }
    result = play(name, "I need help with my laptop charge", env=env)
    assert (result.returncode, result.stderr) == (0, "")
    assert " tokens]" in result.stdout
