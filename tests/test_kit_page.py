"""docs/kit.md has each name of the kit that a reader meets, and no name that is gone."""

import ast
import pkgutil
import re

from harness import ROOT
from pages import pages

PAGE = ROOT / "docs" / "kit.md"
IMPORT = re.compile(r"^\W*(from tutorial_kit[\w.]* import (?:\([^)]*\)|[\w, ]+))", re.M)


def listed():
    """The names in the first column, such as `show` in "`show(event)`", or `text.count`."""
    cells = re.findall(r"^\| (`.*?) \|", PAGE.read_text("utf-8"), re.M)
    return set(re.findall(r"`([\w.]+)[^`]*`", " ".join(cells)))


def imported(file):
    for statement in IMPORT.findall(file.read_text("utf-8")):
        [parsed] = ast.parse(statement).body
        yield from (alias.name for alias in parsed.names)


def test_every_name_that_a_script_or_page_imports_is_listed():
    folders = ["graph-workflows", "docs", "src/adk_graphs/project"]
    scripts = [script for folder in folders for script in (ROOT / folder).rglob("*.py")]
    files = [file for file in [*pages(), *scripts] if file.parent.name != "generators"]
    used = {name for file in files for name in imported(file)}
    assert {"show", "GuardPauses"} <= used
    assert used - {word for name in listed() for word in name.split(".")} == set()


def test_every_listed_name_exists():
    assert all(pkgutil.resolve_name(f"tutorial_kit.{name}") for name in listed())
