"""Source files: their syntax trees, and the lines where things are."""

import ast
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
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


class File:
    def __init__(self, path: str) -> None:
        self.path = path
        try:
            self.data = Path(path).read_bytes()
            self.tree = ast.parse(self.data if path.endswith(".py") else "")
        except (OSError, SyntaxError):  # code that was typed at a prompt, or has changed since
            self.data, self.tree = b"", ast.parse("")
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
        if len(found) > 1:  # lambdas that share a line
            ends = {(line, column) for _, line, _, column in code.co_positions()}
            found = [d for d in found if (d.end_lineno, d.end_col_offset) in ends]
        return found[0] if len(found) == 1 else None

    def parameter(self, name: str, definition: Place) -> Place:
        """Where the function at this place has this parameter."""
        lines = self._parameters[name]
        index = bisect_left(lines, definition.line)
        return Place(self.path, lines[index]) if index < len(lines) else definition

    @cached_property
    def _parameters(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for line, name in sorted((p.lineno, p.arg) for p in self.parts if isinstance(p, ast.arg)):
            found[name].append(line)
        return found

    @cached_property
    def shared(self) -> set[str]:
        """The names that a function rebinds for other functions."""
        return {n for p in self.parts if isinstance(p, ast.Global | ast.Nonlocal) for n in p.names}

    @cached_property
    def changed(self) -> set[str | None]:
        """The names whose contents some function changes, so that today's are no guide."""
        names = set()
        for definitions in self._definitions.values():
            for part in (p for definition in definitions for p in ast.walk(definition)):
                if isinstance(part, ast.Attribute | ast.Subscript) and (
                    not isinstance(part.ctx, ast.Load) or getattr(part, "attr", "") in MUTATORS
                ):
                    names.add(root_name(part))
        return names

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

    @cached_property
    def edge_keys(self) -> dict[object, list[tuple[int, str]]]:
        """Each constant that may label an edge, with its line and the code of its target."""
        pairs: list[tuple[ast.expr | None, ast.expr]] = []
        for part in self.parts:
            if isinstance(part, ast.Dict):
                pairs += zip(part.keys, part.values, strict=True)
            elif isinstance(part, ast.Call) and ast.unparse(part.func).endswith("Edge"):
                pairs += [(k.value, part) for k in part.keywords if k.arg == "route"]
        found: dict[object, list[tuple[int, str]]] = defaultdict(list)
        for key, target in pairs:
            for label in key.elts if isinstance(key, ast.List) else [key]:
                if isinstance(label, ast.Constant) and not isinstance(target, ast.Constant):
                    found[label.value].append((label.lineno, ast.unparse(target)))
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
        for file in self._nearest_first(near):
            if lines := file.strings.get(name):
                return Place(file.path, min(lines))
        return near

    def edge(self, route: object, target: str, workflow: Place) -> Place | None:
        """Where this route labels an edge."""
        keys = self[workflow.file].edge_keys.get(route, [])
        ranked = [
            (not re.search(rf"\b{target}\b", code), line < workflow.line, abs(line - workflow.line))
            for line, code in keys
        ]
        return Place(workflow.file, keys[ranked.index(min(ranked))][0]) if keys else None
