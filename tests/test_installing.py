"""Using the project away from its checkout."""

import re
import shutil
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest

from harness import ROOT, python
from tutorial_kit import catalog

NO_INDEX = ["--no-index", "--no-deps", "--no-build-isolation", "--quiet"]


def run(*arguments):
    result = subprocess.run(arguments, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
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
    assert "We have refunded $150.00" in run("env/bin/adk-graphs", "run", "09")
    assert "Broken links: 6" in run("env/bin/adk-graphs", "run", "build_log_router")
    assert "resolved" in run("env/bin/support-desk", "submit", "--customer", "x", "Thanks")
    where = run("env/bin/python", "-c", "import tutorial_kit as k; print(k.SAMPLES)")
    assert where.startswith(str(tmp_path))


@pytest.mark.parametrize("name", ["09", "build_log_router"])
def test_a_copied_script_runs(name):
    result = python(shutil.copy(catalog.find(name), "mine.py"))
    assert (result.returncode, "model call" in result.stdout) == (0, True)


@pytest.mark.parametrize("name", ["01", "02", "03", "04", "06"])
def test_the_guides_lines_replace_the_kit(gemini, name):
    guide = (ROOT / "graph-workflows" / "README.md").read_text("utf-8")
    lines = re.search(r"## In your own project.*?```python\n(.*?)```", guide, re.S)[1]
    source = re.sub(r"from tutorial_kit import .*", lambda _: lines, catalog.find(name).read_text())
    Path("mine.py").write_text(f"import sys; sys.modules['tutorial_kit'] = None\n{source}")
    result = python("mine.py", "Why was I billed twice?", env=gemini.env)
    assert result.returncode == 0, result.stderr
    assert ("good standing" if name == "03" else "billed twice") in result.stdout
    assert bool(gemini.requests) == (name != "03")
