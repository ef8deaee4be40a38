"""Finding the files that build a graph, without importing any."""

import ast
import os
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import filterfalse
from pathlib import Path

from adk_graphs.importing import search_path
from adk_graphs.source import Definition, File, file_at, own_parts, root_name

_SKIPPED = re.compile(r"\..*|tests?|build|dist|node_modules|site-packages")
_SOURCE = re.compile(r"(?!test_|\.).*\.py|root_agent\.yaml")
_WORKFLOW = re.compile(r"google\.adk\.(.*\.)?Workflow")
_MAY_BUILD = re.compile(rb"(?i)workflow|root_agent|graph")


def graph_files(target: Path) -> list[Path]:
    """Those that import others come first, so that a graph is met where it is used."""
    found = {}
    for path in [target] if target.is_file() else _files_below(target):
        may_export = path == target or path.stem in ("agent", "__init__")
        if path.name == "root_agent.yaml" or _builds_graph(file_at(path), may_export):
            found[path] = len(with_imports(file_at(path)))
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
    found, body = [], file.tree.body if b"Workflow" in file.data else []
    for function in (part for part in body if isinstance(part, Definition)):
        parts = list(own_parts(function))
        named = {root_name(p.targets[0]): p.value for p in parts if isinstance(p, ast.Assign)}
        results = [p.value for p in parts if isinstance(p, ast.Return) and p.value]
        results += [keyword.value for one in results for keyword in getattr(one, "keywords", [])]
        if _makes_graph(file, [named.get(getattr(one, "id", ""), one) for one in results]):
            found.append(getattr(function, "name", ""))
    return found


def _makes_graph(file: File, parts: Iterable[ast.AST]) -> bool:
    called = (file.full_name(part.func) for part in parts if isinstance(part, ast.Call))
    return any(map(_WORKFLOW.fullmatch, called))


def _builds_graph(file: File, may_export: bool) -> bool:
    if file.is_broken:  # importing it tells the user why
        return may_export or b"Workflow(" in file.data
    on_import = list(own_parts(file.tree))
    if _makes_graph(file, on_import) or builders(file):
        return True
    calls = (part.func for part in on_import if isinstance(part, ast.Call))
    called = {file.full_name(call).rpartition(".")[2] for call in calls}
    bound = {p.id for p in on_import if isinstance(p, ast.Name) and isinstance(p.ctx, ast.Store)}
    exports = may_export and file.imports.keys() & {"root_agent", "app"}
    is_root = exports or "root_agent" in bound or "App" in called
    files = with_imports(file)
    names = (name for one in files for name in map(one.full_name, one.parts))
    uses_class = is_root and any(map(_WORKFLOW.fullmatch, names))
    return bool(uses_class) or any(called.intersection(builders(one)) for one in files)


def with_imports(file: File) -> list[File]:
    """The file, and the user's files that it imports, directly or not."""
    found = [file]
    for one in found:
        found += _imported_by(one).difference(found)
    return found


@lru_cache(maxsize=512)
def _imported_by(file: File) -> set[File]:
    here, roots, modules = Path(file.path), search_path(Path(file.path)), set()
    for name in file.imports.values():
        level, parts = len(name) - len(name.lstrip(".")), name.lstrip(".").split(".")
        for root in map(str, here.parents[level - 1 : level] if level else roots):
            modules |= {os.path.join(root, *parts), os.path.join(root, *(parts[:-1] or parts))}
    paths = (module + ending for module in modules for ending in (".py", f"{os.sep}__init__.py"))
    return set(map(file_at, filter(os.path.isfile, paths)))
