"""What `make docs` puts in pitfalls.md, from the tests, and in check.md, from a run of `check`."""

import ast
import io
import re
import tempfile
import textwrap
from collections.abc import Iterator
from contextlib import chdir, redirect_stdout
from pathlib import Path
from typing import NamedTuple

from adk_graphs.check import RULES
from adk_graphs.reporting import report
from snippets import fence

TESTS = Path(__file__).resolve().parents[2] / "tests" / "pitfalls"
SECTIONS = ("route", "shape", "data", "pause", "crash", "agent", "moving", "remote")
FAULTY = """\
from google.adk import Agent, Event, Workflow

def pick(node_input: str):
    return Event(route="refund" if "money" in node_input else "other")

refund = Agent(name="refund", instruction="Answer {ticket}")
other = Agent(name="other", instruction="Answer briefly.")
root_agent = Workflow(name="shop", edges=[("START", pick, {"refund": refund, "other": other})])
"""


class Trap(NamedTuple):
    symptom: str
    cause: str
    code: str
    rules: list[str]

    @property
    def anchor(self) -> str:
        return "#" + re.sub(r"[^\w -]", "", self.symptom.lower()).replace(" ", "-")


def _section(name: str) -> tuple[str, list[Trap]]:
    source = (TESTS / f"test_{name}_traps.py").read_text("utf-8")
    module = ast.parse(source)
    return ast.get_docstring(module) or "", list(_traps(module, source))


def _traps(module: ast.Module, source: str) -> Iterator[Trap]:
    for test in module.body:
        if isinstance(test, ast.AsyncFunctionDef) and test.name.startswith("test_"):
            symptom, _, cause = (ast.get_docstring(test) or "").partition("\n\n")
            text = ast.get_source_segment(source, test) or ""
            shown = r"^    # (?:Wrong|Right)\n.*?(?=^    (?:assert |with pytest|# The test))"
            parts = re.findall(shown, text, re.MULTILINE | re.DOTALL)
            code = "\n\n".join(textwrap.dedent(part).strip() for part in parts)
            yield Trap(symptom, cause, code, [rule for rule in RULES if f'"{rule}"' in text])


def first_traps() -> dict[str, Trap]:
    """Each rule, with the first trap that it finds."""
    first: dict[str, Trap] = {}
    for name in SECTIONS:
        for trap in _section(name)[1]:
            for rule in trap.rules:
                first.setdefault(rule, trap)
    return first


def rule_table() -> None:
    print("| Rule | Finds |\n|---|---|")
    for rule, trap in first_traps().items():
        print(f"| [`{rule}`]({trap.anchor}) | {RULES[rule].__doc__} |")


def entries() -> None:
    for title, traps in map(_section, SECTIONS):
        print(f"\n## {title}")
        for trap in traps:
            print(f"\n### {trap.symptom}\n\n{trap.cause}")
            if trap.rules:
                print(f"Found by {' and '.join(f'`{rule}`' for rule in trap.rules)}.")
            if trap.code:
                print(f"\n```python\n{trap.code}\n```")


def faulty_file() -> None:
    fence("python", FAULTY)


def its_findings(as_json: bool = False) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        redirect_stdout(io.StringIO()) as out,
    ):
        Path("shop.py").write_text(FAULTY, "utf-8")
        report(["shop.py"], as_json)
    fence("json" if as_json else "text", out.getvalue())
