"""What `check` and `draw` load, what they print, and how they exit."""

import json
import os
import socket
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
import yaml

from adk_graphs.cli import main
from harness import command, in_process
from linting import PRELUDE, write
from tutorial_kit import catalog

SOUND = "def step(): return 'x'\n"
FAULTY = "def step(missing): return 'x'\n"
GRAPH = (
    "from google.adk import Workflow\nroot_agent = Workflow(name='w', edges=[('START', step)])\n"
)


def graphs(*args):
    return in_process(main, "adk-graphs", *args)


def files(**texts):
    for name, text in texts.items():
        path = Path(name.replace("__", "/").replace("/init", "/__init__") + ".py")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")


def test_our_scripts_have_no_findings():
    result = command("adk-graphs", "check", *catalog.scripts(), catalog.HELLO, "07")
    assert result.returncode == 0, result.stdout + result.stderr
    assert (int(result.stdout.split()[1]) > 9, result.stderr) == (True, "")


def test_a_finding_as_text_and_as_json():
    files(graph=FAULTY + GRAPH, bad=f"\n1 / 0\n{GRAPH}")
    result = graphs("check", "graph.py")
    assert result.returncode == 1
    assert result.stdout.startswith("graph.py:1: unset-state in w/step: The parameter missing ")
    result = graphs("check", "--json", "bad.py", "graph.py", "graph.py")
    report = json.loads(result.stdout)
    assert result.returncode == 2
    assert [list(f.values())[:4] for f in report["findings"]] == [
        ["graph.py", 1, "unset-state", "w/step"]
    ]
    assert report["errors"] == [
        {
            "target": "bad.py",
            "file": "bad.py",
            "line": 2,
            "message": "ZeroDivisionError: division by zero",
        }
    ]


@pytest.mark.parametrize("init", [None, "", "from . import agent"])
@pytest.mark.parametrize("imports", ["from .steps import step\n", "from shop.steps import step\n"])
def test_an_agent_folder(init, imports):
    files(shop__steps=FAULTY, shop__agent=f"print('noise')\n{imports}{GRAPH}")
    if init is not None:
        files(shop__init=init)
    for target in ("shop", "./shop/", "shop/agent.py"):
        assert graphs("check", target).stdout.startswith("shop/steps.py:1: unset-state")
        assert graphs("draw", target).stdout.startswith("flowchart TD\n")


def test_a_package_that_exports_its_graph_and_a_folder_of_yaml():
    files(
        shop__init="from .flow import root_agent", shop__flow=FAULTY + GRAPH, config__steps=FAULTY
    )
    Path("config/root_agent.yaml").write_text(
        "agent_class: Workflow\nname: w\nedges:\n  - [START, config.steps.step]\n"
    )
    found = graphs("check", "shop", "config").stdout.splitlines()
    assert [line.partition(": ")[0] for line in found] == ["shop/flow.py:1", "config/steps.py:1"]


def test_an_agent_folder_inside_a_package():
    files(app__init="1 / 0", app__shop__steps=FAULTY)
    files(app__shop__agent=f"from shop.steps import step\n{GRAPH}")
    assert graphs("check", "app/shop").stdout.startswith("app/shop/steps.py:1: unset-state")
    files(app__init="", app__common=FAULTY, app__shop__steps="from ..common import step")
    files(app__shop__agent=f"from .steps import step\n{GRAPH}")
    assert graphs("check", "app/shop").stdout.startswith("app/common.py:1: unset-state")


def test_an_app_and_a_function():
    source = """
        def build(name="w"):
            def step(missing): ...
            return Workflow(name=name, edges=[(START, step)])
        async def build_app(): return App(name="app", root_agent=build())
        def needs(shop): ...
        def nothing(): ..."""
    write(source, None)
    for function in ("build", "build_app"):
        assert "unset-state in w/step" in graphs("check", f"graph.py:{function}").stdout
        assert '["step"]' in graphs("draw", f"graph.py:{function}").stdout
    assert graphs("check", "graph.py").stdout.count("unset-state in w/step") == 1
    for suffix, words in [
        (":needs", "needs arguments"),
        (":nothing", "gives NoneType"),
        (":absent", "no function called absent"),
    ]:
        result = graphs("check", f"graph.py{suffix}")
        assert (result.returncode, words in result.stderr) == (2, True)
    write(f"{source}\n        app = App(name='app', root_agent=build())", None)
    assert graphs("check", "graph.py").returncode == 1


