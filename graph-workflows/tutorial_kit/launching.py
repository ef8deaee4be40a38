"""A script's command line: its samples, or the reader's own text."""

import argparse
import inspect
import os
import shlex
import subprocess
import sys
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext, redirect_stdout
from typing import Any

from tutorial_kit import messages, trace
from tutorial_kit.running import run, short_errors
from tutorial_kit.settings import OFFLINE, OFFLINE_NOTICE, load_env, model_name
from tutorial_kit.text import UserError, checked_text, printable

Main = Callable[..., Awaitable[int | None]]


class Sample:
    """One scenario: the arguments for `main`, and the answers to its pauses in order."""

    def __init__(self, *args: Any, answers: Sequence[messages.Answer] = (), **options: Any) -> None:
        self.args, self.answers, self.options = args, answers, options


def launch(
    main: Main,
    samples: Sequence[str | Sample],
    parser: argparse.ArgumentParser | None = None,
    error_status: int = 1,
) -> None:
    """Run `main` on the command line's arguments or, if there are none, on each sample.

    The default command line is one ticket. A `parser` of your own has its values passed to
    `main` by name. What `main` returns for the reader's own input is the exit status.
    """
    own_parser = parser is not None
    if parser is None:
        parser = argparse.ArgumentParser()
        parser.add_argument("ticket", nargs="?", help="your own text (default: play the samples)")
    parser.description = inspect.unwrap(main).__globals__["__doc__"]
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("--traceback", action="store_true", help="show an error in full")
    options = vars(parser.parse_args())
    with short_errors(options.pop("traceback"), error_status):
        if set(sys.argv[1:]) <= {"--traceback"}:
            messages.unattended = True
            run(_play_all(main, [Sample(s) if isinstance(s, str) else s for s in samples]))
            return
        scenario = Sample(**options) if own_parser else Sample(options["ticket"])
        status = run(_play_all(main, [scenario], quiet=options.get("as_json", False)))
    if status:
        sys.exit(status)


def add_decision_options(parser: argparse.ArgumentParser) -> None:
    """--resume ID, --approve or --reject (which set `approve`), and --note."""
    parser.add_argument("--resume", metavar="ID", help="answer a paused run")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--approve", action="store_true", default=None)
    choice.add_argument("--reject", dest="approve", action="store_false", default=None)
    parser.add_argument("--note", help="kept with the decision")


def own_command(*arguments: object) -> str:
    """The shell command that runs this script again, from any folder."""
    words = [sys.executable, os.path.abspath(sys.argv[0]), *map(str, arguments)]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


async def _play_all(main: Main, scenarios: list[Sample], quiet: bool = False) -> int | None:
    """With `quiet`, standard output is left to the script."""
    screen = redirect_stdout(sys.stderr) if quiet else nullcontext()
    load_env()
    status = None
    for number, scenario in enumerate(scenarios):
        given = [*scenario.args[:1], scenario.options.get("ticket")]
        tickets = [checked_text(text) for text in given if isinstance(text, str)]
        with screen:
            if number:
                print()
            elif model_name() == OFFLINE:
                print(OFFLINE_NOTICE, end="\n\n")
            for file in (arg for arg in scenario.args[:1] if isinstance(arg, os.PathLike)):
                print(f"file    {os.path.basename(file)}")
            for ticket in tickets:
                print(f"ticket  {printable(ticket, 300)}")
        trace.current = trace.Trace()
        messages.scripted.clear()
        messages.scripted.extend(scenario.answers)
        status = await main(*scenario.args, **scenario.options)
        if trace.current.nodes:
            with screen:
                print(trace.current.bill())
            if not trace.current.said:
                raise UserError("The run ended with nothing said. Try: adk-graphs check FILE")
    return status
