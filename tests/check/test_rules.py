"""Each rule on graphs that have its fault, and on sound graphs that look as if they might."""

import argparse
import ast
import difflib
import inspect
import itertools
import json
import logging
import random
import shutil
import tarfile
import textwrap
import typing
from pathlib import Path

import pytest
from google.adk import Event, Workflow
from google.adk.workflow import DEFAULT_ROUTE, START, FunctionNode, JoinNode
from timing import SHAPES, checked

from adk_graphs.check import findings
from adk_graphs.check import values as v
from adk_graphs.check.facts import Follows
from adk_graphs.check.nodes import Reader
from adk_graphs.check.reading import read
from adk_graphs.loading import Loaded
from adk_graphs.source import Place, Sources
from harness import Chat, slow
from linting import PRELUDE, cases, lint

CASES = [
    pytest.param(*case, id=f"{table.stem}-{number}")
    for table in sorted(Path(__file__).parent.glob("*.txt"))
    for number, case in enumerate(cases(table.read_text("utf-8")), 1)
]
FIRST_LINE = PRELUDE.count("\n") + 1


@pytest.fixture(autouse=True)
def nothing_is_passed_over(caplog):
    """The checker carries on after an error of its own, which would hide it from these tests."""
    caplog.set_level(logging.INFO, "adk_graphs")
    yield
    assert not [r for r in caplog.get_records("call") if r.name.startswith("adk_graphs")], (
        caplog.text
    )


@pytest.mark.filterwarnings("ignore:.*Agent is deprecated")
@pytest.mark.parametrize(("rules", "edges", "source"), CASES)
def test_case(rules, edges, source):
    found = lint(source, edges)
    assert {finding.rule for finding in found} == rules, "\n".join(map(str, [edges, *found]))


def test_a_finding_is_at_the_line_to_change():
    source = """\
        def pick(node_input: str):
            route = "other"
            if node_input:
                route = "aproved"
            return Event(route=route)
        reply = Agent(
            name="reply",
            instruction="Answer {ticket}",
        )
        root_agent = Workflow(name="w", edges=[(START, pick, {
            "approved": a,
            DEFAULT_ROUTE: reply,
        })])"""
    assert [(f.line - FIRST_LINE, f.rule, f.node, f.fix[:23]) for f in lint(source)] == [
        (3, "route-without-edge", "w/pick", "Did you mean 'approved'"),
        (7, "unset-state", "w/reply", "If the caller supplies "),
        (10, "edge-never-taken", "w/pick", "Did you mean 'aproved',"),
    ]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("ctx.state.set('k', 1)", "Write ctx.state[key] = value"),
        ("return Event(text='done', output='a')", "It takes output, message, state and route."),
        ("return node_input['item']", "The value is an instance of Order, so"),
        ("return RequestInput(response_schema=Order)", "Its answer is a dict of Order's fields,"),
    ],
)
def test_what_a_finding_says(body, words):
    found = lint(f"def step(ctx, node_input: Order): {body}", "(START, order, step, text)")
    assert any(words in f"{finding.message} {finding.fix}" for finding in found), found


def test_state_from_a_server_is_one_finding_that_says_how_to_declare_it():
    source = "def load(account): ...\ndef save(ctx, account): return ctx.state['tier']\n"
    edges = "(START, load, Workflow(name='inner', edges=[(START, save)]))"
    (finding,) = lint(source, edges)
    assert "node_input" not in finding.fix
    assert lint(source + finding.fix.split("`")[1], edges) == []


@pytest.mark.parametrize("count", [100, pytest.param(1000, marks=slow)])
def test_ordinary_functions_never_trip_the_reader(count, monkeypatch):
    monkeypatch.setattr("adk_graphs.check.reading.calls.is_library", lambda file: False)
    monkeypatch.setattr("adk_graphs.check.reading.frame.MAX_STEPS", 400)
    homes = [argparse, ast, difflib, inspect, json.decoder, logging, shutil, tarfile, textwrap]
    homes += [it for home in homes for it in vars(home).values() if inspect.isclass(it)]
    functions = [it for home in homes for it in vars(home).values() if inspect.isfunction(it)]
    rng, sources, read_in_full = random.Random(3), Sources([]), 0
    kinds = [list, typing.List, dict, str, int | None, tuple[int, ...], Event]  # noqa: UP006
    given = [*map(v.of_type, kinds), v.FREE_DATA, *((handle,) for handle in v.Special)]
    for function in rng.choices(functions, k=count):
        names = {name: rng.choice(given) for name in inspect.signature(function).parameters}
        _, facts = read(function, names, Reader(sources, {}).reading, Place("", 0))
        read_in_full += any(isinstance(fact, Follows) for fact in facts)
    assert read_in_full > count / 2