def test_files_never_affect_each_other():
    for top, step in [("one", SOUND), ("two", FAULTY)]:
        graph = f"from app.steps import step\nimport helper\n{GRAPH}"
        files(**{f"{top}__app__init": "", f"{top}__app__steps": step, f"{top}__helper": ""})
        files(**{f"{top}__app__flows__init": "", f"{top}__app__flows__graph": graph})
    files(
        rude="import os, sys\nos.chdir('one'); os.environ['RUDE'] = '1'; sys.path.clear()\n1 / 0\n"
        + GRAPH
    )
    search_path = list(sys.path)
    result = graphs("check", "rude.py", "one/app/flows/graph.py", "two/app/flows/graph.py")
    assert [line.partition(": ")[0] for line in result.stdout.splitlines()] == [
        "two/app/steps.py:1"
    ]
    assert ("RUDE" in os.environ, "helper" in sys.modules, sys.path) == (False, False, search_path)


@pytest.mark.parametrize("name", ["json", "google", "my-graph.v2"])
def test_a_file_may_have_any_name(name):
    Path(f"{name}.py").write_text(FAULTY + GRAPH)
    assert graphs("check", f"{name}.py").returncode == 1


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("import sys; sys.exit('Set a key first.')", "It exits when imported: Set a key first."),
        ("Agent(name='has space')", "'has space' must be a valid Python identifier"),
        ("Workflow(name='w', edges=[(START, a, b, a)])", "Unconditional cycle"),
        ("json.loads('')", "JSONDecodeError"),
        ("input()", "EOFError"),
        ("def broken(:", "SyntaxError"),
        ("raise ValueError('\\x1b[2J')", "ValueError: \\x1b[2J"),
    ],
)
def test_a_file_that_fails_shows_its_own_error(source, said):
    write(source, "(START, a)")
    for verb in ("check", "draw"):
        result = graphs(verb, "graph.py")
        (line,) = result.stderr.splitlines()
        assert line.startswith(f"graph.py:{PRELUDE.count(chr(10)) + 1}: ")
        assert (result.returncode, said in line, "ADK_MODEL" in line) == (2, True, False)
    assert "Traceback" in graphs("check", "--traceback", "graph.py").stderr


def test_what_has_no_graph_passes_and_is_not_imported():
    Path("empty").mkdir()
    Path("notes.txt").touch()
    files(
        plain="# A workflow, but no graph.\nroot_agent = 1 / 0",
        other="Workflow = 1 / 0\nWorkflow()",
    )
    result = graphs("check", "empty", "notes.txt", "plain.py", "other.py", ".")
    assert (result.returncode, result.stdout) == (0, "Checked 0 graphs: no findings\n")
    result = graphs("check", "no/file.py", "nope", "")
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 3)
    assert graphs("draw", "empty").returncode == 2


def test_every_graph_below_the_current_folder_is_found():
    Path("pyproject.toml").touch()
    files(src__shop__init="", src__shop__steps=FAULTY, src__plain__flow=FAULTY + GRAPH)
    files(src__shop__flow=f"from shop.steps import step\n{GRAPH}")
    files(src__shop__server="from shop.flow import root_agent\n1 / 0")
    files(tools__deep__job=f"from shop.steps import step\n{GRAPH}".replace("'w'", "'job'"))
    files(**{f"{home}__flow": f"1 / 0\n{GRAPH}" for home in ("tests", ".cache", "env__lib")})
    Path("env/pyvenv.cfg").touch()
    result = graphs("check")
    assert (result.returncode, result.stderr) == (1, "")
    assert sorted(line.split()[:4:3] for line in result.stdout.splitlines()) == [
        ["src/plain/flow.py:1:", "w/step:"],
        ["src/shop/steps.py:1:", "job/step:"],
        ["src/shop/steps.py:1:", "w/step:"],
    ]


