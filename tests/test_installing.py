"""Using the project away from its checkout."""

import os
import re
import shutil
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest

from harness import ROOT, python, slow
from tutorial_kit import catalog

NO_INDEX = ["--no-index", "--no-deps", "--no-build-isolation", "--quiet"]


def run(*arguments):
    env = os.environ | {"PYTHONPATH": ""}
    result = subprocess.run(arguments, env=env, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return result.stdout


def documented_imports():
    """Every line in the docs that imports from one of the project's packages."""
    packages = "|".join(path.parent.name for path in ROOT.glob("src/*/__init__.py"))
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), ROOT / "graph-workflows/README.md"]
    text = "\n".join(page.read_text("utf-8") for page in pages if page.name != "CHANGELOG.md")
    return "\n".join(re.findall(rf"(?m)^from (?:{packages})[\w.]* import (?:\([^)]*\)|.*)", text))


def test_every_documented_import_works_from_the_clone():
    names = {}
    exec(documented_imports(), names)
    assert {"MODEL", "Runs", "demo"} <= names.keys()


@pytest.mark.parametrize("source", ["wheel", "git"])
@slow
def test_an_installed_copy_runs(tmp_path, source):
    # The new environment borrows this one's libraries, but not its link to the checkout.
    venv.create("env")
    (next(Path("env/lib").glob("*/site-packages")) / "libs.pth").write_text(
        sysconfig.get_path("purelib")
    )
    pip = ["env/bin/python", "-m", "pip"]
    shutil.copytree(
        ROOT, "clone", ignore=shutil.ignore_patterns(".venv", ".git", ".*_cache", ".tools")
    )
    if source == "wheel":
        run(*pip, "wheel", *NO_INDEX, "./clone")
        target = next(tmp_path.glob("*.whl"))
    else:
        git = ["git", "-C", "clone", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
        for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Test"]):
            run(*git, *step)
        target = f"git+{(tmp_path / 'clone').as_uri()}"
    run(*pip, "install", *NO_INDEX, "--ignore-installed", target)
    shutil.rmtree("clone")
    graphs = "env/bin/adk-graphs"
    for name, words in {
        "09": "We have refunded",
        "hello": "I was sent",
        "build_log_router": "Broken links: 6",
        "lab_intake": "Lipid panel",
        "refund_review": "APPROVED by `Maria`",
        "http_service": "Your visit is booked.",
        "test_a_graph": "6 passed",
    }.items():
        assert words in run(graphs, "run", name)
    assert "resolved" in run("env/bin/support-desk", "submit", "--customer", "x", "Thanks")
    for name, file in {
        "hello": "test_graph.py",
        "test_a_graph": "evals/test_config.json",
        "agent_tools": ".env.example",
        "http_service": ".dockerignore",
    }.items():
        run(graphs, "new", name, "--from", name)
        assert Path(name, file).exists()
    assert "no findings" in run(graphs, "check", "agent_tools")
    assert "Cancelled orders: 8493" in run("env/bin/python", "agent_tools/graph/agent.py")
    run("env/bin/python", "-c", documented_imports())
    where = run("env/bin/python", "-c", "import tutorial_kit as k; print(k.SAMPLES)")
    assert where.startswith(str(tmp_path))


@pytest.mark.parametrize("name", ["09", "build_log_router", "lab_intake", "refund_review"])
@slow
def test_a_copied_script_runs(name):
    result = python(shutil.copy(catalog.find(name), "mine.py"))
    assert (result.returncode, "summary" in result.stdout) == (0, True)
