"""Choosing a model, and what a reader sees when it fails."""

import asyncio
import socket
from pathlib import Path

import pytest

from harness import STREAMING, Chat, find, play, python, script
from stand_in import DROP, KEY, by_rule
from tutorial_kit import MODEL, ScriptedModel
from tutorial_kit.errors import NoModel, explain
from tutorial_kit.model import adapters, chosen, quota
from tutorial_kit.settings import DEFAULT_MODEL, model_name


@pytest.mark.parametrize(
    ("env", "name"),
    [
        ({}, "offline"),
        ({"GOOGLE_API_KEY": ""}, "offline"),
        ({"GOOGLE_GENAI_USE_VERTEXAI": "FALSE"}, "offline"),
        ({"GOOGLE_API_KEY": "k", "ADK_MODEL": "Offline"}, "offline"),
        ({"GEMINI_API_KEY": "k"}, DEFAULT_MODEL),
        ({"GOOGLE_GENAI_USE_VERTEXAI": "TRUE"}, DEFAULT_MODEL),
        ({"GOOGLE_GENAI_USE_ENTERPRISE": "1"}, DEFAULT_MODEL),
        ({"ADK_MODEL": "gemini-other"}, "gemini-other"),
    ],
)
def test_choice(monkeypatch, env, name):
    for key, value in {"ADK_MODEL": "", **env}.items():
        monkeypatch.setenv(key, value)
    assert model_name(demo=True) == name


def test_a_graph_imported_with_no_key_fails_at_its_first_call():
    Path("mine.py").write_text(find("01").read_text())
    code = "import asyncio, mine; print('imported'); asyncio.run(mine.main('Hello'))"
    result = python("-c", code, env={"ADK_MODEL": ""})
    assert (result.returncode, result.stdout.startswith("imported")) == (1, True)
    assert f"{DEFAULT_MODEL} needs a key" in result.stderr.splitlines()[-1]


def test_dotenv_picks_the_model(gemini, monkeypatch):
    monkeypatch.delenv("ADK_MODEL")
    monkeypatch.delenv("PYTHON_DOTENV_DISABLED")
    settings = {**gemini.env, "ADK_MODEL": "gemini-chosen"}
    Path(".env").write_text("\r\n".join(f"{k}={v}" for k, v in settings.items()), "utf-8-sig")
    assert python(find("01")).returncode == 0
    assert "models/gemini-chosen:" in gemini.paths[0]


def test_an_unreadable_dotenv_is_named(monkeypatch):
    monkeypatch.delenv("PYTHON_DOTENV_DISABLED")
    Path(".env").write_text("ADK_MODEL=offline", "utf-16")
    assert_short_failure(python(find("01")), f"{Path('.env').resolve()} is not UTF-8")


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
        (503, "keeps failing", chosen.ATTEMPTS),
        (DROP, "cannot be reached", chosen.ATTEMPTS),
        ([{"text": "not JSON"}], "not JSON, as its schema", chosen.REPLIES),
        ([{"text": '{"topic": "weather"}'}], "does not fit its schema", chosen.REPLIES),
        ([{"text": ""}], "no usable reply", chosen.REPLIES),
    ],
)
def test_a_failing_model(live, reply, advice, calls):
    live.respond = lambda request: reply
    assert_short_failure(play("04", "Hmm"), advice)
    assert len(live.requests) == calls


@pytest.mark.parametrize("config", [None, STREAMING], ids=["whole", "streamed"])
@pytest.mark.parametrize(
    ("finish", "part", "error"),
    [
        ("MAX_TOKENS", {"text": "Hi Alice, your order 8492 has"}, chosen.NoReply),
        ("SAFETY", {"text": "Hi Alice"}, chosen.Blocked),
        ("STOP", {"text": "Let me think.", "thought": True}, chosen.NoReply),
    ],
)
async def test_a_reply_that_is_not_whole_is_a_failure(live, config, finish, part, error):
    live.finish, live.respond = finish, lambda request: [part]
    with pytest.raises(chosen.NoReply) as caught:
        await Chat(script("06").app).say("Hello", run_config=config)
    assert caught.type is error


