"""Reading logs. Those in fixtures/logs and recipes/samples were written by the tools themselves."""

import random
import re
import textwrap
from pathlib import Path

import pytest

from build_logs.links import BrokenLink
from build_logs.logs import read_log
from build_logs.site import Site, read_pages

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "graph-workflows" / "recipes" / "samples"
FOLDERS = (SAMPLES, ROOT / "tests" / "fixtures" / "logs")
LOGS = {p.stem: p.read_bytes().decode() for folder in FOLDERS for p in folder.glob("*.log")}
END = "INFO    Build finished\n"


def before_the_end(line, name="clean"):
    return re.sub(r"(?m)^(?=.*built in|build succeeded)", lambda _: f"{line}\n", LOGS[name])


def without(words, name):
    return "".join(x for x in LOGS[name].splitlines(keepends=True) if not re.search(words, x))


def found(log):
    return [(Path(link.page).name, link.target) for link in read_log(log).links]


@pytest.mark.parametrize(
    "log",
    [
        LOGS["clean"],
        LOGS["sphinx-clean"],
        LOGS["sphinx-clean"] + LOGS["clean"] + LOGS["clean"],
        LOGS["sphinx-clean"].replace("[new config]", "[config changed ('language')]"),
        END,
        before_the_end("WARNING -  Config value 'x': deprecated"),
        before_the_end("WARNING -  griffe: a.py:3: No type for parameter 'target'"),
        before_the_end("WARNING -  htmlproofer: ignoring URL a.html from index.md"),
        before_the_end("INFO    -  DeprecationWarning: old\n" + " " * 15 + "warnings.warn(url)"),
        before_the_end("INFO    -  Rendering the ERROR codes"),
        before_the_end(
            "a.rst:3: WARNING: more than one target found for 'x': a, b [ref.python]",
            "sphinx-clean",
        ),
    ],
    ids=len,
)
def test_clean(log):
    build = read_log(log)
    assert (build.status, build.links, build.problems) == ("clean", [], [])


@pytest.mark.parametrize(
    ("name", "count"),
    {
        "broken": 6,
        "mkdocs-1.6-strict": 6,
        "mkdocs-1.5": 4,
        "mkdocs-1.5-strict": 4,
        "mkdocs-80-columns": 6,
        "mkdocs-13-columns": 6,
        "mkdocs-plugins": 5,
        "mkdocs-htmlproofer-fails-last": 5,
        "sphinx": 8,
        "sphinx-strict-colour": 8,
        "sphinx-linkcheck": 10,
        "sphinx-parallel": 1,
        "sphinx-nitpicks": 12,
    }.items(),
)
def test_a_whole_log_lists_every_broken_link(name, count):
    build = read_log(LOGS[name])
    assert (build.status, len(build.links), build.problems) == ("broken_links", count, [])


@pytest.mark.parametrize(
    ("name", "advice", "count"),
    [
        ("mkdocs-verbose", "--verbose", 0),
        ("mkdocs-dirty", "--dirty", 0),
        ("mkdocs-htmlproofer-fails-first", "stops before the end", 3),
        ("sphinx-second-build", "Build with -E", 0),
        ("sphinx-write-all", "Build with -E", 1),
        ("sphinx-one-file", "only the files that were named", 0),
        ("sphinx-doctest", "Build HTML", 0),
        ("sphinx-quiet", "without --quiet", 1),
        ("sphinx-no-stderr", "2>&1", 0),
        ("sphinx-7-strict", "--keep-going", 1),
    ],
)
def test_a_build_that_could_hide_links_names_the_cure_whatever_surrounds_it(name, advice, count):
    build = read_log(LOGS[name])
    assert (build.status, len(build.links)) == ("incomplete", count)
    assert advice in build.problems[0]
    for good in (LOGS["clean"], LOGS["sphinx-clean"]):
        assert read_log(good + LOGS[name]).status == "incomplete"
        assert read_log(LOGS[name] + good).status == "incomplete"