def test_an_error_in_the_checker_costs_only_that_node(monkeypatch, caplog):
    def trips(function, *rest):
        return 1 / 0 if function.__name__ == "a" else read(function, *rest)

    monkeypatch.setattr("adk_graphs.check.nodes.read", trips)
    found = lint("def pick(): return 'x'", "(START, a, pick, {'x': b})")
    assert [finding.rule for finding in found] == ["never-routes"]
    assert "ZeroDivisionError" in caplog.text
    caplog.clear()


def test_a_long_router_is_still_read():
    tests = "".join(
        f"    if '{n}' in node_input: ctx.state['k{n}'] = [{n}, 1]\n" for n in range(300)
    )
    source = f"def pick(ctx, node_input: str):\n{tests}    return Event(route='aproved')"
    assert "'approved'?" in lint(source, "(START, pick, {'approved': a})")[0].fix


def test_a_starved_join_names_the_route():
    source = "def pick(node_input: str): return Event(route=node_input)"
    edges = "(START, (a, pick)), (pick, {'x': b, DEFAULT_ROUTE: c}), ((a, b), join)"
    assert "output of b when pick takes DEFAULT_ROUTE," in lint(source, edges)[0].message


@pytest.mark.parametrize(
    ("source", "silent"),
    [
        ("def read(k): ...  # adk-graphs: ignore[unset-state]", True),
        (
            "def read(k): ...  # noqa  # adk-graphs: ignore[no-fallback, unset-state] it is ours",
            True,
        ),
        ("# adk-graphs: ignore\n# The caller supplies it.\n@node\ndef read(k): ...", True),
        ("def read(\n    k,  # adk-graphs: ignore[unset-state]\n): ...", True),
        ("def read(ctx):  # adk-graphs: ignore[unset-state]\n    return ctx.state['k']", True),
        ("read = Agent(name='r',\n instruction='''\n{k}''',  # adk-graphs: ignore\n)", True),
        ("def read(k): ...  # adk-graphs: ignore[no-fallback]", False),
        ("x = 1  # adk-graphs: ignore\ndef read(k): ...", False),
        ("def read(k): '# adk-graphs: ignore'", False),
    ],
)
def test_a_comment_silences_a_finding(source, silent):
    assert bool(lint(source, "(START, read)")) is not silent


def random_graph(rng, routes):
    """Forks, routers and joins with no cycle. A router takes its route from `routes`."""
    size = rng.randint(4, 8)
    nodes = [
        JoinNode(name=f"n{i}")
        if i > 1 and rng.random() < 0.25
        else FunctionNode(name=f"n{i}", func=lambda i=i: Event(output=i, route=f"{routes.get(i)}"))
        for i in range(size)
    ]
    edges, reached = [(START, nodes[0])], {0}
    for i in (i for i in range(size - 1) if i in reached):
        targets = rng.sample(range(i + 1, size), min(size - 1 - i, rng.choice([1, 2, 2])))
        reached.update(targets)
        if len(targets) == 2 and isinstance(nodes[i], FunctionNode) and rng.random() < 0.45:
            edges.append((nodes[i], {"x": nodes[targets[0]], DEFAULT_ROUTE: nodes[targets[1]]}))
            routes[i] = "x"
        else:
            edges += [(nodes[i], nodes[target]) for target in targets]
    return Workflow(name="w", edges=edges)


async def test_the_shape_rules_agree_with_running_every_route():
    rng, kinds, missed = random.Random(5), set(), 0
    for _ in range(80):
        routes, faults = {}, set()
        workflow = random_graph(rng, routes)
        for choice in itertools.product("xy", repeat=len(routes)):
            routes.update(zip(routes, choice, strict=True))
            ran = (await Chat(workflow).say("go")).nodes
            joins = {n.name for n in workflow.graph.nodes if isinstance(n, JoinNode)}
            faults |= {("missing-join", n) for n in set(ran) - joins if ran.count(n) > 1}
            for edge in workflow.graph.edges:
                source, target = edge.from_node.name, edge.to_node.name
                if source in ran and target not in ran:
                    route = "x" if routes.get(int(source[1:])) == "x" else DEFAULT_ROUTE
                    faults |= {("starved-join", target)} if edge.route in (None, route) else set()
        found = {(f.rule, f.node[2:]) for f in findings(Loaded([workflow], [Path(__file__)]))}
        starved = {fault for fault in faults if fault[0] == "starved-join"}
        # A join that never fires may hide a second fault from the runs.
        shown = {one for one in found if one[0] == "starved-join"} if starved else found
        assert shown <= faults, workflow.graph.edges
        missed += bool(faults) and not found
        kinds.add(frozenset(rule for rule, _ in found))
    assert len(kinds) == 4
    assert missed <= 4


@pytest.mark.parametrize("shape", SHAPES)
def test_a_large_sound_graph(shape):
    assert checked(shape, 200) == []
