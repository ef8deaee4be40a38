"""Every page is as `make docs` would leave it, and its links lead somewhere."""

import re
from collections import Counter
from urllib.parse import unquote

import pytest
from google.adk import Context, Event, Workflow
from google.adk.workflow import START

import snippets
from pages import generated_pages, pages, regenerated
from playback import ROOT, screen
from tutorial_kit import converse


def named(page):
    return page.relative_to(ROOT).as_posix()


def prose(page):
    return re.sub(r"^ *(```+).*?^ *\1$", "", page.read_text("utf-8"), flags=re.M | re.S)


def anchors(page):
    """The ids that GitHub gives to the page's headings."""
    seen = Counter()
    for heading in re.findall(r"^#+ (.*)", prose(page), re.M):
        words = re.sub(r"\[(.*?)\]\(.*?\)", r"\1", heading).strip().lower()
        slug = re.sub(r"[^\w -]", "", words).replace(" ", "-")
        yield f"{slug}-{seen[slug]}" if seen[slug] else slug
        seen[slug] += 1


def broken_links(page):
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)", re.sub(r"`[^`\n]*`", "", prose(page))):
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


@pytest.mark.parametrize("page", generated_pages(), ids=named)
def test_generated_parts_are_fresh(page):
    assert page.read_text("utf-8") == regenerated(page), "Run `make docs`."


@pytest.mark.parametrize("page", pages(), ids=named)
def test_links_lead_somewhere(page):
    assert list(broken_links(page)) == []


def test_a_wrong_file_or_anchor_is_noticed(tmp_path):
    page = tmp_path / "a.md"
    links = "[1](#the-new-command) [2](a.md#the-new-command-1) [3](#comment) [4](b.md)"
    page.write_text(f"# The `new` command\n## The new command!\n```\n# comment\n```\n{links}")
    assert list(broken_links(page)) == ["#comment", "b.md"]


def test_pages_with_cog_blocks_are_found():
    assert {"README.md", "graph-workflows/README.md"} <= set(map(named, generated_pages()))


def test_code_that_is_gone_is_named():
    with pytest.raises(LookupError, match=r"01_sequential\.py defines no vanished"):
        snippets.code("01", "vanished")


def test_a_line_from_inside_a_function_is_not_shown_alone():
    with pytest.raises(LookupError, match="defines no waiting that can be shown alone"):
        snippets.code("07", "waiting")


def test_the_smallest_pause_resumes_on_adk_alone():
    program = ROOT / "docs" / "guide" / "pause.py"
    assert "tutorial_kit" not in program.read_text("utf-8")
    assert screen(program).splitlines()[-1] == "conclude: Approved."


def test_the_guides_rules_on_a_routed_fan_out_and_the_name_of_a_context():
    def choose(run: Context):
        return Event(route="x", output=run.user_id)

    def left(node_input):
        return Event(message=f"left {node_input}")

    def right(node_input):
        return Event(message=f"right {node_input}")

    graph = Workflow(name="w", edges=[(START, choose, {"x": (left, right)})])
    assert sorted(converse(graph, "Go").said) == ["left alice", "right alice"]


def test_a_script_that_fails_is_not_shown_as_output():
    with pytest.raises(RuntimeError, match="--no-such-option"):
        screen(snippets.find("01"), ["--no-such-option"])


def test_playback_skips_sleeps_and_still_waits_for_threads(tmp_path):
    script = tmp_path / "slow.py"
    script.write_text(
        "import asyncio, time\n"
        "async def main():\n"
        "    await asyncio.sleep(3600)\n"
        "    await asyncio.wait_for(asyncio.to_thread(time.sleep, 0.02), 60)\n"
        "    print('done')\n"
        "asyncio.run(main())\n"
    )
    assert screen(script) == "done"
