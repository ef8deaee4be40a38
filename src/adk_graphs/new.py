"""`adk-graphs new`: a project of the reader's own: a script, and copies of what it imports."""

import os
import shlex
import sysconfig
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from tutorial_kit import catalog
from tutorial_kit.text import UserError

Files = dict[str, str]  # the text of each file, by its path in the project

TEMPLATES = Path(__file__).parent / "project"
_LIBRARIES = Path(__file__).parent.parent
_STAY_HERE = ("catalog.py", "demo.py")  # they find this repository's scripts

_KIT_NEEDS = ["google-adk", "click", "httpx", "jsonschema", "pydantic", "python-dotenv"]
_SCRIPT_NEEDS = {
    "observe": ["opentelemetry-sdk"],
    "remote_agents": ["a2a-sdk[http-server]", "starlette", "uvicorn"],
}
_SERVICE_NEEDS = [
    "fastapi",
    "filelock",
    "psycopg[binary]",
    "PyJWT[crypto]",
    "SQLAlchemy[asyncio]",
    "uvicorn",
]
# These are optional here, so there may be no installed version to pin.
_RANGES = {"a2a-sdk": ">=1,<2", "psycopg": ">=3.2,<4"}
_INTEL_MAC = (
    "# ADK needs this, and later versions have no wheel for an Intel Mac.\n"
    'cryptography==48.0.1; sys_platform == "darwin" and platform_machine == "x86_64"\n'
)


def starts() -> list[Path]:
    """The scripts that a project can start from. The others need the business behind them."""
    scripts = [catalog.HELLO, *catalog.scripts()]
    return [script for script in scripts if _first_test(script).exists()]


def create(folder: Path, script: Path) -> None:
    if script not in starts():
        raise UserError(f"{script.stem} cannot stand alone. Choose hello, 01 to 08 or a next step.")
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Choose a folder.")
    kinds = {"hello": _on_adk_alone, "http_service": _service, "test_a_graph": _tested_graph}
    files = kinds.get(script.stem, _graph)(script)
    tops = sorted({Path(name).parts[0] for name in files})
    if taken := [name for name in tops if os.path.lexists(folder / name)]:
        raise UserError(f"{folder} already has {', '.join(taken)}. Nothing was written.")
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)


def _on_adk_alone(script: Path) -> Files:
    return _agent_folder(script, ["google-adk", "python-dotenv"]) | {
        "README.md": _readme("hello", "check", "deploy"),
        "graph/__init__.py": _template("init_hello.txt"),
    }


def _graph(script: Path) -> Files:
    """Everything is inside `graph`, because that is the one folder that `adk deploy` ships."""
    files = _agent_folder(script, _KIT_NEEDS + _SCRIPT_NEEDS.get(script.stem, []))
    files |= _library("tutorial_kit", into="graph/")
    files |= {
        "README.md": _readme("graph", script.stem, "check", "deploy"),
        "graph/__init__.py": _template("init.txt"),
    }
    if script.stem == "agent_tools":
        files["graph/servers/help_center.py"] = _read(script.parent / "servers" / "help_center.py")
    return files


def _tested_graph(script: Path) -> Files:
    """Here the script is the test, and the graph is beside it."""
    names = {
        "from tickets.agent import": "from agent import",
        "tickets/agent.py": "graph/agent.py",
        script.name: "test_graph.py",
    }
    files = _graph(script)
    files["graph/agent.py"] = _renamed(script.parent / "tickets" / "agent.py", names)
    files["test_graph.py"] = _renamed(script, names)
    for file in sorted(script.parent.glob("evals/*.json")):
        files[f"evals/{file.name}"] = _read(file)
    return files


def _service(script: Path) -> Files:
    names = {
        "from visits.agent import": "from graph.agent import",
        "visits/agent.py": "graph/agent.py",
        script.name: "service.py",
        f"{script.stem}:": "service:",
    }
    return {
        "README.md": _readme("service", "check", "container"),
        "service.py": _renamed(script, names),
        "graph/__init__.py": _template("init_service.txt"),
        "graph/agent.py": _renamed(script.parent / "visits" / "agent.py", names),
        "test_graph.py": _test_for(script),
        "pytest.ini": "[pytest]\npythonpath = .\n",
        "requirements.txt": _pinned(_KIT_NEEDS + _SERVICE_NEEDS) + _INTEL_MAC,
        "requirements-dev.txt": "-r requirements.txt\n" + _pinned(["pytest"]),
        "Dockerfile": _template("Dockerfile.txt").replace(
            "{python}", sysconfig.get_python_version()
        ),
        ".dockerignore": _template("dockerignore.txt"),
        ".env.example": _template("env.txt") + _template("env_service.txt"),
        ".gitignore": _template("gitignore.txt"),
        **_library("tutorial_kit"),
        **_library("graph_runs"),
    }


def _agent_folder(script: Path, needs: list[str]) -> Files:
    names = {
        f"python {script.name}": "python graph/agent.py",
        f"uvicorn {script.stem}:": "uvicorn graph.agent:",
    }
    return {
        "graph/agent.py": _renamed(script, names),
        "graph/requirements.txt": _pinned(needs) + _INTEL_MAC,
        "requirements.txt": "-r graph/requirements.txt\n" + _pinned(["pytest"]),
        "test_graph.py": _test_for(script),
        "pytest.ini": "[pytest]\npythonpath = graph\n",
        ".env.example": _template("env.txt"),
        ".gitignore": _template("gitignore.txt"),
    }


def _library(name: str, into: str = "") -> Files:
    files = sorted((_LIBRARIES / name).rglob("*.py"))
    return {
        into + file.relative_to(_LIBRARIES).as_posix(): _read(file)
        for file in files
        if file.name not in _STAY_HERE
    }


def _first_test(script: Path) -> Path:
    if script.stem.startswith("test_"):
        return script
    return TEMPLATES / f"test_{catalog.short_name(script)}.py"


def _test_for(script: Path) -> str:
    about = '"""A scripted model says what each test needs, so the tests need no key."""'
    return f"{about}\n\n{_read(_first_test(script))}"


def _readme(*sections: str) -> str:
    """Those of the sections that exist. Most scripts need none of their own."""
    files = [TEMPLATES / "readme" / f"{section}.txt" for section in sections]
    text = "\n".join(_read(file) for file in files if file.exists())
    command = Path(sysconfig.get_path("scripts"), "adk-graphs")
    return text.replace("{command}", shlex.quote(command.as_posix()))


def _pinned(packages: list[str]) -> str:
    lines = []
    for package in sorted(packages, key=str.lower):
        name = package.partition("[")[0]
        try:
            lines.append(f"{package}=={version(name)}\n")
        except PackageNotFoundError:
            lines.append(f"{package}{_RANGES.get(name, '')}\n")
    return "".join(lines)


def _renamed(file: Path, names: dict[str, str]) -> str:
    """The file's text, with the names that files have in the project."""
    text = _read(file)
    for old, new in names.items():
        text = text.replace(old, new)
    return text


def _template(name: str) -> str:
    return _read(TEMPLATES / name)


def _read(file: Path) -> str:
    return file.read_text("utf-8")
