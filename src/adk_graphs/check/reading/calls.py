"""Reading calls: ADK's classes, the context, built-in types, and functions of any origin."""

import ast
import dataclasses
import functools
import inspect
import sys
from dataclasses import replace
from enum import Enum
from types import FunctionType, MethodType
from typing import Any, NamedTuple

from google.adk import Event
from google.adk.agents import LlmAgent
from google.adk.events import EventActions, RequestInput
from google.genai import types

from adk_graphs.check import values as v
from adk_graphs.check.reading.conditions import Conditions
from adk_graphs.check.reading.expressions import Inner, hints_of, in_turn, updated
from adk_graphs.check.reading.frame import Path
from adk_graphs.check.source import MUTATORS, root_name
from adk_graphs.check.values import (
    DATA,
    NONE,
    OPAQUE,
    UNSET,
    Atom,
    Const,
    Emit,
    Items,
    Method,
    Object,
    Record,
    Special,
    Typed,
    Value,
    union,
)
from adk_graphs.libraries import is_library

LASTING = ("user:", "app:")  # such keys outlive the session, so anything may have written them
_HANDLES = {Special.CONTEXT, Special.STATE, Special.ACTIONS}


class Call(NamedTuple):
    at: ast.Call
    args: list[Value]
    keywords: dict[str, Value]
    complete: bool  # no `*` or `**` hides an argument
    path: Path

    def given(self, index: int, name: str = "", default: Value = ()) -> Value:
        return self.args[index] if index < len(self.args) else self.keywords.get(name, default)

    @property
    def atoms(self) -> Value:
        direct = union([*self.args, *self.keywords.values()])
        return union([direct, *(v.elements((a,)) for a in direct if isinstance(a, Items))])


def reply_of(agent: LlmAgent) -> Value:
    """What an agent hands on."""
    if agent.output_schema is None:
        return DATA if agent.mode == "task" else v.FREE_TEXT
    return v.of_type(agent.output_schema, free=True, dumped=True)


def is_readable(function: object) -> bool:
    """The user's own code, or a library's that builds on ADK."""
    if not isinstance(function, FunctionType) or (function.__module__ or "").startswith("google."):
        return False
    return not is_library(function.__code__.co_filename) or Event in (
        it for it in function.__globals__.values() if isinstance(it, type)
    )


def _name_of(it: Any) -> str:
    """Such as "requests.get": the package, without the private modules inside it."""
    package = (getattr(it, "__module__", None) or "").partition(".")[0]
    return f"{package}.{getattr(it, '__qualname__', '')}"