async def test_a_stream_that_just_stops_is_a_failure(live):
    live.finish = None
    with pytest.raises(chosen.NoReply):
        await Chat(script("06").app).say("Hello", run_config=STREAMING)


def test_a_failure_inside_a_dynamic_node_and_its_traceback(live):
    live.respond = lambda request: 403
    assert_short_failure(play("08"), "Check the key")
    full = play("08", "--traceback").stderr
    assert "Traceback (most recent call last)" in full
    assert KEY not in full


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("gemini-x", "needs a key"),
        ("gemma-3-27b-it", "needs a key"),
        ("nonsense", "nonsense not found"),
        ("claude-x", "write anthropic/claude-x"),
        ("groq/llama", "google-adk[extensions]"),
        ("openai:x", "OPENAI_BASE_URL"),
        ("gpt-x", "OPENAI_API_KEY"),
    ],
)
def test_a_named_model_that_is_not_set_up(monkeypatch, name, advice):
    monkeypatch.setenv("ADK_MODEL", name)
    assert_short_failure(play("01"), advice)
    assert play("01", "--help").returncode == 0


def test_gemma_gets_its_own_adapter(live, monkeypatch):
    monkeypatch.setenv("ADK_MODEL", "gemma-3-27b-it")
    assert play("01").returncode == 0
    assert ("gemma-3" in live.paths[0], "systemInstruction" in live.requests[0]) == (True, False)


@pytest.mark.parametrize("name", ["gemini-x", "openai:x"])
def test_an_unreachable_server(live, monkeypatch, name):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", url)
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        monkeypatch.setenv("ADK_MODEL", name)
        assert_short_failure(play("01"), "cannot be reached")


def test_passing_errors_are_retried(live):
    errors = [429, 500, DROP]
    live.respond = lambda request: errors.pop() if errors else by_rule(request)
    result = play("01")
    assert (result.returncode, result.stderr.count("\n"), len(live.requests)) == (0, 1, 4)


def test_a_daily_quota_stops_at_once(live):
    live.per_day = 1
    assert_short_failure(play("02"), "daily quota")
    assert len(live.requests) == 2


def test_a_quota_that_never_opens_is_given_up(live, monkeypatch):
    monkeypatch.setattr(quota, "PATIENCE", 1)
    live.respond = lambda request: 429
    assert_short_failure(play("01"), "quota is used up")
    assert len(live.requests) == 2


async def test_calls_that_wait_for_a_daily_quota_send_nothing(live):
    live.per_day = 0
    for _ in range(3):
        with pytest.raises(NoModel):
            await Chat(script("01").root_agent).say("Hello")
    assert len(live.requests) == 1


async def test_a_call_times_out(live, monkeypatch):
    live.latency = 3
    monkeypatch.setattr(adapters, "TIMEOUT_SECONDS", 1)
    monkeypatch.setattr(chosen, "ATTEMPTS", 1)
    with pytest.raises(Exception) as caught:
        await Chat(script("01").root_agent).say("Hello")
    assert "did not answer in time" in explain(caught.value)[0]


def test_a_scripted_model_fails_on_a_call_or_a_reply_too_many():
    def run(replies):
        with ScriptedModel(replies=replies):
            asyncio.run(Chat(script("01").root_agent).say("Hello"))

    with pytest.raises(AssertionError, match="Unexpected model call from summarize_agent"):
        run({"someone_else": ["Hi"]})
    with pytest.raises(AssertionError, match="never asked for"):
        run({"summarize_agent": ["Hi", "Hi again"]})
    with pytest.raises(ConnectionError):
        run({"summarize_agent": [ConnectionError()]})
    assert MODEL.substitute is None
