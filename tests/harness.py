"""Driving the real scripts: in this process through a Runner, or as a user does."""

import json
import os
import pty
import select
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from google.adk import Runner
from google.adk.models import LlmResponse
from google.adk.sessions import InMemorySessionService
from google.genai import types
from pydantic_core import to_jsonable_python

from tutorial_kit import catalog, user_message
from tutorial_kit.messages import answer_message, pause_in
from tutorial_kit.offline import OfflineModel

ROOT = Path(__file__).resolve().parent.parent
BIN = Path(sys.executable).parent


def script(name):
    return catalog.load(catalog.find(name))


class Call:
    def __init__(self, request):
        self.agent = request.config.labels["adk_agent_name"]
        self.instruction = request.config.system_instruction or ""
        self.texts = [p.text for c in request.contents for p in c.parts if p.text]
        self.everything = self.instruction + "".join(c.model_dump_json() for c in request.contents)

    @property
    def input(self):
        (text,) = self.texts  # a single-turn agent is sent its input and nothing else
        return json.loads(text) if text.startswith("{") else text


class FakeModel(OfflineModel):
    calls: list = []  # noqa: RUF012 (a pydantic field)
    script: list = []  # noqa: RUF012
    strict: bool = False

    def says(self, *replies):
        """Give exactly these replies, and fail on any further call."""
        self.script, self.strict = list(replies), True

    @property
    def agents(self):
        return [call.agent for call in self.calls]

    async def generate_content_async(self, llm_request, stream=False):
        self.calls.append(Call(llm_request))
        if not self.strict:
            async for response in super().generate_content_async(llm_request):
                yield response
            return
        assert self.script, f"unexpected model call from {self.calls[-1].agent}"
        reply = self.script.pop(0)
        if isinstance(reply, Exception):
            raise reply
        if not isinstance(reply, types.Part):
            reply = types.Part(text=reply if isinstance(reply, str) else json.dumps(reply))
        yield LlmResponse(content=types.Content(role="model", parts=[reply]))


class Run:
    def __init__(self, events):
        self.events = events
        self.nodes = [event.node_info.name for event in events]
        self.pause = pause_in(events[-1]) if events else None
        self.output = to_jsonable_python(events[-1].output) if events else None
        parts = [p for event in events if event.content for p in event.content.parts]
        self.said = [part.text for part in parts if part.text]


class Chat:
    """One session with a graph."""

    def __init__(self, graph, user="alice", sessions=None):
        self.user = user
        self.runner = Runner(
            node=graph,
            session_service=sessions or InMemorySessionService(),
            auto_create_session=True,
        )

    async def send(self, message, **options):
        events = self.runner.run_async(
            user_id=self.user, session_id="s", new_message=message, **options
        )
        return Run([event async for event in events])

    async def say(self, text, **options):
        return await self.send(user_message(text), **options)

    async def answer(self, run, **answer):
        return await self.send(answer_message(run.pause.id, answer))


def python(*args, env=None, stdin="", **options):
    return subprocess.run(
        [sys.executable, *map(str, args)],
        env={**os.environ, **(env or {})},
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=180,
        **options,
    )


def play(name, *args, **options):
    return python(catalog.find(name), *args, **options)


def command(name, *args, **options):
    """One of the installed commands, such as adk-graphs."""
    return python(BIN / name, *args, **options)


def needs(program):
    return shutil.which(program) or missing(f"needs {program}")


def server(variable):
    """The address of a server that .ci/run starts."""
    return os.environ.get(variable) or missing(f"needs a server at {variable}")


def missing(reason):
    """Skip the test, except in CI, which must skip nothing."""
    (pytest.fail if os.environ.get("TEST_EVERYTHING") else pytest.skip)(reason)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return result


@contextmanager
def serving(arguments, port, **options):
    """Run a server for the length of a block, once it listens on its loopback port."""

    def listening():
        assert process.poll() is None, f"{arguments[0]} ended at once"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    process = subprocess.Popen(list(map(str, arguments)), stdin=subprocess.DEVNULL, **options)
    try:
        wait_until(listening)
        yield
    finally:
        process.terminate()
        process.wait(60)


def at_terminal(name, args, dialogue):
    """Run a script on a pseudo-terminal. `dialogue` pairs each prompt with what to type."""
    ours, theirs = pty.openpty()
    command = [sys.executable, catalog.find(name), *args]
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    screen, seen, dialogue = "", 0, list(dialogue)
    try:
        while select.select([ours], [], [], 60)[0] and (data := os.read(ours, 4096)):
            screen += data.decode(errors="replace")
            if dialogue and dialogue[0][0] in screen[seen:]:
                seen = len(screen)
                os.write(ours, dialogue.pop(0)[1].encode() + b"\n")
    except OSError:  # how Linux reports that the script has ended
        pass
    finally:
        os.close(ours)
    assert process.wait(10) == 0, screen
    assert not dialogue, screen
    return screen