class Calls(Conditions):
    def call(self, call: ast.Call, path: Path) -> Value:
        callees = self.value(call.func, path)
        args, keywords, complete = [], {}, True
        for argument in call.args:
            value = self.value(argument, path)
            spread = in_turn(value) if isinstance(argument, ast.Starred) else [value]
            args += [v.elements(value)] if spread is None else spread
            complete &= spread is not None
        for keyword in call.keywords:
            value = self.value(keyword.value, path)
            if keyword.arg:
                keywords[keyword.arg] = value
            elif len(value) == 1 and isinstance(value[0], Record) and not value[0].open:
                keywords |= value[0].fields
            else:
                keywords["**"], complete = value, False
        return union([self._call(it, Call(call, args, keywords, complete, path)) for it in callees])

    def _call(self, callee: Atom, call: Call) -> Value:
        if isinstance(callee, Method):
            return self._method(callee.of, callee.name, call)
        if isinstance(callee, v.Unimported):
            result = self._library(callee.name, call)
            return result if callee.name.partition(".")[0] in sys.stdlib_module_names else OPAQUE
        if not isinstance(callee, Object):
            self._library("", call)
            return OPAQUE
        it = callee.it
        if isinstance(it, type):
            return self._construct(it, call)
        if isinstance(it, functools.partial):
            args = [*map(v.of_object, it.args), *call.args]
            keywords = {key: v.of_object(item) for key, item in it.keywords.items()} | call.keywords
            return self._call(Object(it.func), call._replace(args=args, keywords=keywords))
        if isinstance(it, MethodType):
            args = [(Object(it.__self__),), *call.args]
            return self._call(Object(it.__func__), call._replace(args=args))
        if isinstance(it, Inner) or is_readable(it):
            return self._helper(it, call)
        if wrapped := inspect.getattr_static(it, "__wrapped__", None):
            return self._call(Object(wrapped), call)
        if is_readable(inspect.getattr_static(type(it), "__call__", None)):
            return self._method(callee, "__call__", call)
        return self._builtin(_name_of(it), call)

    def _helper(self, function: Any, call: Call) -> Value:
        if not call.complete:
            self._library("", call)
            return OPAQUE
        outer, self.notes = self.notes, {}
        result = self.follow(function, call.args, call.keywords, call.path)
        inner, self.notes = self.notes, outer
        kinds = {note.kind for note in inner}
        for note in inner:
            if note.kind == "calls":  # reported in the node, where a comment about it belongs
                self.note("calls", note.subject, call.at)
            elif note.kind not in ("needs", "misreads") or self.is_sure(call.path):
                self.notes[note] = None
        if "changes" in kinds:
            shared = union(call.path.names.values()) if isinstance(function, Inner) else call.atoms
            for atom in shared:
                if isinstance(atom, Record | Items):
                    call.path.swap(atom, Special.DATA)
        if "raises" in kinds and v.constants(result) is not None:  # it may be a validator
            self._blur_arguments(call.at, call.path)
        if {*DATA, *v.FREE_DATA}.intersection(result) and not isinstance(function, Inner):
            promised = v.of_type(hints_of(function).get("return", Any))
            if v.constants(promised) or all(v.is_model(v.kind_of(a)) for a in promised):
                return OPAQUE if Event in map(v.kind_of, promised) else promised
        return result

    def _library(self, name: str, call: Call) -> Value:
        """Code that is not read. It returns plain data, unless it was given something more."""
        if name:
            self.note("calls", name, call.at)
        result, atoms = DATA, call.atoms
        if _HANDLES.intersection(atoms) and not name.startswith(("builtins.", "logging.")):
            self.escape(
                call.at, call.path, route=bool(_HANDLES.intersection(atoms) - {Special.STATE})
            )
        for atom in atoms:
            if isinstance(atom, Object) and (isinstance(atom.it, Inner) or is_readable(atom.it)):
                # It may well run in a thread, where it blocks nothing.
                before = set(self.notes)
                returned = self.follow(atom.it, [], {}, call.path)
                self.notes = {n: None for n in self.notes if n in before or n.kind != "calls"}
                atoms += returned
        if any(isinstance(a, Emit | v.Pause) or a is Special.OPAQUE for a in atoms):
            result = OPAQUE
        return OPAQUE if Special.CONTEXT in atoms else result

    def escape(self, at: ast.expr, path: Path, route: bool = True) -> None:
        """The context has gone where it cannot be followed."""
        self.note("writes", None, at)
        self.note("consults", None, at)
        if route:
            path.route = path.output = DATA

    def _builtin(self, name: str, call: Call) -> Value:
        first = call.given(0)
        match name:
            case "builtins.next" | "builtins.min" | "builtins.max" if len(call.args) == 1:
                return union([v.elements(first), call.keywords.get("default", ())])
            case "builtins.next":
                return union([v.elements(first), call.given(1)])
            case "random.Random.choice":
                return v.elements(call.given(1))
            case "builtins.sorted" | "builtins.reversed" | "builtins.iter":
                return (Items((v.elements(first),), exact=False),)
            case "builtins.any" | "builtins.all" | "builtins.isinstance" | "builtins.hasattr":
                return v.BOOL
            case "builtins.len":
                return (Typed(int),)
            case "builtins.print":
                return NONE
            case "builtins.repr" | "json.dumps":
                return v.TEXT
            case "json.loads" if self._is_plain_input(first, call.path) and all(
                v.kind_of(atom) in (dict, list) or v.is_model(v.kind_of(atom)) for atom in first
            ):
                self.note("misreads", ("json.loads", first[0]), call.at)
            case "json.loads" if v.is_free(first):
                return v.FREE_DATA
            case "builtins.setattr" | "builtins.getattr" if _HANDLES.intersection(first):
                if name.endswith("getattr") and (names := v.constants(call.given(1))):
                    return union(self.attribute(a, str(n), call.at) for a in first for n in names)
                self.escape(call.at, call.path)
                return OPAQUE
            case "builtins.setattr":
                self.changed(call.at.args[0], call.path)
            case "builtins.getattr" if any(isinstance(atom, Object) for atom in first):
                return OPAQUE
        return self._library(name, call)

    def _construct(self, kind: type, call: Call) -> Value:
        first = call.given(0)
        if kind in (Event, EventActions):
            return self._event(call)
        if kind is RequestInput:
            return self._pause(call)
        if issubclass(kind, Event | EventActions | RequestInput):
            return OPAQUE
        if issubclass(kind, Enum):
            return self.members(kind, first or DATA)
        if kind is str:
            return union(self._as_text(atom) for atom in first) if call.args else v.TEXT
        if kind is bool:
            return v.BOOL
        if kind in (list, tuple, set, frozenset):
            items = in_turn(first) if call.args else []
            if len(first) == 1 and v.kind_of(first[0]) is list:
                return (replace(first[0]),) if isinstance(first[0], Items | Typed) else DATA
            return (Items((v.elements(first),), False) if items is None else Items(tuple(items)),)
        if kind is dict and call.complete:
            record = updated(Record({}), first) if call.args else Record({})
            return (replace(record, fields=record.fields | call.keywords),)
        result = self._library(_name_of(kind), call)
        if v.is_model(kind) and kind.__module__.startswith("google.adk"):
            return OPAQUE  # a node that is made on the spot
        if v.is_model(kind) and call.complete and kind is not types.Content:
            if kind.__pydantic_root_model__ or v.has_validators(kind):
                return v.of_type(kind)
            kept = {k: x for k, x in call.keywords.items() if v.stays_as_it_is(kind, k, x)}
            return (Record(kept, open=True, model=kind),)
        if dataclasses.is_dataclass(kind) or v.is_model(kind):
            return v.of_type(kind, free=v.is_free(call.keywords.get("**", ())))
        return result if kind in (type, super, map, filter) or result == OPAQUE else (Typed(kind),)

    def _as_text(self, atom: Atom) -> Value:
        if isinstance(atom, Const):
            return (replace(atom, value=str(atom.value)),)
        return (atom,) if v.kind_of(atom) is str else (Typed(str, free=v.is_free((atom,))),)

    def _event(self, call: Call) -> Value:
        if not call.complete:
            return OPAQUE
        given = call.keywords
        route = given.get("route", UNSET)
        for actions in given.get("actions", ()):
            if isinstance(actions, Record) and not actions.open:
                given = actions.fields | given
                route = given.get("route", UNSET)
            elif not isinstance(actions, Emit):
                return OPAQUE
        if "route" not in given:
            route = union(a.route for a in given.get("actions", ()) if isinstance(a, Emit)) or UNSET
        for key in given.keys() & {"state", "state_delta", "stateDelta"}:
            self.write_all(given[key], call.at)
        says = not all(map(v.is_none, given.get("message", ()) + given.get("content", ())))
        return (Emit(self.place(call.at), route, given.get("output", NONE), says),)

    def _pause(self, call: Call) -> Value:
        match call.keywords.get("response_schema", NONE):
            case [Object(schema)] if v.is_model(schema):
                answer = v.of_type(schema, free=True, dumped=True)
            case [Const(None)] if call.complete:
                answer = v.FREE_DATA
            case [Object(schema)] if schema is str:
                answer = v.FREE_DATA
            case _:
                answer = DATA
        pause = v.Pause(self.place(call.at), answer)
        self.note("pauses", pause, call.at)
        return (pause,)

    def write_all(self, mapping: Value, at: ast.expr) -> None:
        for atom in mapping:
            keys = [] if v.is_none(atom) else v.keys_of(atom)
            for key in [None] if keys is None else keys:
                self.note("writes", key, at)

    def _method(self, of: Atom, name: str, call: Call) -> Value:
        if isinstance(of, Special) and of not in (Special.DATA, Special.OPAQUE):
            return self._context_method(of, name, call)
        kind = v.kind_of(of)
        if name in MUTATORS and isinstance(call.at.func, ast.Attribute):
            self._mutate(of, name, call)
        if isinstance(of, Const) and isinstance(of.value, str) and hasattr(str, name):
            return self._constant_method(of, name, call)
        unknown = kind is None and not isinstance(of, Object)
        if kind is str or (unknown and hasattr(str, name)):
            return self._text_method(of, name, call)
        if kind is dict or (isinstance(of, Typed) and of.hint is Any):
            return self._dict_method(of, name, call)
        owner = of.it if isinstance(of, Object) else kind
        if v.is_model(owner):
            if name in ("model_validate", "model_validate_json"):
                return v.of_type(owner, free=v.is_free(call.given(0)))
            if name == "model_dump":
                plain = not call.args and call.keywords.keys() <= {"exclude_none"}
                return (v.dumped(of) if plain else Typed(dict),)
            if name == "model_dump_json":
                return v.TEXT
            if name == "model_copy":
                return v.of_type(owner)
        member = inspect.getattr_static(owner, name, None) if owner else None
        function = getattr(member, "__func__", member)
        if is_readable(function):
            bound: list[Value] = [(of,)]
            if isinstance(member, classmethod):
                bound = [(Object(owner if isinstance(owner, type) else type(owner)),)]
            elif isinstance(member, staticmethod) or (
                isinstance(of, Object) and isinstance(owner, type)
            ):
                bound = []
            return self._helper(function, call._replace(args=bound + call.args))
        home = owner if isinstance(owner, type) else type(owner)
        result = self._library(f"{_name_of(home)}.{name}", call)
        return OPAQUE if home.__module__.startswith("google.adk") else result

    def _context_method(self, of: Special, name: str, call: Call) -> Value:
        first = call.given(0)
        match of, name:
            case Special.CONTEXT, "run_node":
                return self._run_node(call)
            case Special.CONTEXT, "get_invocation_context":
                return (of,)
            case Special.STATE, "update":
                self.write_all((*first, Record(call.keywords, not call.complete)), call.at)
            case Special.STATE, "setdefault" | "__setitem__":
                self.note_keys("writes", first, call.at)
            case Special.STATE, "get":
                self.note_keys("consults", first, call.at)
                if [repr(c) for c in v.constants(call.given(1)) or []] == ["0"]:
                    self.note_keys("counts", filter(_is_session_key, first), call.at)
                return union([self.stored(first), v.unlikely(call.given(1, "default", NONE))])
            case Special.STATE, _:
                self.note("consults", None, call.at)
            case Special.ANSWERS, "get":
                return union([self.reading.answer, v.unlikely(call.given(1, default=NONE))])
        return DATA

    def _run_node(self, call: Call) -> Value:
        replies = []
        for child in call.given(0, "node", DATA):
            known = isinstance(child, Object) and not isinstance(child.it, Inner)
            if not v.is_none(child):
                self.note("runs", child if known else None, call.at)
            agent = child.it if isinstance(child, Object) else None
            plain = isinstance(agent, LlmAgent) and not agent.parallel_worker
            replies.append(reply_of(agent) if agent and plain else DATA)
        if "use_as_output" in call.keywords:
            call.path.output = DATA
        return union(replies)

    def _constant_method(self, of: Const, name: str, call: Call) -> Value:
        args = [v.constants(arg) or [] for arg in call.args]
        if any(len(arg) != 1 for arg in args) or call.keywords or not call.complete:
            return self._text_method(Typed(str), name, call)
        try:
            result = getattr(str, name)(of.value, *(arg[0] for arg in args))
        except (TypeError, ValueError, LookupError, AttributeError):
            return DATA
        return (replace(of, value=result),) if isinstance(result, str | int) else DATA

    def _text_method(self, of: Atom, name: str, call: Call) -> Value:
        free = v.is_free((of,))
        if name in ("lower", "casefold", "upper"):
            return (Typed(str, free, case="upper" if name == "upper" else "lower"),)
        if name.endswith("strip") or name.startswith("remove"):
            return (Typed(str, free, case=of.case if isinstance(of, Typed) else None),)
        if v.kind_of(of) is not str and not free:  # others have methods of these names too
            return self._library("", call)
        if "split" in name or "partition" in name:
            return (Typed(list[str], free),)
        if name.startswith("is") or name.endswith("with"):
            return v.BOOL
        if name == "join":
            return (Typed(str, v.is_free(v.elements(call.given(0)))),)
        return (Typed(str, free),) if name in ("format", "replace", "title", "capitalize") else DATA

    def _dict_method(self, of: Atom, name: str, call: Call) -> Value:
        key, closed = call.given(0), isinstance(of, Record) and not of.open
        if name == "get":
            default, keys = call.given(1, default=NONE), v.constants(key)
            if isinstance(of, Record) and closed and keys is not None:
                missing = (
                    default if any(_is_declared_key(a) for a in key) else union([default, DATA])
                )
                return union(of.fields.get(k, missing) for k in keys)
            if not (closed and v.is_free(key)):
                default = tuple(
                    replace(a, maybe=True)
                    if isinstance(a, Const) and (v.is_none(a) or not closed)
                    else a
                    for a in default
                )
            return union([self.item(of, key, call.at, call.path), default])
        if isinstance(of, Record) and closed and name in ("keys", "values", "items"):
            pairs = list(zip(v.elements((of,)), of.fields.values(), strict=False))
            views: dict[str, list[Value]] = {
                "keys": [(k,) for k, _ in pairs],
                "values": [x for _, x in pairs],
                "items": [(Items(((k,), x)),) for k, x in pairs],
            }
            return (Items(tuple(views[name])),)
        return (replace(of),) if name == "copy" and isinstance(of, Record | Typed) else DATA

    def _mutate(self, of: Atom, name: str, call: Call) -> None:
        assert isinstance(call.at.func, ast.Attribute)
        receiver, first = call.at.func.value, call.given(0)
        new: Atom | None = None
        if isinstance(of, Items) and name in ("append", "add"):
            new = replace(of, items=(*of.items, first))
        elif isinstance(of, Items) and name == "extend":
            more = in_turn(first)
            new = Items((*of.items, *(more or [v.elements(first)])), of.exact and more is not None)
        elif isinstance(of, Record) and name == "update" and call.complete:
            new = updated(updated(of, first) if first else of, (Record(call.keywords),))
        self.changed(receiver, call.path, of, new)

    def changed(
        self, whole: ast.expr, path: Path, old: Atom | None = None, new: Atom | None = None
    ) -> None:
        """Something in `whole` has been changed: into `new`, or beyond knowing."""
        root = root_name(whole)
        self.note("changes", None, whole)
        path.forget(root)
        if old and new and isinstance(whole, ast.Name):
            path.swap(old, new)
            return
        for atom in path.names.get(root or "", ()):
            if isinstance(atom, Emit | v.Pause):
                path.swap(atom, Special.OPAQUE)
            elif isinstance(atom, Record) and not atom.model and not isinstance(whole, ast.Name):
                path.swap(atom, replace(atom, fields=dict.fromkeys(atom.fields, DATA)))
            elif isinstance(atom, Record | Items | Typed):
                kind = v.kind_of(atom)
                path.swap(atom, Typed(kind) if kind else Special.DATA)


def _is_declared_key(atom: Atom) -> bool:
    return isinstance(atom, Const) and atom.origin == "type"


def _is_session_key(atom: Atom) -> bool:
    return isinstance(atom, Const) and not str(atom.value).startswith(LASTING)
