"""Play every script's samples on the configured model, and report what held.

make live                   every script
make live ARGS="04 09"      only these
"""

import io
import logging
import runpy
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from time import time
from traceback import print_exc
from typing import Any
from unittest.mock import patch

import tutorial_kit
from expectations import EXPECTED
from tutorial_kit import MODEL, Cost, Sample, catalog, launch
from tutorial_kit.model.chosen import choose_for_demo
from tutorial_kit.running import short_errors
from tutorial_kit.settings import OFFLINE
from tutorial_kit.text import UserError, count, printable, without_keys

NO_MODEL = "There is no model to try. Put a key or ADK_MODEL in .env: see .env.example."
# Whatever the sample, the screen must show none of these.
NEVER = ("Traceback (most recent call last)", "Paused, with nobody to answer", "Offline model")


@dataclass
class Played:
    """One script's samples."""

    name: str
    samples: int = 0
    faults: list[str] = field(default_factory=list)  # one for each sample that did not hold
    screen: str = ""
    cost: Cost = field(default_factory=Cost)

    def add(self, sample: str, run: Callable[[], object]) -> None:
        status, screen, errors = capture(run)
        self.samples += 1
        self.screen += f"{screen}{errors}\n"
        if status:
            fault = f"it ended with: {last_words(errors)}"
        else:
            fault = unmet(self.name, sample, screen + errors)
        if fault:
            self.faults.append(f"{self.name}, {printable(sample or 'its sample', 50)}: {fault}")


def capture(run: Callable[[], object]) -> tuple[object, str, str]:
    """The exit status, standard output and standard error."""
    out, err = io.StringIO(), io.StringIO()
    status: object = 0
    with redirect_stdout(out), redirect_stderr(err):
        try:
            run()
        except SystemExit as end:
            status = end.code
            if isinstance(status, str):
                print(status, file=err)
        except Exception:
            status = 1
            print_exc()
    return status, out.getvalue(), without_keys(err.getvalue())


def last_words(errors: str) -> str:
    lines = [line for line in errors.splitlines() if not line.startswith("Add --traceback")]
    return printable(" ".join(lines[-2:]), 700)


def unmet(script: str, sample: str, screen: str) -> str:
    screen = " ".join(screen.split())
    expected = [each for each in EXPECTED.get(script, []) if each.sample in sample]
    missing = [words for each in expected for words in each.shows if words not in screen]
    never = [*NEVER, *(words for each in expected for words in each.never)]
    faults = [f"it did not show `{words}`" for words in missing]
    faults += [f"it showed `{words}`" for words in never if words in screen]
    return "; ".join(faults)


def words_of(sample: str | Sample) -> str:
    if isinstance(sample, str):
        return sample
    given = sample.args or sample.options.values()
    return " / ".join(each.name if isinstance(each, Path) else str(each) for each in given)


def play(script: Path) -> Played:
    """Run a script as `python` does, but one sample at a time, so that a failure hides no other."""
    played = Played(script.stem)

    def launch_each(main: Any, samples: Sequence[str | Sample], **options: Any) -> None:
        for sample in samples:
            played.add(words_of(sample), partial(launch, main, [sample], **options))

    def run() -> None:
        runpy.run_path(str(script), run_name="__main__")

    with (
        played.cost,
        patch.object(tutorial_kit, "launch", launch_each, create=True),
        patch.object(sys, "argv", [str(script)]),
        patch.object(sys, "path", [str(script.parent), *sys.path]),
    ):
        if script == catalog.HELLO:
            with counting_adks_own_models(played.cost):
                played.add("", run)
            logging.disable(logging.NOTSET)  # which hello.py turns on
        else:
            status, _, errors = capture(run)
            if status:  # it never came to its samples
                played.samples += 1
                played.faults.append(f"{played.name}: it ended with: {last_words(errors)}")
    return played


def counting_adks_own_models(cost: Cost) -> Any:
    """hello.py does without the kit, so its cost is read from the events that it stores."""
    from google.adk.sessions import InMemorySessionService

    append = InMemorySessionService.append_event

    async def count_and_append(service: Any, session: Any, event: Any) -> Any:
        cost.add(event)
        return await append(service, session, event)

    return patch.object(InMemorySessionService, "append_event", count_and_append)


def with_samples() -> list[Path]:
    """hello.py is first, because it does not wait for a quota. A file of tests has no samples."""
    return [catalog.HELLO, *(s for s in catalog.scripts() if not s.name.startswith("test_"))]


def row(name: str, held: str, calls: object, tokens: object) -> None:
    print(f"{name:<20} {held:>9} {calls:>6} {tokens:>8}", flush=True)


def main(names: Sequence[str]) -> int:
    if choose_for_demo() == OFFLINE:
        raise UserError(NO_MODEL)
    _ = MODEL.adapter  # raises if the model is not set up
    scripts = [catalog.find(name) for name in names] or with_samples()
    folder = Path(tempfile.mkdtemp(prefix="adk-live-"))
    print(f"Playing the samples on {MODEL.model}. On a free key, this waits for the quota.\n")
    row("script", "held", "calls", "tokens")
    results: list[Played] = []
    with chdir(folder):  # some scripts write files
        for script in scripts:
            if time() < MODEL.line.pace.spent_until:
                row(script.stem, "not run", "", "")
                continue
            results.append(played := play(script))
            held = f"{played.samples - len(played.faults)} of {played.samples}"
            row(played.name, held, played.cost.calls, f"{played.cost.tokens:,}")
            (folder / f"{played.name}.txt").write_text(played.screen, "utf-8", "backslashreplace")
    faults = [fault for played in results for fault in played.faults]
    samples = sum(played.samples for played in results)
    calls = sum(played.cost.calls for played in results)
    tokens = sum(played.cost.tokens for played in results)
    row("all", f"{samples - len(faults)} of {samples}", calls, f"{tokens:,}")
    if faults:
        print(f"\n{count(len(faults), 'sample')} did not hold:", *faults, sep="\n  ")
    print(f"\nEach script's screen is in {folder}")
    return 1 if faults or len(results) < len(scripts) else 0


if __name__ == "__main__":
    with short_errors(with_traceback=False):
        sys.exit(main(sys.argv[1:]))
