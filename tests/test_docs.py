import re

import pytest

from harness import ROOT, python

GENERATED = [ROOT / "README.md", ROOT / "graph-workflows" / "README.md"]


@pytest.mark.parametrize("page", GENERATED, ids=["readme", "guide"])
def test_generated_parts_are_fresh(page):
    result = python("-m", "cogapp", "-P", "-I", ROOT / "docs", "--check", "--diff", page)
    assert result.returncode == 0, f"Run `make docs`.\n{result.stdout}{result.stderr}"


def test_links_lead_somewhere():
    for page in [*GENERATED, *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
