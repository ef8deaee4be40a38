"""Driving the real scripts: in this process through a Runner, or as a user does."""

import io
import os
import runpy
import select
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch
from uuid import uuid4

import pytest
import sqlalchemy as sa
from google.adk import Runner
from google.adk.agents.run_config import RunConfig, StreamingMode
from google.adk.apps import App
from google.adk.sessions import InMemorySessionService
from pydantic_core import to_jsonable_python

from tutorial_kit import answer_message, catalog, open_pauses, user_message

ROOT = Path(__file__).resolve().parent.parent
BIN = Path(sys.executable).parent
STREAMING = RunConfig(streaming_mode=StreamingMode.SSE)
EVERYTHING = bool(os.environ.get("TEST_EVERYTHING"))
slow = pytest.mark.skipif(not EVERYTHING, reason="slow: set TEST_EVERYTHING=1")


def script(name):
    return catalog.load(catalog.find(name))


class Run:
    def __init__(self, events):
        self.events = events
        self.nodes = [event.node_info.name for event in events]
        self.pause = next(iter(open_pauses(events)), None)
        self.output = to_jsonable_python(events[-1].output) if events else None
        parts = [p for event in events if event.content for p in event.content.parts]
        self.said = [part.text for part in parts if part.text]


class Chat:
    """One session with a graph or an App."""

    def __init__(self, graph, user="alice", sessions=None):
        self.user = user
        self.runner = Runner(
            **{"app" if isinstance(graph, App) else "node": graph},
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
        return await self.send(answer_message(run.pause, answer))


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


def play(name, *args):
    """Run a script as `python` would, but in this process, which saves importing ADK again."""
    with patch.object(sys, "path", [str(find(name).parent), *sys.path]):
        return in_process(lambda: runpy.run_path(sys.argv[0], None, "__main__"), find(name), *args)


def in_process(main, *argv):
    out, err, status = io.StringIO(), io.StringIO(), 0
    with (
        patch.object(sys, "argv", list(map(str, argv))),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as end:
            status = end.code or 0
        if isinstance(status, str):
            print(status, file=err)
    status = 1 if isinstance(status, str) else int(status)
    return subprocess.CompletedProcess(argv, status, out.getvalue(), err.getvalue())


def find(name):
    """One of our scripts, or else a file."""
    return name if isinstance(name, Path) else catalog.find(name)


def command(name, *args, **options):
    """One of the installed commands, such as adk-graphs."""
    return python(BIN / name, *args, **options)


def needs(program):
    return shutil.which(program) or missing(f"needs {program}")


def server(variable):
    """The address of a server that .ci/run starts."""
    return os.environ.get(variable) or missing(f"needs a server at {variable}")


@contextmanager
def new_postgres():
    """The URL of a new, empty database."""
    url, name = sa.make_url(server("TEST_POSTGRES_URL")), f"test_{uuid4().hex}"
    admin = sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
    with admin.connect() as db:
        db.exec_driver_sql(f"CREATE DATABASE {name}")
        try:
            yield url.set(database=name).render_as_string(hide_password=False)
        finally:
            db.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


def missing(reason):
    """Skip the test, except in CI, which must skip nothing."""
    (pytest.fail if EVERYTHING else pytest.skip)(reason)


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
    pty = pytest.importorskip("pty", reason="Windows has no pseudo-terminal")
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


def edited(name, *changes):
    """A copy of a script in the working folder, with each (old, new) pair replaced."""
    source = find(name).read_text("utf-8")
    for old, new in changes:
        assert old in source, old
        source = source.replace(old, new)
    (copy := Path("mine.py").resolve()).write_text(source, "utf-8")
    return copy


def restore(fixture, path):
    """A SQLite file as the first release left it. Never regenerate such a fixture."""
    with closing(sqlite3.connect(path)) as db:
        db.executescript((ROOT / "tests" / "fixtures" / fixture).read_text("utf-8"))
