"""The smallest program, with each of the set-ups that .env.example offers."""

from pathlib import Path

import pytest

from harness import ROOT, play, python
from stand_in import KEY, Raw
from tutorial_kit.settings import DEFAULT_MODEL

HELLO = ROOT / "graph-workflows" / "hello.py"


@pytest.fixture
def hello(monkeypatch):
    """Runs it with these settings in a .env, saved as Notepad saves it."""
    monkeypatch.delenv("ADK_MODEL")
    monkeypatch.delenv("PYTHON_DOTENV_DISABLED")

    def run(**settings):
        Path(".env").write_text("\r\n".join(f"{k}={v}" for k, v in settings.items()), "utf-8-sig")
        return python(HELLO)

    return run


def test_it_needs_only_adk():
    assert "tutorial_kit" not in HELLO.read_text("utf-8")


def test_it_asks_the_readers_own_question():
    assert "I was sent: Why not?" in play("hello", "Why", "not?").stdout


@pytest.mark.parametrize(
    "settings",
    [{}, {"ADK_MODEL": "offline", "GOOGLE_API_KEY": KEY}, {"GOOGLE_GENAI_USE_ENTERPRISE": "0"}],
)
def test_it_echoes_with_no_model(hello, settings):
    result = hello(**settings)
    assert (result.returncode, result.stderr) == (0, "")
    assert "No model here. I was sent: What is a graph?" in result.stdout


@pytest.mark.parametrize(("name", "asked"), [("", DEFAULT_MODEL), ("gemini-y", "gemini-y")])
def test_a_key_in_dotenv_is_all_that_it_takes(hello, gemini, name, asked):
    gemini.respond = lambda request: [{"text": "Nodes and edges."}]
    result = hello(**gemini.env | {"ADK_MODEL": name})
    assert (result.returncode, "Nodes and edges." in result.stdout) == (0, True)
    assert (f"models/{asked}:" in gemini.paths[0], len(gemini.paths)) == (True, 1)
    assert "What is a graph?" in str(gemini.requests)


def test_a_wrong_key_gets_one_line(hello, gemini):
    gemini.respond = lambda request: Raw(400, {"error": {"message": "API key not valid."}})
    result = hello(**gemini.env)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "API key not valid." in result.stderr
