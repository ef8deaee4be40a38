"""Importing anybody's file, and leaving no trace of it."""

import importlib
import inspect
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from adk_graphs.source import is_library

_RELATIVE_IMPORT = re.compile(rb"from +(\.+)[\w. ]*\bimport\b")


def search_path(file: Path) -> list[Path]:
    """Where its imports may start: each folder up to its project's, and that one's `src`."""
    projects = (p for p in file.parents if (p / "pyproject.toml").exists() or (p / ".git").exists())
    top = next(projects, Path.cwd() if file.is_relative_to(Path.cwd()) else file.parent.parent)
    return [*(p for p in file.parents if p.is_relative_to(top)), top / "src", Path.cwd()]


@contextmanager
def isolated() -> Iterator[None]:
    """The next target may have modules of the same names, and must not see this one's."""
    modules, environment = dict(sys.modules), dict(os.environ)
    path, argv, stdin = sys.path, sys.argv, sys.stdin
    sys.path, sys.argv, sys.stdin = list(path), argv[:1], io.StringIO()
    importlib.invalidate_caches()
    try:
        yield
    finally:
        new = sys.modules.keys() - modules.keys()
        installed = {name.partition(".")[0] for name in new if _is_installed(sys.modules[name])}
        for name in new:
            if name.partition(".")[0] not in installed and name.partition(".")[0] not in modules:
                del sys.modules[name]
        sys.modules.update(modules)
        sys.path, sys.argv, sys.stdin = path, argv, stdin
        os.environ.clear()
        os.environ.update(environment)


def _is_installed(module: object) -> bool:
    spec = inspect.getattr_static(module, "__spec__", None)
    origin = getattr(spec, "origin", None) or ""
    return origin in ("built-in", "frozen") or is_library(origin)


def import_file(file: Path) -> ModuleType:
    """As Python or ADK would: with its neighbours, and its package, within reach."""
    agent_folder = file.parent if file.name == "agent.py" else None
    files = agent_folder.glob("*.py") if agent_folder else [file]
    tops = [_top_of(one) for one in files if one.is_file()]
    outermost = top = min([*tops, agent_folder.parent] if agent_folder else tops)
    while (outermost / "__init__.py").is_file() and outermost != outermost.parent:
        outermost = outermost.parent
    if not agent_folder:  # ADK imports an agent folder alone, whatever package it is in
        top = outermost
    sys.path[:0] = [str(top)]
    sys.path += map(str, [outermost, *search_path(file)])
    home = file.parent if file.stem == "__init__" else file.with_suffix("")
    first, *rest = home.relative_to(top).parts
    source = file if top == file.parent else top / first / "__init__.py"
    name = first.replace(".", "_")
    while name in sys.stdlib_module_names or name in sys.modules:
        name += "_"
    spec = spec_from_file_location(name, source) if source.is_file() else None
    if spec is None:
        spec = ModuleSpec(name, None, origin=None, is_package=True)
        spec.submodule_search_locations = [str(source.parent)]
    module = sys.modules[name] = module_from_spec(spec)
    if spec.loader:
        spec.loader.exec_module(module)
    return importlib.import_module(".".join([name, *rest]))


def _top_of(file: Path) -> Path:
    """The folder above those that its relative imports reach, with an `__init__.py` or without."""
    depth = max(map(len, _RELATIVE_IMPORT.findall(file.read_bytes())), default=0)
    return file.parents[min(depth, len(file.parents) - 1)]
