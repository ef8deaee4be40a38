"""adk-graphs list, run and draw."""

import re

from google.adk import Workflow
from google.adk.workflow import START, FunctionNode

from adk_graphs.cli import main
from adk_graphs.draw import mermaid
from harness import command, in_process
from linting import write
from tutorial_kit import catalog


def graphs(*args):
    return in_process(main, "adk-graphs", *args)


def test_list_and_run():
    assert len(graphs("list").stdout.splitlines()) == len(catalog.scripts())
    assert "$5.00" in command("adk-graphs", "run", "hitl", "Refund $5").stdout
    assert command("adk-graphs", "run", "build_log_router", "-").returncode == 2
    assert "adk-graphs list" in graphs("run", "nope").stderr


def test_draw_shows_kinds_routes_pauses_and_nesting():
    source = """
        def pick(node_input: str): return Event(route=node_input)
        def question(): return RequestInput(message="Go on?")
        def ask(): return question()
        clerk = ai("clerk", tools=[FunctionTool(c, require_confirmation=True)])
        inner = Workflow(name="inner", edges=[(START, ask, clerk)])"""
    edges = "(START, (a, ai()), join, pick, {'x': inner, DEFAULT_ROUTE: b})"
    drawn = graphs("draw", write(source, edges)).stdout
    for part in ["join (join)", "ai (agent)", '|"x"|', "DEFAULT_ROUTE", '{{"pick"}}', '["inner"]']:
        assert part in drawn
    assert re.findall(r"(\w+) \(asks a person\)", drawn) == ["ask", "clerk"]


def test_a_route_stays_text_in_a_diagram():
    one, end = (FunctionNode(name=name, func=lambda: None) for name in ("one", "end"))
    drawn = mermaid([Workflow(name="w", edges=[(START, one, {'"|\n<b>': end})])])
    assert drawn.endswith('n1 -->|"#34;#124;#10;#60;b#62;"| n2')