def test_a_named_file_may_import_its_graph():
    files(flow=FAULTY + GRAPH, server="from flow import root_agent")
    assert graphs("check", "server.py").stdout.startswith("flow.py:1: unset-state")
    assert graphs("draw", "server.py").stdout.startswith("flowchart")


def test_a_graph_is_checked_where_it_is_used():
    inner = FAULTY + GRAPH.replace("root_agent", "inner").replace("'w'", "'inner'")
    step = "from google.adk import Event\ndef step(): return Event(state={'missing': 1})\n"
    files(
        a_part=inner,
        whole=f"from a_part import inner\n{step}{GRAPH.replace('step)', 'step, inner)')}",
    )
    assert graphs("check").stdout == "Checked 2 graphs: no findings\n"


def test_a_builder_that_needs_arguments():
    build = "def build(n): return g.Workflow(name='w', edges=[('START', n)])"
    files(flow=f"import google.adk as g\n{build}")
    result = graphs("check")
    assert (result.returncode, "FILE:FUNCTION" in result.stderr) == (0, True)
    files(main=f"import flow\n{FAULTY}graph = flow.build(step)")
    result = graphs("check")
    assert (result.stdout.partition(": ")[0], result.stderr) == ("main.py:2", "")


def test_github_annotations():
    files(
        **{
            "a,b": f"{FAULTY}{GRAPH}# adk-graphs: ignore[unset-stat]",
            "bad": f"raise OSError('5%\\n::x')\n{GRAPH}",
        }
    )
    error, warning, finding = graphs("check", "--output-format", "github").stdout.splitlines()
    assert error == "::error file=bad.py,line=1::OSError: 5%25 ::x"
    assert warning.startswith("::warning file=a%2Cb.py,line=4::")
    assert finding.startswith("::error file=a%2Cb.py,line=1::unset-state in w/step: ")


@pytest.mark.parametrize(
    ("comment", "said"),
    [("ignore[unset-stat]", "Did you mean unset-state?"), ("ignore", "names no rule")],
)
def test_an_ignore_comment_that_names_no_rule(comment, said):
    files(graph=f"# adk-graphs: {comment}\n{SOUND}{GRAPH}")
    result = graphs("check")
    assert result.returncode == 0
    assert result.stderr.startswith("graph.py:1: warning: ") and said in result.stderr


def test_checking_needs_no_credentials(monkeypatch):
    def looks_up(*args, **options):
        raise AssertionError("It looked for credentials")

    monkeypatch.setattr("google.auth.default", looks_up)
    source = """
        import os, google.auth
        from google import genai
        os.environ["GOOGLE_CLOUD_PROJECT"] = google.auth.default()[1]
        client, key = genai.Client(), os.environ["SHOP_API_KEY"]"""
    assert graphs("check", write(source, "(START, a)")).returncode == 0
    assert "SHOP_API_KEY" not in os.environ


def test_checking_reaches_no_network():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        connects = f"import socket; socket.socket().connect({server.getsockname()})"
        result = graphs("check", write(connects, "(START, a)"))
        assert (result.returncode, "allows no network" in result.stderr) == (2, True)
        with pytest.raises(BlockingIOError):
            server.accept()
        socket.create_connection(server.getsockname()).close()  # only importing is held back


def test_the_version_and_the_hook():
    assert graphs("--version").stdout == f"adk-graphs {version('adk-graph-workflows')}\n"
    (hook,) = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())
    files(shop__agent=FAULTY + GRAPH)
    assert command(*hook["entry"].split()).returncode == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "latin-1"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_file_as_other_editors_save_it(encoding, newline):
    cookie = "# coding: latin-1" if encoding == "latin-1" else "#"
    source = f"{cookie}\n# é\n{FAULTY}def other(k): ...  # adk-graphs: ignore\n"
    graph = GRAPH.replace("step)", "step, other)")
    Path("graph.py").write_text(source + graph, encoding, newline=newline)
    (line,) = graphs("check", "graph.py").stdout.splitlines()
    assert line.startswith("graph.py:3: unset-state")
