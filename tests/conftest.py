import logging
import os
import socket

# Before anything imports the kit: no test may see the developer's keys, data, proxy or .env.
MODELS = ("GOOGLE_", "GEMINI_", "OPENAI_", "ANTHROPIC_")
SERVICES = ("DESK_", "TEMPORAL_", "DATABASE_URL", "REQUIRE_LOGIN", "JWT_")
for name in list(os.environ):
    if name.upper().startswith(MODELS + SERVICES):
        del os.environ[name]
os.environ.update(ADK_MODEL="offline", PYTHON_DOTENV_DISABLED="1", NO_PROXY="127.0.0.1,localhost")

import pytest  # noqa: E402

from stand_in import StandIn  # noqa: E402
from tutorial_kit import MODEL, ScriptedModel  # noqa: E402
from tutorial_kit.model.adapters import connect  # noqa: E402
from tutorial_kit.model.chosen import model_named  # noqa: E402
from tutorial_kit.model.quota import Line  # noqa: E402


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """Run in an empty folder, and refuse any connection that would leave this machine."""
    real_connect = socket.socket.connect

    def loopback_only(self, address):
        assert isinstance(address, str) or address[0] in ("127.0.0.1", "::1", "localhost")
        return real_connect(self, address)

    monkeypatch.setattr(socket.socket, "connect", loopback_only)
    monkeypatch.chdir(tmp_path)
    logging.disable(logging.NOTSET)  # hello.py turns logging off for its whole process
    monkeypatch.setattr(MODEL, "model", "offline")
    monkeypatch.setattr(MODEL, "line", Line())
    model_named.cache_clear()


@pytest.fixture
def model():
    """Records what every agent is sent. The offline rules answer agents not in its `replies`."""
    with ScriptedModel(otherwise=connect("offline")) as scripted:
        yield scripted


@pytest.fixture
def gemini():
    with StandIn() as server:
        yield server


@pytest.fixture
def live(gemini, monkeypatch):
    """`MODEL`, in this process, talks to the stand-in through the real Gemini client."""
    for key, value in gemini.env.items():
        monkeypatch.setenv(key, value)
    monkeypatch.setattr(MODEL, "model", "gemini-x")
    monkeypatch.setattr("tutorial_kit.model.chosen.FIRST_RETRY_SECONDS", 0.001)
    connect.cache_clear()
    yield gemini
    connect.cache_clear()
