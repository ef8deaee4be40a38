"""Finding the files that build a graph, without importing any."""

import ast
import os
import re
from collections.abc import Iterator
from pathlib import Path

from adk_graphs.importing import search_path
from adk_graphs.source import File, Sources, own_parts

_NOT_SOURCE = {"node_modules", "site-packages", "__pycache__", "build", "dist"}
_MAY_BUILD = re.compile(rb"(?i)workflow|root_agent|graph")


def graph_files(target: Path) -> list[Path]:
    """Those that import others come first, so that a graph is met where it is used."""
    sources, found = Sources([]), {}
    for path in [target] if target.is_file() else _files_below(target):
        if path.suffix == ".yaml":
            found[path] = 0
        elif _builds_graph(sources[str(path)], sources):
            found[path] = len(_with_imports(sources[str(path)], sources))
    return sorted(found, key=lambda path: (-found[path], path))


def _files_below(folder: Path) -> Iterator[Path]:
    for home, folders, names in os.walk(folder):
        hidden = {
            name for name in folders if name[0] == "." or Path(home, name, "pyvenv.cfg").exists()
        }
        folders[:] = set(folders) - hidden - _NOT_SOURCE
        for path in (
            Path(home, name) for name in names if name.endswith(".py") or name == "root_agent.yaml"
        ):
            if os.access(path, os.R_OK) and _MAY_BUILD.search(path.read_bytes()):
                yield path


def _builds_graph(file: File, sources: Sources) -> bool:
    if file.is_broken:  # importing it tells the user why
        return b"Workflow" in file.data and b"google.adk" in file.data
    on_import = list(own_parts(file.tree))
    if file.builders or any(map(file.makes_graph, on_import)):
        return True
    called = {
        file.full_name(p.func).rpartition(".")[2] for p in on_import if isinstance(p, ast.Call)
    }
    bound = {p.id for p in on_import if isinstance(p, ast.Name) and isinstance(p.ctx, ast.Store)}
    exports = Path(file.path).stem in ("agent", "__init__") and "root_agent" in file.imports
    is_root = exports or "root_agent" in bound or "App" in called
    return any(
        called & other.builders.keys() or (is_root and any(map(other.makes_graph, other.parts)))
        for other in _with_imports(file, sources)
    )


def _with_imports(file: File, sources: Sources) -> list[File]:
    """The file, and the user's files that it imports, directly or not."""
    found = [file]
    for one in found:
        for path in _imported_by(one):
            found += [] if sources[str(path)] in found else [sources[str(path)]]
    return found


def _imported_by(file: File) -> Iterator[Path]:
    here = Path(file.path)
    roots = search_path(here)
    for name in file.imports.values():
        level, parts = len(name) - len(name.lstrip(".")), name.lstrip(".").split(".")
        for root in here.parents[level - 1 : level] if level else roots:
            for module in (root.joinpath(*parts), root.joinpath(*parts[:-1])):
                yield from filter(
                    Path.is_file,
                    [Path(f"{module}.py"), module / "__init__.py"][
                        : 2 * (module != root or level > 0)
                    ],
                )
