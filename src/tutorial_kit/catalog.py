"""Finding and importing the scripts, whose numbered names `import` cannot spell."""

import importlib.util
import sys
from functools import cache
from pathlib import Path
from types import ModuleType

from .text import UserError

_PACKAGES = Path(__file__).resolve().parent.parent
_HOME = _PACKAGES / "adk_graph_scripts"  # where a wheel puts the scripts
if not _HOME.is_dir():
    _HOME = _PACKAGES.parent / "graph-workflows"
HELLO = _HOME / "hello.py"
SAMPLES = _HOME / "recipes" / "samples"


def scripts() -> list[Path]:
    kinds = ("examples", "next_steps", "recipes")
    return [path for kind in kinds for path in sorted(_HOME.glob(f"{kind}/*.py"))]


def short_name(script: Path) -> str:
    return script.stem.lstrip("0123456789_")


def find(name: str) -> Path:
    """The script called "07", "7", "hitl" or "07_hitl.py". "hello" is the smallest program."""
    wanted = name.lower().removesuffix(".py").replace("-", "_")
    for script in [*scripts(), HELLO]:
        numbered = wanted.isdigit() and script.stem.startswith(f"{wanted:0>2}_")
        if numbered or wanted in (script.stem, short_name(script)):
            return script
    raise UserError(f"There is no script called {name}. See: adk-graphs list")


@cache
def load(path: Path) -> ModuleType:
    """Import a Python file, without running its `__main__` block.

    As under `python FILE`, it can import the files and folders beside it.
    """
    spec = importlib.util.spec_from_file_location(f"graph_{len(sys.modules)}_{path.stem}", path)
    if spec is None or spec.loader is None:
        raise UserError(f"{path} is not a Python file.")
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.insert(0, folder)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
