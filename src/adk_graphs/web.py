"""ADK's dev UI, serving every script's graph on loopback."""

import socket
import tempfile
from pathlib import Path

import uvicorn
from google.adk.apps import App
from google.adk.cli.fast_api import get_fast_api_app
from google.adk.cli.utils.base_agent_loader import BaseAgentLoader

from tutorial_kit import catalog, demo
from tutorial_kit.model.chosen import choose_for_demo
from tutorial_kit.settings import OFFLINE, OFFLINE_NOTICE
from tutorial_kit.text import UserError

HOST = "127.0.0.1"  # the dev UI has no login


class ScriptLoader(BaseAgentLoader):
    def list_agents(self) -> list[str]:
        # ADK wants a name that starts with a letter.
        stems = [script.stem for script in catalog.scripts()]
        return [f"example_{stem}" if stem[0].isdigit() else stem for stem in stems]

    def load_agent(self, agent_name: str) -> App:
        if agent_name not in self.list_agents():
            raise ValueError(f"No graph is called {agent_name}")
        return demo.app(agent_name.removeprefix("example_"), app_name=agent_name)


def serve(port: int) -> None:
    try:
        listener = socket.create_server((HOST, port))
    except (OSError, OverflowError):
        raise UserError(f"Port {port} is not free. Choose another with --port.") from None
    port = listener.getsockname()[1]
    offline = choose_for_demo() == OFFLINE
    with listener, tempfile.TemporaryDirectory() as scratch:
        for name in ScriptLoader().list_agents():  # the UI looks for each graph's eval sets there
            Path(scratch, name).mkdir()
        app = get_fast_api_app(
            agents_dir=scratch,
            agent_loader=ScriptLoader(),
            session_service_uri="memory://",
            artifact_service_uri="memory://",
            web=True,
            host=HOST,
            bind_host=HOST,
            port=port,
        )
        if offline:
            print(OFFLINE_NOTICE)
        print(f"Open http://{HOST}:{port}/ (Ctrl-C stops it)", flush=True)
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
