"""Source files: their syntax trees, and the lines where things are."""

import ast
import os
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from types import CodeType
from typing import NamedTuple

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
# The methods of list, dict, set and deque that change their object.
MUTATORS = frozenset(
    {"add", "append", "appendleft", "clear", "discard", "extend", "insert", "pop", "popitem"}
    | {"popleft", "remove", "reverse", "setdefault", "sort", "update"}
)


class Place(NamedTuple):
    file: str
    line: int


def is_library(file: str) -> bool:
    installed = {"site-packages", "dist-packages"}.intersection(Path(file).parts)
    return bool(installed) or file.startswith(("<frozen", _STANDARD_LIBRARY))


def root_name(expression: ast.expr) -> str | None:
    """The `a` of `a.b[c].d()`."""
    while isinstance(expression, ast.Attribute | ast.Subscript | ast.Call):
        expression = expression.func if isinstance(expression, ast.Call) else expression.value
    return expression.id if isinstance(expression, ast.Name) else None


def changed_in(code: ast.AST) -> Iterator[str | None]:
    """The names whose contents the code changes."""
    for part in ast.walk(code):
        if isinstance(part, ast.Attribute | ast.Subscript) and (
            not isinstance(part.ctx, ast.Load) or getattr(part, "attr", "") in MUTATORS
        ):
            yield root_name(part)


def own_parts(code: ast.AST) -> Iterator[ast.AST]:
    """Everything in a module or a function, but not in the functions that it defines."""
    parts = list(ast.iter_child_nodes(code))
    while parts:
        yield (part := parts.pop())
        if not isinstance(part, Definition):
            parts += ast.iter_child_nodes(part)


def already_imported(name: str) -> object:
    """What a full name stands for, or None if its package has yet to be imported."""
    package, *attributes = name.split(".")
    it = sys.modules.get(package)
    for attribute in attributes:
        it = getattr(it, attribute, None)
    return it


def is_generator(definition: Definition) -> bool:
    return any(isinstance(part, ast.Yield | ast.YieldFrom) for part in own_parts(definition))


class File:
    def __init__(self, path: str, data: bytes) -> None:
        self.path, self.data, self.is_broken = path, data, False
        try:
            self.tree = ast.parse(data if path.endswith(".py") else "")
        except (SyntaxError, ValueError, RecursionError):  # importing it says why
            self.is_broken, self.tree = True, ast.parse("")
        self.parts = list(ast.walk(self.tree))

    @cached_property
    def _definitions(self) -> dict[int, list[Definition]]:
        found = defaultdict(list)
        for part in self.parts:
            if isinstance(part, Definition):
                found[[*getattr(part, "decorator_list", []), part][0].lineno].append(part)
        return found

    def definition(self, code: CodeType) -> Definition | None:
        found = self._definitions.get(code.co_firstlineno, [])
        found = [d for d in found if getattr(d, "name", "<lambda>") == code.co_name]
        return found[0] if len(found) == 1 else None

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return {child: part for part in self.parts for child in ast.iter_child_nodes(part)}

    @cached_property
    def imports(self) -> dict[str, str]:
        """What each imported name stands for, such as "google.adk.Event" or ".steps.pay"."""
        found: dict[str, str] = {}
        for part in self.parts:
            if isinstance(part, ast.Import):
                found |= {alias.asname or alias.name: alias.name for alias in part.names}
            elif isinstance(part, ast.ImportFrom):
                home = "." * part.level + (f"{part.module}." if part.module else "")
                found |= {alias.asname or alias.name: home + alias.name for alias in part.names}
        return found

    def full_name(self, expression: ast.AST) -> str:
        if isinstance(expression, ast.Attribute):
            return f"{self.full_name(expression.value)}.{expression.attr}"
        name = expression.id if isinstance(expression, ast.Name) else ""
        return self.imports.get(name, name)

    @cached_property
    def shared(self) -> set[str]:
        """The names that a function rebinds for other functions."""
        return {n for p in self.parts if isinstance(p, ast.Global | ast.Nonlocal) for n in p.names}

    @cached_property
    def changed(self) -> set[str | None]:
        """The names whose contents some function changes, so that today's are no guide."""
        return {name for each in self._definitions.values() for d in each for name in changed_in(d)}

    @cached_property
    def computed(self) -> set[str | None]:
        """The names that are given no plain constant, such as a setting."""
        parts = (p for p in self.parts if isinstance(p, ast.Assign | ast.AnnAssign))
        others = (p for p in parts if not isinstance(p.value, ast.Constant | ast.Attribute))
        return {root_name(p.targets[0] if isinstance(p, ast.Assign) else p.target) for p in others}

    @cached_property
    def strings(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for part in self.parts:
            if isinstance(part, ast.Constant) and isinstance(part.value, str):
                found[part.value].append(part.lineno)
        return found

    @cached_property
    def named_calls(self) -> dict[object, list[ast.Call]]:
        """The calls with `name="…"`, by that name."""
        found: dict[object, list[ast.Call]] = defaultdict(list)
        for call in (part for part in self.parts if isinstance(part, ast.Call)):
            for keyword in call.keywords:
                if keyword.arg == "name" and isinstance(keyword.value, ast.Constant):
                    found[keyword.value.value].append(call)
        return dict(found)


_parsed = lru_cache(maxsize=512)(File)


def file_at(path: Path | str) -> File:
    return _parsed(str(path), Path(path).read_bytes() if os.path.isfile(path) else b"")


class Sources:
    """The files of one target. The first is the one that was asked for."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self.paths = [str(path) for path in paths]
        self._files: dict[str, File] = {}

    def __getitem__(self, path: str) -> File:
        if path not in self._files:
            self._files[path] = file_at(path)
        return self._files[path]

    def mentions(self, text: str, at: Place) -> bool:
        return at.line in self[at.file].strings.get(text, [])

    def named(self, name: str, near: Place, keyword: str = "") -> Place:
        """Where the node of this name is made, or where it is given `keyword`."""
        for file in (self[path] for path in [near.file, *self.paths]):
            if calls := file.named_calls.get(name):
                call = min(calls, key=lambda c: (c.lineno > near.line, abs(c.lineno - near.line)))
                given = [k.lineno for k in call.keywords if k.arg == keyword]
                return Place(file.path, [*given, call.lineno][0])
        return near
