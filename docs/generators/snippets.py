"""What a page's cog blocks call: code, diagrams and output, taken from the real scripts.

A script's `name` is one that `adk-graphs run` knows, or a path from the top of the repository.
"""

import ast
import difflib
import shlex
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from adk_graphs.draw import mermaid
from exercises import EXERCISES, edited, solved_screen
from playback import ROOT, screen
from tutorial_kit import catalog


def find(name: str) -> Path:
    return ROOT / name if "/" in name else catalog.find(name)


def fence(language: str, text: str) -> None:
    print(f"```{language}", text.strip("\n"), "```", sep="\n")


def diagram(name: str, graph: str = "root_agent") -> None:
    fence("mermaid", mermaid([getattr(catalog.load(find(name)), graph)]))


def code(name: str, *symbols: str) -> None:
    """The definitions with these names and the comments above them, or else the whole file.

    A line from inside a function is never shown alone, because its other names would be undefined.
    """
    source = find(name).read_text("utf-8")
    lines, pieces, tree = source.splitlines(), [], ast.parse(source)
    functions = [p for p in ast.walk(tree) if isinstance(p, ast.FunctionDef | ast.AsyncFunctionDef)]
    for symbol in symbols:
        part = next((part for part in [*tree.body, *functions] if _name_of(part) == symbol), None)
        if part is None:
            raise LookupError(f"{find(name).name} defines no {symbol} that can be shown alone")
        start = min(p.lineno for p in [part, *getattr(part, "decorator_list", [])]) - 1
        while start and lines[start - 1].lstrip().startswith("#"):
            start -= 1
        pieces.append(textwrap.dedent("\n".join(lines[start : part.end_lineno])))
    fence("python", "\n\n".join(pieces) or source)


def _name_of(statement: ast.stmt) -> str | None:
    match statement:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return statement.name
        case ast.Assign(targets=[target, *_]) | ast.AnnAssign(target=target):
            return ast.unparse(target)
    return None


@contextmanager
def folded(summary: str) -> Iterator[None]:
    print(f"<details><summary>{summary}</summary>\n")
    yield
    print("\n</details>\n")


def whole_file(name: str) -> None:
    """The script, folded, for a page that shows only some of its functions."""
    with folded(f"All of {find(name).name}"):
        code(name)


def output(name: str, sample: int | list[str] | None = 0) -> None:
    """What a script prints for one of its samples, for a command line, or (None) for them all."""
    fence("text", screen(find(name), sample))


def solution(name: str) -> None:
    """The command that tries an exercise and then, folded, its solution and what that prints."""
    script, exercise = find(name), EXERCISES[name]
    words = exercise.run if isinstance(exercise.run, list) else []
    fence("sh", shlex.join(["python", script.relative_to(ROOT).as_posix(), *words]))
    before, after = script.read_text("utf-8"), edited(script, exercise.edits)
    changes = list(difflib.unified_diff(before.splitlines(), after.splitlines(), n=1))[3:]
    with folded("Solution"):
        fence("diff", "\n".join("..." if line[:2] == "@@" else line.rstrip() for line in changes))
        fence("text", solved_screen(script, exercise))
