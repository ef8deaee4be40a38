"""Finding the Workflows in anybody's file or agent folder, and leaving no trace of them."""

import asyncio
import importlib
import inspect
import io
import os
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stdout
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from dotenv import load_dotenv
from google.adk import Workflow
from google.adk.apps import App
from google.adk.workflow import BaseNode
from pydantic import ValidationError

from adk_graphs.graphs import walk
from adk_graphs.libraries import is_library
from tutorial_kit import catalog
from tutorial_kit.text import UserError

_AGENT_FILES = ("agent.py", "agent/__init__.py", "root_agent.yaml", "__init__.py")
_RELATIVE_IMPORT = re.compile(rb"from +(\.+)[\w. ]*\bimport\b")


class Loaded(NamedTuple):
    workflows: list[Workflow]  # none is a part of another
    files: list[Path]  # the one that was asked for, then the user's files that it imported
    root: BaseNode | None = None  # what ADK would run
    plugins: tuple[object, ...] = ()


class LoadError(UserError):
    def __init__(self, file: Path | str, line: int | None, reason: str) -> None:
        self.file, self.line, self.reason = shown(file), line, reason
        super().__init__(f"{self.file}{f':{line}' if line else ''}: {reason}")


def shown(file: Path | str) -> str:
    """From the current folder, if it is in there."""
    path = Path(file)
    return str(path.relative_to(Path.cwd())) if path.is_relative_to(Path.cwd()) else str(file)


@contextmanager
def load(target: str) -> Iterator[Loaded]:
    """NAME, FILE or FOLDER, with or without :FUNCTION. Its modules last as long as the block."""
    path, function = _locate(target)
    here, before = Path.cwd(), set(sys.modules)
    with _isolated():
        try:
            with chdir(here), redirect_stdout(sys.stderr):
                values = _values_in(path, function)
        except (Exception, SystemExit) as error:
            raise _own_error(path, error) from error
        files = [Path(f) for name in sys.modules.keys() - before if (f := _user_file(name))]
        yield _graphs_among(values, [_main_file(path), *sorted(files)], target)


def _locate(target: str) -> tuple[Path, str]:
    name, _, function = target.rpartition(":")
    if os.path.exists(target) or not (name and function.isidentifier()):
        name, function = target, ""
    path = Path(name)
    if not (name and os.path.exists(name)):
        if len(path.parts) > 1:
            raise LoadError(name, None, "There is no such file or folder.")
        try:
            return catalog.find(name), function
        except UserError:
            reason = "There is no such file, folder or script. See: adk-graphs list"
            raise LoadError(name, None, reason) from None
    if path.is_dir() and not any((path / file).is_file() for file in _AGENT_FILES):
        agents = sorted(file.parent for file in path.glob("*/agent.py"))  # as `adk web` finds them
        if len(agents) != 1:
            choice = ", ".join(map(str, agents)) or "a file or an agent folder"
            raise LoadError(name, None, f"This folder has no agent.py. Name {choice}.")
        path = agents[0]
    if path.is_file() and path.suffix not in (".py", ".yaml"):
        raise LoadError(name, None, "This is not a Python file.")
    return path.resolve(), function


def _main_file(path: Path) -> Path:
    return next((path / file for file in _AGENT_FILES if (path / file).is_file()), path)


def _user_file(module: str) -> str | None:
    file = inspect.getattr_static(sys.modules[module], "__file__", None)
    return file if isinstance(file, str) and not is_library(file) else None


@contextmanager
def _isolated() -> Iterator[None]:
    """The next target may have modules of the same names, and must not see this one's."""
    modules, environment = dict(sys.modules), dict(os.environ)
    search_path, argv, stdin = sys.path, sys.argv, sys.stdin
    sys.path, sys.argv, sys.stdin = list(search_path), argv[:1], io.StringIO()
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
        sys.path, sys.argv, sys.stdin = search_path, argv, stdin
        os.environ.clear()
        os.environ.update(environment)


def _is_installed(module: object) -> bool:
    spec = inspect.getattr_static(module, "__spec__", None)
    origin = getattr(spec, "origin", None)
    return bool(origin) and (origin in ("built-in", "frozen") or is_library(origin))


def _values_in(path: Path, function: str) -> dict[str, Any]:
    main = _main_file(path)
    if settings := next((f for folder in main.parents if (f := folder / ".env").is_file()), None):
        load_dotenv(settings)  # as ADK's own loader does
    if main.suffix == ".yaml":
        from google.adk.agents.config_agent_utils import from_config

        sys.path[:0] = [str(main.parent.parent)]
        return {"root_agent": from_config(str(main))}
    folder = path if path.is_dir() else path.parent if path.name == "agent.py" else None
    module = _import(main, folder)
    values = dict(vars(module))
    for home in [module, *([_import(path / "__init__.py", folder)] if path.is_dir() else [])]:
        # A package may export these under other names than its modules do, or lazily.
        names = [function] if function else ["root_agent", "app"]
        values |= {name: getattr(home, name) for name in names if hasattr(home, name)}
    if not function:
        return values
    if function not in values:
        raise LoadError(main, None, f"It has no function called {function}.")
    return {"root_agent": _built(values[function], main, function)}


