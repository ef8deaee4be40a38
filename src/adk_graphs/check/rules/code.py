"""Mistakes that show in one line of code, whatever the edges are."""

import ast
import inspect
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from google.adk import Context, Event
from pydantic import BaseModel

from adk_graphs.check import private
from adk_graphs.check.behaviour import Behaviour
from adk_graphs.check.facts import Builds, Follows, Lacks, TakesData
from adk_graphs.check.flow import Flow
from adk_graphs.check.rule import Fault, nearest, rule
from adk_graphs.check.values import is_model
from adk_graphs.source import Definition, File, Place, already_imported, own_parts

_USES = ast.FormattedValue | ast.Subscript | ast.Attribute | ast.Yield | ast.Compare | ast.If
_DISCARDED = {
    "event": ("This is built and never handed to ADK, so it does nothing.", "Yield or return it."),
    "coroutine": ("This call is never awaited, so it never runs.", "Await it, in an async def."),
    "return": ("ADK drops what a generator returns.", "Yield it, then return."),
}


@rule
def bad_argument(flow: Flow) -> Iterator[Fault]:
    """ADK drops an argument in silence, or refuses it."""
    for name, file, parts in _code_of(flow):
        for call in (part for part in parts if isinstance(part, ast.Call)):
            if callee := _adk_callee(call, file):
                for line, message, fix in _bad_arguments(callee, call):
                    yield Fault(name, Place(file.path, line), message, fix)


@rule
def unknown_attribute(flow: Flow) -> Iterator[Fault]:
    """A node uses something that the context or its state does not have, such as `pop`."""
    for name, node in flow.members():
        for fact in node.noted(Lacks):
            fix = "Write ctx.state[key] = value, with None to clear it. .to_dict() reads it all."
            if fact.owner is Context:
                fix = "The input is the parameter node_input, and state is ctx.state."
            message = f"{fact.owner.__name__} has no {fact.name}, so this raises."
            yield Fault(name, fact.at, message, fix)


@rule
def thrown_away(flow: Flow) -> Iterator[Fault]:
    """An event or a pause is never yielded, a call not awaited, or a generator returns a value."""
    for name, node in flow.members():
        for fact in node.noted(Builds):
            if fact.what == "return" or _is_lost(fact, node, flow.sources[fact.at.file]):
                yield Fault(name, fact.at, *_DISCARDED[fact.what])


def _code_of(flow: Flow) -> Iterator[tuple[str, File, Iterator[ast.AST]]]:
    """The functions that nodes run, the calls that make nodes, and what runs on import."""
    made = [("", flow.at, flow.workflow.name)]
    for name, node in flow.members():
        made.append((name, node.at, node.node.name))
        for fact in node.noted(Follows):
            yield name, flow.sources[fact.at.file], ast.walk(fact.definition)
    for name, at, called in made:
        for call in flow.sources[at.file].named_calls.get(called, []):
            if call.lineno == at.line:
                yield name, flow.sources[at.file], ast.walk(call)
    for path in [] if flow.parent else flow.sources.paths:
        yield "", flow.sources[path], own_parts(flow.sources[path].tree)


def _adk_callee(call: ast.Call, file: File) -> Any:
    name = file.full_name(call.func)
    if name.endswith(("ctx.run_node", "context.run_node")):
        return Context.run_node.__get__(object())
    return already_imported(name) if name.startswith("google.adk.") else None


def _bad_arguments(callee: Any, call: ast.Call) -> Iterator[tuple[int, str, str]]:
    title, keywords = callee.__name__, {k.arg: k for k in call.keywords if k.arg}
    if not is_model(callee) or callee.__init__ is not BaseModel.__init__:
        try:
            inspect.signature(callee).bind_partial(*call.args, **keywords)
        except TypeError as error:
            yield call.lineno, f"{title} raises: {error}.", "Change the arguments."
        return
    if call.args and not isinstance(call.args[0], ast.Starred):
        yield call.lineno, f"{title} takes keywords only, so this raises.", "Name the argument."
    known = [*callee.model_fields, *(private.EVENT_SHORTHANDS if callee is Event else ())]
    aliases = [info.alias for info in callee.model_fields.values()]
    extra = callee.model_config.get("extra")
    for name, keyword in keywords.items():
        if name not in known + aliases and extra != "allow":
            result = "so this raises" if extra == "forbid" else "and drops it in silence"
            meant = nearest(name, known)
            usual = "output, message, state and route" if callee is Event else ", ".join(known)
            fix = f"Did you mean {meant[0]}?" if meant else f"It takes {usual}."
            yield keyword.lineno, f"{title} has no argument {name}, {result}.", fix
        elif (callee, name) == (Event, "content") and _is_text(keyword.value):
            yield keyword.lineno, "Event raises on text as its content.", "Give it as message=."


def _is_text(code: ast.expr) -> bool:
    return isinstance(code, ast.JoinedStr) or isinstance(getattr(code, "value", None), str)


def _is_lost(
    built: Builds, node: Behaviour, file: File, named: bool = False, held: bool = False
) -> bool:
    """Nothing uses the value or, if it must be awaited, it is only used as if it had been.

    It is `named` once it is in a variable, and `held` once it is in a list or the like.
    """
    scope, parent, needs_await = built.code, file.parents[built.code], built.what == "coroutine"
    while not isinstance(scope, Definition):
        scope = file.parents[scope]
    match parent:
        case ast.Expr():
            return True
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)) if not named:
            names = (part for part in ast.walk(scope) if isinstance(part, ast.Name))
            uses = [use for use in names if use.id == name and isinstance(use.ctx, ast.Load)]
            lost = [_is_lost(replace(built, code=use), node, file, True, held) for use in uses]
            awaited = held or any(isinstance(file.parents[use], ast.Await) for use in uses)
            return all(lost) or (needs_await and any(lost) and not awaited)
        case ast.Await() if not needs_await:
            return _is_lost(replace(built, code=parent), node, file, named, held)
        case ast.Dict() | ast.List() | ast.Tuple() | ast.ListComp():
            return _is_lost(replace(built, code=parent), node, file, named, held=True)
        case ast.Return() | ast.Yield() if held:  # a helper's caller may await them
            return needs_await and scope is node.noted(Follows)[0].definition
        case ast.Return():
            return needs_await and isinstance(scope, ast.AsyncFunctionDef)
        case ast.Assign([ast.Subscript(ast.Attribute(attr="state"))]):
            return needs_await
    call = file.parents[parent] if isinstance(parent, ast.keyword) else parent
    is_data = any(fact.call is call for fact in node.noted(TakesData))
    return needs_await and (is_data or (not held and isinstance(parent, _USES)))
