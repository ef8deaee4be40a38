"""Checking a few lines of source as a user's file."""

from pathlib import Path
from textwrap import dedent

from adk_graphs.check import findings
from adk_graphs.loading import load

PRELUDE = """\
import asyncio, enum, functools, json, logging, random, re, time
from typing import Any, Literal
from google.adk import Agent, Context, Event, Workflow
from google.adk.apps import App
from google.adk.events import EventActions, RequestInput
from google.adk.tools import AgentTool, FunctionTool
from google.adk.workflow import DEFAULT_ROUTE, START, BaseNode, Edge, JoinNode, RetryConfig, node
from pydantic import BaseModel, Field
class Label(BaseModel):
    topic: Literal["x", "y", "z"]
    urgent: bool
    note: str
class Order(BaseModel):
    item: str
    count: int = 1
def a(): return "a"
def b(): return "b"
def c(): return "c"
def order(): return Order(item="kettle")
def text(node_input: str): return node_input
def ai(name="ai", **options): return Agent(name=name, model="none", **options)
label = ai("label", output_schema=Label)
join = JoinNode(name="join")
"""


def write(source, edges, name="graph.py"):
    ending = f"root_agent = Workflow(name='w', edges=[{edges}])\n" if edges else ""
    Path(name).write_text(f"{PRELUDE}{dedent(source)}\n{ending}", "utf-8")
    return name


def lint(source, edges=None):
    with load(Path(write(source, edges)).resolve()) as loaded:
        return findings(loaded)


def cases(table):
    """Blocks of `= RULES | EDGES`, each followed by its source. No rule means no finding."""
    for block in f"\n{table}".split("\n= ")[1:]:
        head, _, source = block.partition("\n")
        rules, _, edges = head.partition("|")
        yield set(rules.split()), edges.strip(), source
