"""The `check` command's output and exit status."""

import json
import logging
import sys
import traceback
from pathlib import Path

from adk_graphs.check import Finding, findings, warnings
from adk_graphs.check.nodes import passing_over
from adk_graphs.discovery import graph_files
from adk_graphs.loading import LoadError, load, locate, shown
from adk_graphs.source import File, Place
from tutorial_kit.text import count, printable, without_keys


class Report:
    def __init__(self, with_traceback: bool) -> None:
        self.with_traceback = with_traceback
        self.findings: dict[Finding, None] = {}
        self.errors: list[tuple[str, LoadError]] = []
        self.warnings: dict[tuple[str, int, str], None] = {}
        self.seen: set[tuple[Place, str]] = set()

    def check(self, target: str) -> None:
        try:
            path, function = locate(target)
        except LoadError as error:
            self.errors.append((target, error))
            return
        for file in [path] if function else graph_files(path):
            self._check_file(target, file, function)

    def _check_file(self, target: str, file: Path, function: str) -> None:
        try:
            with load(file, function) as loaded, passing_over(str(file)):
                for one in findings(loaded, self.seen):
                    self.findings[one._replace(file=shown(one.file))] = None
                for path in loaded.files:
                    self.warnings |= {
                        (shown(path), *one): None for one in warnings(File(str(path)))
                    }
                if not loaded.workflows and not any(at.file == str(file) for at, _ in self.seen):
                    advice = "Importing it gives no graph. If a function builds one, name it: FILE:FUNCTION"
                    self.warnings[shown(file), 1, advice] = None
        except LoadError as error:
            self.errors.append((target, error))
            if self.with_traceback:
                print(without_keys(traceback.format_exc()), file=sys.stderr)


def report(
    targets: list[str], as_json: bool = False, with_traceback: bool = False, github: bool = False
) -> int:
    """Check each target. The status is 0 for no findings, 1 for some, 2 if one did not load."""
    if with_traceback:
        logging.basicConfig()
        logging.getLogger("adk_graphs").setLevel(logging.INFO)
    result = Report(with_traceback)
    for target in targets:
        result.check(target)
    for file, line, message in result.warnings:
        _say(file, line, f"warning: {message}", "warning", github)
    for _, error in result.errors:
        _say(error.file, error.line, error.reason, "error", github)
    if as_json:
        errors = [
            {"target": target, "file": error.file, "line": error.line, "message": error.reason}
            for target, error in result.errors
        ]
        print(
            json.dumps(
                {"findings": [f._asdict() for f in result.findings], "errors": errors}, indent=2
            )
        )
    else:
        for one in result.findings:
            _say(
                one.file, one.line, f"{one.rule} in {one.node}: {one.message} {one.fix}", "", github
            )
        if not result.findings and not result.errors:
            print(f"Checked {count(len(result.seen), 'graph')}: no findings")
    return 2 if result.errors else int(bool(result.findings))


def _say(file: str, line: int | None, text: str, level: str, github: bool) -> None:
    """A finding has no level, and is all that goes to standard output."""
    if github:
        where = printable(file).replace("%", "%25").replace(":", "%3A").replace(",", "%2C")
        print(
            f"::{level or 'error'} file={where},line={line or 1}::{printable(text).replace('%', '%25')}"
        )
    else:
        where = f"{file}:{line}" if line else file
        print(printable(f"{where}: {text}"), file=sys.stderr if level else sys.stdout)
