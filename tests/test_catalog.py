"""Finding and importing the scripts."""

import sys
from pathlib import Path

import pytest

from tutorial_kit import catalog


@pytest.mark.parametrize("name", ["07", "7", "hitl", "07_hitl.py", "HITL"])
def test_a_script_has_several_names(name):
    assert catalog.find(name).name == "07_hitl.py"


def test_the_smallest_program_is_found_too():
    assert catalog.load(catalog.find("hello")).root_agent.name == "hello"


def test_a_script_imports_a_folder_beside_it(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("scripts/neighbour").mkdir(parents=True)
    Path("scripts/neighbour/agent.py").write_text("app = 'found'")
    Path("scripts/mine.py").write_text("from neighbour.agent import app")
    assert catalog.load(Path("scripts/mine.py").resolve()).app == "found"