@pytest.mark.parametrize(
    ("log", "problem"),
    [
        ("", "no build from start to end"),
        (LOGS["clean"].encode("utf-16").decode(errors="replace"), "not UTF-8"),
        (LOGS["cut-off"], "stops before the end"),
        (LOGS["cut-off"] + END, "stops before the end"),
        (LOGS["clean"] + "INFO    -  Cleaning site directory", "stops before the end"),
        (END + "INFO    Reading pages", "stops before the end"),
        (LOGS["cut-off"] + LOGS["clean"], "starts before"),
        (LOGS["broken"].split("\n", 3)[3], "start of the log is missing"),
        (without("Running Sphinx", "sphinx-clean"), "start of the log is missing"),
        (without("updating environment", "sphinx-clean"), "which pages Sphinx read"),
        (without("dirty", "mkdocs-dirty"), "--dirty"),
        (without("pickled", "sphinx-second-build").replace("0 added", "1 added"), "with -E"),
        (without("pricing", "mkdocs-1.5-strict"), "counted more warnings"),
        ("WARNING: pip is old\n" + LOGS["sphinx-no-stderr"], "counted more warnings"),
        (without("invalid url - prices", "mkdocs-plugins"), "Could not read"),
        (LOGS["mkdocs-error"], "Unrecognised theme"),
        (LOGS["sphinx-error"], "Unknown directive"),
        (before_the_end("Traceback (most recent call last):"), "Error: Traceback"),
        (before_the_end("WARNING -  The link to x has gone odd"), "Could not read"),
        (before_the_end("INFO    -  Doc file 'a.md' has something new"), "Could not read"),
        (before_the_end("WARNING -  [htmlproofer]: invalid url - x [404]"), "Could not read"),
        ("WARNING broken link in a.md\n" + END, "Could not read"),
        (LOGS["clean"] + "fatal: could not read Username", "Error: fatal"),
        (LOGS["clean"] + "Finished: FAILURE", "not on a broken link"),
    ],
    ids=lambda value: str(len(value)),
)
def test_incomplete(log, problem):
    build = read_log(log)
    assert build.status == "incomplete"
    assert problem in " ".join(build.problems)


def test_a_log_without_its_progress_lines_can_show_a_build_broken_but_says_what_it_lacks():
    build = read_log(without(r"^building|^updating|\.\.\.", "sphinx"))
    assert (build.status, len(build.links)) == ("broken_links", 8)
    assert "which pages Sphinx read" in build.problems[0]


def test_a_strict_build_counts_warnings_from_before_its_opening_lines():
    log = "WARNING -  A plugin is old\n" + LOGS["mkdocs-1.5-strict"].replace("with 4", "with 5")
    assert read_log(log).problems == []


@pytest.mark.parametrize(
    "prefix",
    [
        "2026-03-01T10:00:00.1234567Z ",
        "[10:00:00] ",
        "#8 0.512 ",
        "docs-1  | ",
        "\x1b[33m",
        "job\tstep\t10:00:00 ",
        " " * 12,
    ],
)
def test_logs_read_the_same_however_ci_dresses_them(prefix):
    for name, log in LOGS.items():
        dressed = "".join(f"{prefix}{line}\r\n" for line in log.splitlines())
        assert read_log(dressed) == read_log(log), name


@pytest.mark.parametrize("name", ["clean", "broken", "mkdocs-plugins", "mkdocs-dirty"])
def test_logs_read_the_same_at_any_width(name):
    def wrapped(log, width):
        options = {"break_long_words": False, "break_on_hyphens": False}
        wrap = textwrap.TextWrapper(width, " " * 11, " " * 11, **options).fill
        return "".join(f"{x[:11]}{wrap(x[11:])[11:]}\n" for x in log.splitlines())

    assert wrapped(LOGS["cut-off"], 80) in re.sub(r"\x1b\[\d+m", "", LOGS["mkdocs-80-columns"])
    for width in range(1, 160, 3):
        assert read_log(wrapped(LOGS[name], width)) == read_log(LOGS[name]), width