def _built(builder: Any, file: Path, name: str) -> object:
    if callable(builder):
        try:
            inspect.signature(builder).bind()
        except TypeError:
            reason = f"{name} needs arguments. Name a function that calls it with some."
            raise LoadError(file, None, reason) from None
        builder = builder()
    graph = asyncio.run(builder) if inspect.iscoroutine(builder) else builder
    if not isinstance(graph, Workflow | App):
        raise LoadError(
            file, None, f"{name} gives {type(graph).__name__}, not a Workflow or an App."
        )
    return graph


def _import(file: Path, agent_folder: Path | None) -> ModuleType:
    """As Python or ADK would: with its neighbours, and its package, within reach."""
    files = agent_folder.glob("*.py") if agent_folder else [file]
    tops = [_top_of(one) for one in files if one.is_file()]
    outermost = top = min([*tops, agent_folder.parent] if agent_folder else tops)
    while (outermost / "__init__.py").is_file() and outermost != outermost.parent:
        outermost = outermost.parent
    if not agent_folder:  # ADK imports an agent folder alone, whatever package it is in
        top = outermost
    sys.path[:0] = [str(top)]
    sys.path += [str(outermost), str(file.parent), str(Path.cwd())]
    first, *rest = (
        (file.parent if file.stem == "__init__" else file.with_suffix("")).relative_to(top).parts
    )
    source = file if top == file.parent else top / first / "__init__.py"
    name = first.replace(".", "_")
    while name in sys.stdlib_module_names or (name in sys.modules and _home(name) != source):
        name += "_"
    if name not in sys.modules:
        spec = spec_from_file_location(name, source) if source.is_file() else None
        if spec is None:
            spec = ModuleSpec(name, None, origin=None, is_package=True)
            spec.submodule_search_locations = [str(source.parent)]
        module = sys.modules[name] = module_from_spec(spec)
        if spec.loader:
            spec.loader.exec_module(module)
    return importlib.import_module(".".join([name, *rest]))


def _home(module: str) -> Path | None:
    folders = list(getattr(sys.modules[module], "__path__", []))
    file = (
        Path(folders[0], "__init__.py")
        if folders
        else getattr(sys.modules[module], "__file__", None)
    )
    return Path(file) if file else None


def _top_of(file: Path) -> Path:
    """The folder above those that its relative imports reach, with an `__init__.py` or without."""
    depth = max(map(len, _RELATIVE_IMPORT.findall(file.read_bytes())), default=0)
    return file.parents[min(depth, len(file.parents) - 1)]


def _own_error(path: Path, error: BaseException) -> LoadError:
    """The error as the file's author would see it, at the last line of theirs that ran."""
    if isinstance(error, LoadError):
        return error
    if isinstance(error, SyntaxError):
        return LoadError(error.filename or path, error.lineno, f"SyntaxError: {error.msg}")
    reason = f"{type(error).__name__}: {error}"
    if isinstance(error, SystemExit):
        said = f": {error.code}" if isinstance(error.code, str) else "."
        reason = f"It exits when imported{said}"
    elif isinstance(error, ValidationError):
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"][:2]))
        reason = f"{error.title}{f' ({where})' if where else ''}: "
        reason += re.sub(r"^Value error, ", "", first["msg"])
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [f for f in frames if f.filename != __file__ and not is_library(f.filename)]
    if not theirs:
        return LoadError(path, None, reason)
    return LoadError(theirs[-1].filename, theirs[-1].lineno, reason)


def _graphs_among(values: dict[str, Any], files: list[Path], target: str) -> Loaded:
    apps = [value for value in values.values() if isinstance(value, App)]
    named = [values.get("app"), values.get("root_agent"), *apps]
    roots = [it.root_agent if isinstance(it, App) else it for it in named]
    root = next((it for it in roots if isinstance(it, BaseNode)), None)
    tools = [getattr(tool, "node", tool) for tool in getattr(root, "tools", [])]
    found = {id(it): it for it in [*values.values(), *roots, *tools] if isinstance(it, Workflow)}
    if not found:
        hint = "If a function builds one, name it: FILE:FUNCTION"
        raise LoadError(target, None, f"It has no Workflow at module level. {hint}")
    inside = [child for top in found.values() for _, child in list(walk(top))[1:]]
    # ADK copies a nested Workflow to rename it or to hand down retries, but keeps its edges.
    nested = {id(child.edges) for child in inside if child.edges} | {id(c.graph) for c in inside}
    workflows = [w for w in found.values() if not nested & {id(w.edges), id(w.graph)}]
    plugins = tuple(plugin for app in apps for plugin in app.plugins)
    return Loaded(workflows, list(dict.fromkeys(files)), root, plugins)
