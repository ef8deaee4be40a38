"""The `check` command's output and exit status."""

import json
import logging
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from adk_graphs.check import Finding, findings, warnings
from adk_graphs.check.nodes import passing_over
from adk_graphs.discovery import graph_files
from adk_graphs.loading import NO_GRAPH, LoadError, load, locate, shown
from adk_graphs.source import Place
from tutorial_kit.text import count, printable, without_keys


class Report:
    def __init__(self, github: bool) -> None:
        self.github = github
        self.findings: dict[Finding, None] = {}
        self.errors: list[dict[str, object]] = []
        self.warnings: dict[tuple[str, int, str], None] = {}
        self.seen: set[tuple[Place, str]] = set()

    def check(self, file: Path, function: str) -> None:
        with load(file, function) as loaded, passing_over(str(file)):
            for one in findings(loaded, self.seen):
                self.findings[one._replace(file=shown(one.file))] = None
            for path in loaded.files:
                self.warnings |= {(shown(path), *one): None for one in warnings(path)}
            if not loaded.workflows and all(at.file != str(file) for at, _ in self.seen):
                self.warnings[shown(file), 1, NO_GRAPH] = None

    @contextmanager
    def carrying_on(self, target: str, with_traceback: bool) -> Iterator[None]:
        try:
            yield
        except LoadError as error:
            file, line, reason = error.file, error.line, error.reason
            self.errors.append({"target": target, "file": file, "line": line, "message": reason})
            if with_traceback:
                print(without_keys(traceback.format_exc()), file=sys.stderr)
            self.say(file, line, reason, "error")

    def say(self, file: str, line: int | None, text: str, level: str = "") -> None:
        """A finding has no level. The rest goes to standard error, so as not to spoil JSON."""
        if self.github:
            file = re.sub("[%:,]", lambda match: f"%{ord(match[0]):X}", printable(file))
            text = printable(text).replace("%", "%25")
            print(f"::{level or 'error'} file={file},line={line or 1}::{text}")
        else:
            where = f"{file}:{line}" if line else file
            print(printable(f"{where}: {text}"), file=sys.stderr if level else sys.stdout)


def report(
    targets: list[str], as_json: bool = False, with_traceback: bool = False, github: bool = False
) -> int:
    """Check each target. The status is 0 for no findings, 1 for some, 2 if one did not load."""
    if with_traceback:
        logging.basicConfig()
        logging.getLogger("adk_graphs").setLevel(logging.INFO)
    result = Report(github)
    for target in targets:
        with result.carrying_on(target, with_traceback):
            path, function = locate(target)
            for file in [path] if function else graph_files(path):
                with result.carrying_on(target, with_traceback):
                    result.check(file, function)
    for name, line, message in result.warnings:
        result.say(name, line, f"warning: {message}", "warning")
    if as_json:
        found = [one._asdict() for one in result.findings]
        print(json.dumps({"findings": found, "errors": result.errors}, indent=2))
    elif not result.findings and not result.errors:
        print(f"Checked {count(len(result.seen), 'graph')}: no findings")
    for one in [] if as_json else result.findings:
        result.say(one.file, one.line, f"{one.rule} in {one.node}: {one.message} {one.fix}")
    return 2 if result.errors else int(bool(result.findings))
