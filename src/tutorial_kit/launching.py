"""A script's command line: its samples, or the reader's own input."""

import inspect
import os
import re
import shlex
import subprocess
import sys
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import Any, get_args

import click

from .model.chosen import choose_for_demo
from .pauses import Answer
from .person import sample_answers
from .running import run, short_errors
from .settings import OFFLINE, OFFLINE_NOTICE
from .text import UserError, checked_text, printable
from .trace import Trace, current_trace

Main = Callable[..., Awaitable[int | None]]

_OWN_FLAGS = {
    "verbose": "Show whole values, and what each model is sent.",
    "traceback": "Show an error in full.",
}


class Sample:
    """One scenario: the arguments for `main`, and the answers to its pauses in order."""

    def __init__(self, *args: Any, answers: Sequence[Answer] = (), **options: Any) -> None:
        self.args, self.answers, self.options = args, answers, options


def launch(
    main: Main, samples: Sequence[str | Sample], error_status: int = 1, has_model: bool = True
) -> None:
    """Run `main` on the command line's arguments or, if there are none, on each sample.

    The command line is `main`'s signature: a parameter after `*` is an option, and a `bool` is a
    flag. What `main` returns for the reader's own input is the exit status. A script with
    `has_model=False` gets no notice about the offline model.
    """
    # Text such as "-$5 is missing" is no option. With a space before it, click agrees.
    words = [f" {word}" if re.match(r"-[^=\s]*\s", word) else word for word in sys.argv[1:]]
    own_input = bool(set(words) - {f"--{flag}" for flag in _OWN_FLAGS})
    parameters = inspect.signature(main, eval_str=True).parameters.values()

    def start(verbose: bool, traceback: bool, **given: Any) -> None:
        scenarios = [Sample(s) if isinstance(s, str) else s for s in samples]
        if own_input:
            args = [given.pop(p.name) for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]
            args += [x for p in parameters if p.kind is p.VAR_POSITIONAL for x in given.pop(p.name)]
            scenarios = [Sample(*args, **given)]
        with short_errors(traceback, error_status):
            status = run(_play_all(main, scenarios, own_input, verbose, has_model))
        sys.exit(status if own_input else 0)

    about = inspect.unwrap(main).__globals__["__doc__"] or ""
    about += "\nWith no arguments, the script plays its samples."
    click.Command(
        None,
        callback=start,
        help="\b\n" + about.replace("\n\n", "\n\n\b\n"),  # \b keeps a paragraph's line breaks
        context_settings={"help_option_names": ["-h", "--help"]},
        params=[
            *(_parameter(p, own_input) for p in parameters),
            *(click.Option([f"--{flag}"], is_flag=True, help=h) for flag, h in _OWN_FLAGS.items()),
        ],
    ).main(words, windows_expand_args=False)


def _parameter(parameter: inspect.Parameter, own_input: bool) -> click.Parameter:
    name, kinds = parameter.name, {parameter.annotation, *get_args(parameter.annotation)}
    kind = next((kind for kind in (bool, int, float) if kind in kinds), str)
    settings: dict[str, Any] = {"type": click.Path(path_type=Path) if Path in kinds else kind}
    if parameter.kind is parameter.VAR_POSITIONAL:
        return click.Argument([name], nargs=-1, **settings)
    optional = parameter.default is not parameter.empty
    settings |= {"default": parameter.default} if optional else {}
    settings["required"] = own_input and not optional
    if parameter.kind is not parameter.KEYWORD_ONLY:
        return click.Argument([name], **settings)
    option = "--" + name.strip("_").replace("_", "-")  # `json_` gives --json
    flag: dict[str, Any] = {"is_flag": True} if kind is bool else {}
    return click.Option([option, name], show_default=bool(parameter.default), **flag, **settings)


def own_command(*arguments: object) -> str:
    """The shell command that runs this script again, from any folder."""
    words = [sys.executable, os.path.abspath(sys.argv[0]), *map(str, arguments)]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


async def _play_all(
    main: Main, scenarios: list[Sample], own_input: bool, verbose: bool, has_model: bool
) -> int | None:
    offline, status = choose_for_demo() == OFFLINE, None
    for number, scenario in enumerate(scenarios):
        given = inspect.signature(main).bind(*scenario.args, **scenario.options).arguments
        # With --json, standard output is left to the script.
        screen = redirect_stdout(sys.stderr) if given.get("json_") else nullcontext()
        trace = Trace(inspect.unwrap(main).__globals__.values(), verbose)
        name, first = next(iter(given.items())) if scenario.args else ("", None)
        with screen:
            if number:
                print()
            elif offline and has_model:
                print(OFFLINE_NOTICE, end="\n\n")
            if isinstance(first, str):
                trace.start(name, checked_text(first))
            elif isinstance(first, Path):
                print(f"{name:<7} {printable(first.name)}")
        current_trace.set(trace)
        sample_answers.set(None if own_input else deque(scenario.answers))
        status = await main(*scenario.args, **scenario.options)
        if trace.nodes:
            with screen:
                print(trace.summary())
            if not trace.has_result:
                raise UserError("The run ended with nothing to show. Try: adk-graphs check FILE")
    return status
