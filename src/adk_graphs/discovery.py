"""Finding the files that build a graph, without importing any."""

import ast
import os
import re
from collections.abc import Iterable, Iterator
from itertools import filterfalse
from pathlib import Path

from adk_graphs.importing import search_path
from adk_graphs.source import Definition, File, Sources, own_parts, root_name

_SKIPPED = re.compile(r"\..*|tests?|build|dist|node_modules|site-packages")
_SOURCE = re.compile(r"(?!test_|\.).*\.py|root_agent\.yaml")
_MAY_BUILD = re.compile(rb"(?i)workflow|root_agent|graph")


def graph_files(target: Path) -> list[Path]:
    """Those that import others come first, so that a graph is met where it is used."""
    sources, found = Sources([]), {}
    for path in [target] if target.is_file() else _files_below(target):
        if path.suffix == ".yaml":
            found[path] = 0
        elif _builds_graph(sources[str(path)], sources):
            found[path] = len(with_imports(sources[str(path)], sources))
    return sorted(found, key=lambda path: (-found[path], path))


def _files_below(folder: Path) -> Iterator[Path]:
    for home, folders, names in os.walk(folder):
        folders[:] = [] if "pyvenv.cfg" in names else filterfalse(_SKIPPED.fullmatch, folders)
        for name in filter(_SOURCE.fullmatch, names):
            path = Path(home, name)
            if os.access(path, os.R_OK) and _MAY_BUILD.search(path.read_bytes()):
                yield path


def builders(file: File) -> list[str]:
    """The functions that return a graph, or an App with one."""
    found = []
    for function in (part for part in file.tree.body if isinstance(part, Definition)):
        parts = list(own_parts(function))
        named = {root_name(p.targets[0]): p.value for p in parts if isinstance(p, ast.Assign)}
        results = [p.value for p in parts if isinstance(p, ast.Return) and p.value]
        results += [keyword.value for one in results for keyword in getattr(one, "keywords", [])]
        if _makes_graph(file, [named.get(getattr(one, "id", ""), one) for one in results]):
            found.append(getattr(function, "name", ""))
    return found


def _makes_graph(file: File, parts: Iterable[ast.AST]) -> bool:
    called = (file.full_name(part.func) for part in parts if isinstance(part, ast.Call))
    return any(re.fullmatch(r"google\.adk\.(.*\.)?Workflow", name) for name in called)


def _builds_graph(file: File, sources: Sources) -> bool:
    if file.is_broken:  # importing it tells the user why
        return b"Workflow" in file.data and b"google.adk" in file.data
    on_import = list(own_parts(file.tree))
    if _makes_graph(file, on_import) or builders(file):
        return True
    calls = (part.func for part in on_import if isinstance(part, ast.Call))
    called = {file.full_name(call).rpartition(".")[2] for call in calls}
    bound = {p.id for p in on_import if isinstance(p, ast.Name) and isinstance(p.ctx, ast.Store)}
    bound |= file.imports.keys() if Path(file.path).stem in ("agent", "__init__") else set()
    is_root = "root_agent" in bound or "App" in called
    return any(
        called.intersection(builders(other)) or (is_root and _makes_graph(other, other.parts))
        for other in with_imports(file, sources)
    )


def with_imports(file: File, sources: Sources) -> list[File]:
    """The file, and the user's files that it imports, directly or not."""
    found = [file]
    for one in found:
        imported = {sources[str(path)] for path in _imported_by(one)}
        found += imported.difference(found)
    return found


def _imported_by(file: File) -> Iterator[Path]:
    here, roots = Path(file.path), search_path(Path(file.path))
    for name in file.imports.values():
        level, parts = len(name) - len(name.lstrip(".")), name.lstrip(".").split(".")
        for root in here.parents[level - 1 : level] if level else roots:
            for module in (root.joinpath(*parts), root.joinpath(*parts[:-1])):
                candidates = [Path(f"{module}.py"), module / "__init__.py"]
                yield from filter(Path.is_file, candidates if level or module != root else [])
