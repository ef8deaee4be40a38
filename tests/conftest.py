import os
import socket

# Before anything imports the kit: no test may see the developer's keys, proxy or .env.
for name in list(os.environ):
    if name.upper().startswith(("GOOGLE_", "GEMINI_", "OPENAI_", "DESK_", "TEMPORAL_")):
        del os.environ[name]
os.environ.update(ADK_MODEL="offline", PYTHON_DOTENV_DISABLED="1", NO_PROXY="127.0.0.1,localhost")

import pytest  # noqa: E402

from harness import FakeModel  # noqa: E402
from stand_in import StandIn  # noqa: E402
from tutorial_kit import MODEL  # noqa: E402


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """Run in an empty folder, and refuse any connection that would leave this machine."""
    connect = socket.socket.connect

    def loopback_only(self, address):
        assert isinstance(address, str) or address[0] in ("127.0.0.1", "::1", "localhost")
        return connect(self, address)

    monkeypatch.setattr(socket.socket, "connect", loopback_only)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def model(monkeypatch):
    """Records what every agent is sent. It answers by the offline rules unless told `says`."""
    fake = FakeModel()
    monkeypatch.setitem(MODEL.__dict__, "adapter", fake)
    yield fake
    assert not fake.script, "a scripted reply was never asked for"


@pytest.fixture
def gemini():
    with StandIn() as server:
        yield server
