"""`adk-graphs new`: a project of the reader's own, made from a script and the kit's own files."""

import ast
import os
import sys
from collections import defaultdict
from importlib.metadata import version
from pathlib import Path

import tutorial_kit
from tutorial_kit import catalog
from tutorial_kit.text import UserError

KIT = Path(tutorial_kit.__file__).parent
PROJECT = Path(__file__).parent / "project"
TESTED = "test_a_graph"  # the one script that has its tests inside it

# The files that every project gets as they are, by their names there.
_FIXED = {
    "README.md": "README.txt",
    ".env.example": "env.txt",
    ".gitignore": "gitignore.txt",
    "pytest.ini": "pytest.txt",
    "graph/__init__.py": "init.txt",
}
# What to install, by a package or a name that the project imports.
_REQUIREMENTS = {
    "google": "google-adk",
    "click": "click",
    "dotenv": "python-dotenv",
    "jsonschema": "jsonschema",
    "pydantic": "pydantic",
    "fastapi": "fastapi",
    "filelock": "filelock",
    "httpx": "httpx",
    "opentelemetry": "opentelemetry-sdk",
    "DatabaseSessionService": "sqlalchemy[asyncio]",
}


def starts() -> list[Path]:
    """The scripts that a project can start from. The others need the shop or the log readers."""
    return [s for s in catalog.scripts() if s.stem == TESTED or _first_test(s).exists()]


def create(folder: Path, script: Path) -> None:
    if script not in starts():
        raise UserError(f"{script.stem} cannot stand alone. Choose one of 01 to 08 or a next step.")
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Choose a folder.")
    files = _files(script)
    tops = sorted({Path(name).parts[0] for name in files})
    if taken := [name for name in tops if os.path.lexists(folder / name)]:
        raise UserError(f"{folder} already has {', '.join(taken)}. Nothing was written.")
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)


def _files(script: Path) -> dict[str, str]:
    graph, test = _split(script) if script.stem == TESTED else (_read(script), _test_for(script))
    graph = graph.replace(f"python {script.name}", "python graph/agent.py")
    graph = graph.replace(f"uvicorn {script.stem}:", "uvicorn graph.agent:")
    kit = {
        f"graph/tutorial_kit/{file.relative_to(KIT).as_posix()}": _read(file)
        for file in _kit_files(graph, test)
    }
    imported = {word for source in (graph, *kit.values()) for word in _imported_words(source)}
    needed = sorted(package for word, package in _REQUIREMENTS.items() if word in imported)
    files = {name: _read(PROJECT / ours) for name, ours in _FIXED.items()} | kit
    files |= {
        "graph/agent.py": graph,
        "graph/requirements.txt": "".join(map(_pinned, needed)),
        "requirements.txt": f"-r graph/requirements.txt\n{_pinned('pytest')}",
        "test_graph.py": test,
    }
    if script.stem == "agent_tools":
        files["graph/servers/help_center.py"] = _read(script.parent / "servers" / "help_center.py")
    if script.stem == TESTED:
        files |= {f"evals/{file.name}": _read(file) for file in script.parent.glob("evals/*.json")}
    return files


def _read(file: Path) -> str:
    return file.read_text("utf-8")


def _first_test(script: Path) -> Path:
    return PROJECT / f"test_{catalog.short_name(script)}.py"


def _test_for(script: Path) -> str:
    about = '"""A scripted model says what each test needs, so the tests need no key."""'
    return f"{about}\n\n{_read(_first_test(script))}"


def _pinned(package: str) -> str:
    return f"{package}=={version(package.partition('[')[0])}\n"


def _imports(source: str) -> list[tuple[str, str]]:
    """Each import, as a module and the name taken from it. `import x` gives ("x", "")."""
    found: list[tuple[str, str]] = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            found += [(alias.name, "") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            found += [("." * node.level + (node.module or ""), alias.name) for alias in node.names]
    return found


def _imported_words(source: str) -> set[str]:
    return {word for module, name in _imports(source) for word in (module.split(".")[0], name)}


def _kit_files(graph: str, test: str) -> set[Path]:
    """The kit's public names, the offline rules for the graph's agents, and what those need."""
    homes = {name: module for module, name in _imports(_read(KIT / "__init__.py"))}
    public = ", ".join(name for name, home in homes.items() if home[1:] not in ("", "catalog"))
    agents = [
        keyword.value.value
        for call in ast.walk(ast.parse(graph))
        if isinstance(call, ast.Call) and ast.unparse(call.func) == "Agent"
        for keyword in call.keywords
        if keyword.arg == "name" and isinstance(keyword.value, ast.Constant)
    ]
    files = {KIT / "__init__.py"}

    def add(file: Path) -> None:
        if file.is_file() and file not in files:
            files.add(file)
            add(file.with_name("__init__.py"))
            follow(_read(file), file)

    def follow(source: str, file: Path) -> None:
        for module, name in _imports(source):
            module = homes[name] if module == KIT.name else module.removeprefix(KIT.name)
            if dots := len(module) - len(module.lstrip(".")):
                target = file.parents[dots - 1].joinpath(*module[dots:].split("."))
                add(target.with_suffix(".py") if module[dots:] else target / f"{name}.py")

    for source in graph, test, f"from {KIT.name} import {public}":
        follow(source, KIT / "__init__.py")
    for rules in KIT.glob("offline/*.py"):
        if any(f'"{agent!s}":' in _read(rules) for agent in agents):
            add(rules)
    return files


def _split(script: Path) -> tuple[str, str]:
    """Part the graph from its tests, so that a server needs no pytest. Example 08 lends `main`."""
    source, lender = _read(script), _read(catalog.find("08"))
    last = 'if __name__ == "__main__":\n'

    def part(text: str, start: str, end: str) -> str:
        return text[text.index(start) : text.index(end)]

    graph = part(source, "class Label", "def run(") + part(lender, "async def main(", last)
    graph += f'{last}    launch(main, samples=["The app crashes", "Hello"])\n'
    imports = [*_imports(source), *_imports(lender)]
    about = f'"""A model labels the ticket, and code routes it.\n\n    python {script.name}\n"""'
    own = [("agent", name) for name in ("Label", "app")]
    return (
        _module(about, imports, graph),
        _module(
            f'"""{source.splitlines()[0][3:]}"""', imports + own, part(source, "def run(", last)
        ),
    )


def _module(docstring: str, imports: list[tuple[str, str]], body: str) -> str:
    """The body under those of the imports that it uses, in the usual three groups."""
    used = {node.id for node in ast.walk(ast.parse(body)) if isinstance(node, ast.Name)}
    names: dict[str, list[str]] = defaultdict(list)
    for module, name in sorted(set(imports), key=lambda i: (not i[1].isupper(), i[1])):
        if (name or module) in used:
            names[module] += [name] if name else []
    groups: dict[int, str] = defaultdict(str)
    for module in sorted(names, key=lambda module: (bool(names[module]), module)):
        group = 0 if module in sys.stdlib_module_names else 1 + (module in ("agent", KIT.name))
        taken = ", ".join(names[module])
        groups[group] += f"from {module} import {taken}\n" if taken else f"import {module}\n"
    return "\n".join(
        [f"{docstring}\n", *map(groups.__getitem__, sorted(groups)), "", body.strip(), ""]
    )
