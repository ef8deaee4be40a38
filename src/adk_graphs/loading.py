"""Getting the Workflows out of anybody's file."""

import asyncio
import inspect
import os
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

from dotenv import load_dotenv
from google.adk import Workflow
from google.adk.apps import App
from google.adk.workflow import BaseNode
from pydantic import ValidationError

from adk_graphs.discovery import builders, with_imports
from adk_graphs.graphs import walk
from adk_graphs.importing import import_file, isolated
from adk_graphs.offline import offline
from adk_graphs.source import file_at, is_library
from tutorial_kit import catalog
from tutorial_kit.text import UserError, printable, without_keys

NO_GRAPH = "Importing it gives no graph. If a function builds one, name it: FILE:FUNCTION"


class Loaded(NamedTuple):
    workflows: list[Workflow]  # none is a part of another
    files: list[Path]  # the one that was asked for, then the user's files that it imported
    root: BaseNode | None = None  # what ADK would run
    plugins: tuple[object, ...] = ()


class LoadError(UserError):
    def __init__(self, file: Path | str, line: int | None, reason: str) -> None:
        self.file, self.line, self.reason = shown(file), line, printable(without_keys(reason), 400)
        super().__init__(f"{self.file}{f':{line}' if line else ''}: {self.reason}")


def shown(file: Path | str) -> str:
    """From the current folder, if it is in there."""
    path = Path(file)
    return str(path.relative_to(Path.cwd())) if path.is_relative_to(Path.cwd()) else str(file)


def locate(target: str) -> tuple[Path, str]:
    """NAME, FILE or FOLDER, with or without :FUNCTION."""
    name, _, function = target.rpartition(":")
    if os.path.exists(target) or not (name and function.isidentifier()):
        name, function = target, ""
    if os.access(name, os.R_OK):
        path = Path(name).resolve()
        return path / "agent.py" if function and path.is_dir() else path, function
    try:
        return catalog.find(name), function
    except UserError:
        reason = "There is no such file, folder or script. See: adk-graphs list"
        raise LoadError(name, None, reason) from None


@contextmanager
def load(path: Path, function: str = "") -> Iterator[Loaded]:
    """The file's modules last as long as the block."""
    here, before = Path.cwd(), set(sys.modules)
    settings = next((f for folder in path.parents if (f := folder / ".env").is_file()), None)
    words = [word for file in with_imports(file_at(path)) for word in file.strings]
    with isolated():
        try:
            if settings:
                load_dotenv(settings)  # as ADK's own loader does
            with chdir(here), redirect_stdout(sys.stderr), offline(words):
                values = _values_in(path, function)
        except (Exception, SystemExit) as error:
            raise _own_error(path, error) from error
        files = map(Path, filter(None, map(_user_file, sys.modules.keys() - before)))
        yield _graphs_among(values, [path, *sorted(files)])


def _user_file(module: str) -> str | None:
    file = inspect.getattr_static(sys.modules[module], "__file__", None)
    return file if isinstance(file, str) and not is_library(file) else None


def _values_in(path: Path, function: str) -> dict[str, Any]:
    if path.suffix == ".yaml":
        from google.adk.agents.config_agent_utils import from_config

        sys.path[:0] = [str(path.parent.parent)]
        return {"root_agent": from_config(str(path))}
    module = import_file(path)
    values = dict(vars(module))
    names = [function] if function else ["root_agent", "app"]  # which it may export lazily
    values |= {name: getattr(module, name) for name in names if hasattr(module, name)}
    if function and function not in values:
        raise LoadError(path, None, f"It has no function called {function}.")
    if function:
        return {"root_agent": _built(values[function], path, function)}
    if _graphs_among(values, []).workflows:
        return values
    ready = [name for name in builders(file_at(path)) if not _needs_arguments(values[name])]
    return {name: _built(values[name], path, name) for name in ready}


def _needs_arguments(builder: Any) -> bool:
    parameters = inspect.signature(builder).parameters.values()
    return any(one.default is one.empty and one.kind is not one.VAR_KEYWORD for one in parameters)


def _built(builder: Any, file: Path, name: str) -> object:
    if callable(builder):
        if _needs_arguments(builder):
            raise LoadError(file, None, f"{name} needs arguments. Name a function that gives some.")
        builder = builder()
    graph = asyncio.run(builder) if inspect.iscoroutine(builder) else builder
    if not isinstance(graph, Workflow | App):
        raise LoadError(file, None, f"{name} gives {type(graph).__name__}, not a graph.")
    return graph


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
    ours = str(Path(__file__).parent)
    theirs = [f for f in frames if not (f.filename.startswith(ours) or is_library(f.filename))]
    if not theirs:
        return LoadError(path, None, reason)
    return LoadError(theirs[-1].filename, theirs[-1].lineno, reason)


def _graphs_among(values: dict[str, Any], files: list[Path]) -> Loaded:
    apps = [value for value in values.values() if isinstance(value, App)]
    named = [values.get("app"), values.get("root_agent"), *apps]
    roots = [it.root_agent if isinstance(it, App) else it for it in named]
    root = next((it for it in roots if isinstance(it, BaseNode)), None)
    tools = [getattr(t, "node", getattr(t, "agent", t)) for t in getattr(root, "tools", [])]
    found = {id(it): it for it in [*values.values(), *roots, *tools] if isinstance(it, Workflow)}
    inside = [child for top in found.values() for _, child in list(walk(top))[1:]]
    # ADK copies a nested Workflow to rename it or to hand down retries, but keeps its edges.
    nested = {id(child.edges) for child in inside if child.edges} | {id(c.graph) for c in inside}
    workflows = [w for w in found.values() if not nested & {id(w.edges), id(w.graph)}]
    plugins = tuple(plugin for app in apps for plugin in app.plugins)
    return Loaded(workflows, list(dict.fromkeys(files)), root, plugins)
