"""Source files: their syntax trees, and the lines where things are."""

import ast
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, reduce
from pathlib import Path
from types import CodeType
from typing import NamedTuple

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

# The methods of list, dict, set and deque that change their object.
MUTATORS = frozenset(
    {"add", "append", "appendleft", "clear", "discard", "extend", "insert", "pop", "popitem"}
    | {"popleft", "remove", "reverse", "setdefault", "sort", "update"}
)


class Place(NamedTuple):
    file: str
    line: int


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
        is_definition = isinstance(part, Definition)
        parts += (
            getattr(part, "decorator_list", []) if is_definition else ast.iter_child_nodes(part)
        )


def already_imported(name: str) -> object:
    """What a full name stands for, or None if its package has yet to be imported."""
    package, *attributes = name.split(".")
    return reduce(
        lambda it, attribute: getattr(it, attribute, None), attributes, sys.modules.get(package)
    )


def is_generator(definition: Definition) -> bool:
    return any(isinstance(part, ast.Yield | ast.YieldFrom) for part in own_parts(definition))


class File:
    def __init__(self, path: str) -> None:
        self.path, self.data, self.is_broken = path, b"", False
        try:
            self.data = Path(path).read_bytes()
            self.tree = ast.parse(self.data if path.endswith(".py") else "")
        except (OSError, SyntaxError, ValueError, RecursionError):  # importing it says why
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

    def full_name(self, expression: ast.expr) -> str:
        if isinstance(expression, ast.Attribute):
            return f"{self.full_name(expression.value)}.{expression.attr}"
        return (
            self.imports.get(expression.id, expression.id)
            if isinstance(expression, ast.Name)
            else ""
        )

    def makes_graph(self, part: ast.AST | None) -> bool:
        name = self.full_name(part.func) if isinstance(part, ast.Call) else ""
        starred = name == "Workflow" and "*" in self.imports
        return starred or (name.startswith("google.adk.") and name.endswith(".Workflow"))

    @cached_property
    def builders(self) -> dict[str, bool]:
        """The functions that return a graph, and whether each needs arguments."""
        found = {}
        for function in self.tree.body:
            if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
                parts, spec = list(own_parts(function)), function.args
                named = {
                    root_name(p.targets[0]): p.value for p in parts if isinstance(p, ast.Assign)
                }
                results = [p.value for p in parts if isinstance(p, ast.Return) and p.value]
                results += [
                    k.value
                    for r in results
                    for k in getattr(r, "keywords", [])
                    if k.arg == "root_agent"
                ]
                if any(self.makes_graph(named.get(getattr(r, "id", ""), r)) for r in results):
                    required = (
                        len(spec.posonlyargs + spec.args) > len(spec.defaults)
                        or None in spec.kw_defaults
                    )
                    found[function.name] = required or any(
                        "fixture" in ast.unparse(d) for d in function.decorator_list
                    )
        return found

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
        """The names that are given the result of a call, such as a setting."""
        return {
            root_name(target)
            for part in self.parts
            if isinstance(part, ast.Assign | ast.AnnAssign) and part.value
            if any(
                isinstance(p, ast.Call | ast.Subscript | ast.IfExp) for p in ast.walk(part.value)
            )
            for target in (part.targets if isinstance(part, ast.Assign) else [part.target])
        }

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
        for call in self.parts:
            for keyword in call.keywords if isinstance(call, ast.Call) else []:
                if keyword.arg == "name" and isinstance(keyword.value, ast.Constant):
                    assert isinstance(call, ast.Call)
                    found[keyword.value.value].append(call)
        return dict(found)


class Sources:
    """The files of one target. The first is the one that was asked for."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self.paths = [str(path) for path in paths]
        self._files: dict[str, File] = {}

    def __getitem__(self, path: str) -> File:
        if path not in self._files:
            self._files[path] = File(path)
        return self._files[path]

    def _nearest_first(self, near: Place) -> Iterable[File]:
        return (self[path] for path in dict.fromkeys([near.file, *self.paths]))

    def named(self, name: str, near: Place, keyword: str = "") -> Place:
        """Where the node of this name is made, or where it is given `keyword`."""
        for file in self._nearest_first(near):
            if calls := file.named_calls.get(name):
                call = min(calls, key=lambda c: (c.lineno > near.line, abs(c.lineno - near.line)))
                given = [k.lineno for k in call.keywords if k.arg == keyword]
                return Place(file.path, [*given, call.lineno][0])
        return near