def test_no_cut_of_a_log_passes():
    rng = random.Random(4)
    for name in ("clean", "broken", "sphinx", "sphinx-clean", "mkdocs-13-columns"):
        log = LOGS[name]
        end = re.search(r"seconds|build succeeded", log).end()
        for cut in [end - 1, *rng.sample(range(end), 100)]:
            assert read_log(log[:cut]).status == "incomplete"
        start = re.search(r"Building|Running", log).end()
        for cut in rng.sample(range(start, end), 50):
            assert read_log(log[cut:]).status == "incomplete"


def test_plugins_add_their_own_links_and_repeat_none():
    assert found(LOGS["mkdocs-plugins"]) == [
        ("index.md", "gone.md"),
        ("index.md", "teapot.Pot"),
        ("index.md", "prices.html"),
        ("index.md", "guide/setup.md#water"),
        ("setup.md", "../index.md#top"),
    ]


def test_autorefs_in_a_docstring():
    line = "WARNING -  mkdocs_autorefs: api.md: from /src/pot.py:3: (pot.Pot) Could not find "
    assert found(f"{line}cross-reference target 'pot.Lid'") == [("api.md", "pot.Lid")]


@pytest.mark.parametrize("name", ["sphinx-nitpicks", "sphinx-7-nitpicks"])
def test_a_sphinx_target_is_never_the_whole_sentence(name):
    assert {target for _, target in found(LOGS[name])} == {
        *("teapot.Pot", "tea::Cup", "lid", "loose leaf", "--hot", "heat", "TEA", "it's", "spout"),
        *("setup#water", "gone", "*:*:*:kettle"),
    }


def test_a_reference_in_an_extensions_own_words_is_known_by_its_type():
    assert found("/d/a.rst:3: WARNING: no such recipe: 'chai' [ref.recipe]") == [("a.rst", "chai")]


@pytest.mark.parametrize("name", ["sphinx-man", "sphinx-7-man", "sphinx-7-singlehtml"])
def test_progress_on_a_warnings_line_is_no_part_of_its_page(name):
    pages = {link.page for link in read_log(LOGS[name]).links}
    assert pages == {"/d/index.rst", "/d/usage.rst", "/d/guide/first steps.rst"}


@pytest.mark.parametrize(
    "progress", ["", "} ", "copying assets... ", "writing... shop.1 { ", "writing... a.1 { b/c } "]
)
@pytest.mark.parametrize(
    "page", ["/my docs/a.rst", "C:\\my docs\\a.rst", "docs/a b.rst", "/d/{x} y.py:docstring of x"]
)
def test_any_page_after_any_progress(progress, page):
    [link] = read_log(f"{progress}{page}:4: WARNING: unknown document: 'gone'").links
    assert link.page == page.replace("\\", "/")


def test_the_plain_form():
    log = "WARNING broken link in my page.md: a (old).md (not found (404))\n" + END
    assert read_log(log).links == [BrokenLink("my page.md", "a (old).md")]


@pytest.mark.parametrize("kind", ["url", "other"])
def test_a_fix_that_cannot_be_checked_is_never_ok(kind):
    link = BrokenLink("a.md", "b", kind)
    assert not Site({"a.md": "", "b.md": ""}, [link]).works(link, "b.md")


@pytest.mark.parametrize(
    ("replacement", "works"),
    {
        "../index.md#quick-start": True,
        "first%20brew.md": True,
        "index.md": False,
        "../Index.md": False,
        "../../docs/index.md": False,
        "/index.md": False,
        "https://example.com/": False,
    }.items(),
)
def test_a_replacement_is_resolved_from_its_page(replacement, works):
    link = BrokenLink("guide/setup.md", "gone.md")
    assert Site(read_pages(SAMPLES / "docs"), [link]).works(link, replacement) is works
