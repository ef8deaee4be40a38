"""Mistakes that show in one line of code, whatever the edges are."""

import ast
import inspect
from collections.abc import Iterator
from typing import Any

from google.adk import Context, Event
from google.adk.events import EventActions, RequestInput
from pydantic import BaseModel, ValidationError

from adk_graphs.check import private
from adk_graphs.check.facts import Builds, Follows, Lacks
from adk_graphs.check.flow import Flow
from adk_graphs.check.rule import Fault, nearest, rule
from adk_graphs.check.values import is_model
from adk_graphs.source import Definition, File, Place, already_imported, own_parts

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
                for at, message, fix in _bad_arguments(callee, call):
                    yield Fault(name, Place(file.path, at.lineno), message, fix)


@rule
def unknown_attribute(flow: Flow) -> Iterator[Fault]:
    """A node uses something that the context or its state does not have, such as `pop`."""
    for name, node in flow.members():
        for fact in node.noted(Lacks):
            public = [one for one in dir(fact.owner) if one[0].islower()]
            fix = "Use .to_dict() to read it all, and set a key to None to clear it."
            if fact.owner is Context:
                fix = "".join(f"Did you mean {one}? " for one in nearest(fact.name, public))
                fix += "The node's input is its parameter node_input, and state is ctx.state."
            yield Fault(
                name, fact.at, f"{fact.owner.__name__} has no {fact.name}, so this raises.", fix
            )


@rule
def thrown_away(flow: Flow) -> Iterator[Fault]:
    """An event or a pause is never yielded, a call not awaited, or a generator returns a value."""
    for name, node in flow.members():
        for fact in node.noted(Builds):
            file = flow.sources[fact.at.file]
            if fact.what == "return" or _is_lost(fact.code, file, fact.what == "coroutine"):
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
    if name.endswith(".run_node"):
        return Context.run_node.__get__(object())
    return already_imported(name) if name.startswith("google.adk.") else None


def _bad_arguments(
    callee: Any, call: ast.Call
) -> Iterator[tuple[ast.expr | ast.keyword, str, str]]:
    title, keywords = callee.__name__, {k.arg: k for k in call.keywords if k.arg}
    if not is_model(callee) or callee.__init__ is not BaseModel.__init__:
        try:
            inspect.signature(callee).bind_partial(*call.args, **keywords)
        except TypeError as error:
            yield call, f"{title} raises: {error}.", "Change the arguments."
        return
    if call.args and not isinstance(call.args[0], ast.Starred):
        yield call, f"{title} takes keywords only, so this raises.", "Name the argument."
    known = [*callee.model_fields, *(private.EVENT_SHORTHANDS if callee is Event else ())]
    aliases = [info.alias for info in callee.model_fields.values()]
    extra = callee.model_config.get("extra")
    for name, keyword in keywords.items():
        if name not in known + aliases and extra != "allow":
            result = "so this raises" if extra == "forbid" else "and drops it in silence"
            meant = nearest(name, known)
            fix = f"Did you mean {meant[0]}?" if meant else f"It takes {', '.join(sorted(known))}."
            yield keyword, f"{title} has no argument {name}, {result}.", fix
        elif callee in (Event, EventActions, RequestInput) and (sample := _sample(keyword.value)):
            try:
                callee(**{name: sample})
            except ValidationError as error:
                reason = error.errors()[0]["msg"]
                yield keyword, f"{title} refuses this {name}, so it raises.", f"{reason}."


def _sample(code: ast.expr) -> object:
    """A value that pydantic treats as it would this one, where the code shows it."""
    if isinstance(code, ast.Constant):
        return code.value
    return "text" if isinstance(code, ast.JoinedStr) else None


def _is_lost(code: ast.AST, file: File, needs_await: bool, name: str = "") -> bool:
    match file.parents.get(code):
        case ast.Expr():
            return True
        case ast.Assign([ast.Name(target)]) | ast.AnnAssign(ast.Name(target)) if not name:
            names = (
                p
                for p in ast.walk(_function_around(code, file))
                if isinstance(p, ast.Name) and p.id == target
            )
            uses = (use for use in names if isinstance(use.ctx, ast.Load))
            return target not in file.shared and all(
                _is_lost(use, file, needs_await, target) for use in uses
            )
        case ast.FormattedValue() | ast.Subscript() | ast.Attribute() | ast.Yield() | ast.Compare():
            return needs_await
        case ast.Return():
            return needs_await and isinstance(_function_around(code, file), ast.AsyncFunctionDef)
        case ast.keyword(arg="output" | "route" | "message") | ast.Assign(
            [ast.Subscript(ast.Attribute(attr="state"))]
        ):
            return needs_await
        case ast.Dict() as holder:
            return needs_await and _is_lost(holder, file, needs_await, "dict")
        case ast.Call(ast.Name("str" | "print" | "isinstance")) | ast.If() | ast.BinOp():
            return needs_await
    return False


def _function_around(code: ast.AST, file: File) -> ast.AST:
    return code if isinstance(code, Definition) else _function_around(file.parents[code], file)
