"""Running a script in this process on the offline model, so that it prints the same every time."""

import asyncio
import io
import os
import re
import runpy
import selectors
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any
from unittest.mock import patch

from tutorial_kit import MODEL, launch
from tutorial_kit.settings import OFFLINE, OFFLINE_NOTICE

ROOT = Path(__file__).resolve().parents[2]

_VARIES = {
    r"(?m)^(summary .*), [\d.]+ s$": r"\1",
    r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[0-9a-f]{12,}\b": "<id>",
    r"(?<= #)adk-[0-9a-f]{4}\b": "<id>    ",  # the trace's label for a run that a tool started
    r"\b\d{4}-\d\d-\d\dT[\d:.]+(?:Z|\+00:00)?": "<time>",
}


class _Waiting(selectors.DefaultSelector):
    """Adds up the time that the event loop waits, and skips a wait that only a timer can end."""

    def __init__(self) -> None:
        super().__init__()
        self.seconds, self.older_threads = 0.0, set(threading.enumerate())

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        no_sockets = len(self.get_map()) == 1  # the loop always has one of its own
        if timeout and no_sockets and self.older_threads.issuperset(threading.enumerate()):
            ready = super().select(0)
            self.seconds += 0 if ready else timeout
            return ready
        started, ready = time.monotonic(), super().select(timeout)
        waited = time.monotonic() - started
        self.seconds += waited if timeout is None else min(waited, timeout)
        return ready


class _SteadyLoop(asyncio.SelectorEventLoop):
    """Parallel branches end in one order: work takes no time, and threads take turns."""

    def __init__(self) -> None:
        self.waiting = _Waiting()
        super().__init__(self.waiting)
        self.set_default_executor(ThreadPoolExecutor(1))

    def time(self) -> float:
        self.waiting.seconds += 1e-6  # of two equal sleeps, the first to start ends first
        return self.waiting.seconds


def screen(script: Path, sample: int | list[str] | None = 0) -> str:
    """What the script prints for one of its samples, for a command line, or for all samples."""

    def launch_sample(main: Any, samples: Sequence[Any], *args: Any, **options: Any) -> None:
        launch(main, [samples[sample]] if isinstance(sample, int) else samples, *args, **options)

    out, errors = io.StringIO(), io.StringIO()
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        patch.dict(os.environ, ADK_MODEL=OFFLINE),
        patch.object(MODEL, "model", OFFLINE),
        patch.object(sys, "argv", [str(script), *(sample if isinstance(sample, list) else [])]),
        patch.object(sys, "path", [str(script.parent), *sys.path]),
        patch("tutorial_kit.launch", launch_sample),
        patch("asyncio.events.new_event_loop", _SteadyLoop),
        redirect_stdout(out),
        redirect_stderr(errors),
    ):
        here = os.getcwd()
        try:
            runpy.run_path(str(script), run_name="__main__")
        except SystemExit as end:
            if end.code and (errors.getvalue() or not isinstance(end.code, int)):
                raise RuntimeError(f"{script.name}: {errors.getvalue() or end.code}") from None
    text = out.getvalue().replace(f"{OFFLINE_NOTICE}\n\n", "").replace(sys.executable, "python")
    text = text.replace(f"{script.parent}{os.sep}", "").replace(f"{here}{os.sep}", "")
    for pattern, steady in _VARIES.items():
        text = re.sub(pattern, steady, text)
    return "\n".join(line.rstrip() for line in text.splitlines())
