"""The `check` command's output and exit status."""

import json
import sys
import traceback
from typing import Any

from adk_graphs.check import findings
from adk_graphs.loading import LoadError, load, shown
from tutorial_kit.text import printable, without_keys


def report(targets: list[str], as_json: bool = False, with_traceback: bool = False) -> int:
    """Check each target. The status is 0 for no findings, 1 for some, 2 if one did not load."""
    found: dict[Any, None] = {}  # two targets may share a graph
    errors = []
    for target in targets:
        try:
            with load(target) as loaded:
                own = [finding._replace(file=shown(finding.file)) for finding in findings(loaded)]
        except LoadError as error:
            reason = printable(without_keys(error.reason), 400)
            errors.append(
                {"target": target, "file": error.file, "line": error.line, "message": reason}
            )
            if with_traceback:
                print(without_keys(traceback.format_exc()), file=sys.stderr)
            about = "" if error.file.startswith(shown(target)) else f" (while loading {target})"
            print(printable(without_keys(f"{error}{about}"), 600), file=sys.stderr)
            continue
        if not as_json:
            for line in [f for f in own if f not in found] if own else [f"{target}: no findings"]:
                print(printable(str(line)))
        found |= dict.fromkeys(own)
    if as_json:
        print(json.dumps({"findings": [f._asdict() for f in found], "errors": errors}, indent=2))
    return 2 if errors else int(bool(found))
