"""Reading calls of the user's functions, of libraries, and of built-in types."""

import ast
import functools
import inspect
import json
from dataclasses import replace
from enum import Enum
from types import FunctionType, MethodType
from typing import Any, TypeGuard

from google.adk import Event
from google.adk.events import EventActions, RequestInput
from google.adk.workflow import BaseNode

from adk_graphs.check import values as v
from adk_graphs.check.facts import Builds, Changes, Lacks, Misreads, Raises, Reads, TakesData
from adk_graphs.check.reading.adk import Call
from adk_graphs.check.reading.frame import Path
from adk_graphs.check.reading.methods import Methods, as_text
from adk_graphs.check.values import DATA, OPAQUE, Atom, Items, Object, Record, Special, Value
from adk_graphs.source import MUTATORS, is_library


def is_readable(function: object) -> TypeGuard[FunctionType]:
    """The user's own code, or a library's that builds on ADK."""
    if not isinstance(function, FunctionType) or (function.__module__ or "").startswith("google."):
        return False
    return not is_library(function.__code__.co_filename) or "Event" in function.__globals__


def underneath(it: Any) -> tuple[Any, list[Value], dict[str, Value]]:
    """The function inside a partial, a method or a library's decorator, and its arguments."""
    args: list[Value] = []
    keywords: dict[str, Value] = {}
    while not is_readable(it) and not isinstance(it, type):
        if isinstance(it, functools.partial):
            args = [*map(v.of_object, it.args), *args]
            keywords = {key: v.of_object(item) for key, item in it.keywords.items()} | keywords
            it = it.func
        elif isinstance(it, MethodType):
            args, it = [(Object(it.__self__),), *args], it.__func__
        elif wrapped := inspect.getattr_static(it, "__wrapped__", None):
            it = wrapped
        elif isinstance(inspect.getattr_static(type(it), "__call__", None), FunctionType):
            it = it.__call__
        else:
            break
    return it, args, keywords


def _takes_data(callee: Atom) -> bool:
    """A pydantic model, such as an Event, a method of the context or of text, or the like."""
    if isinstance(callee, v.Method):
        is_ours = callee.of in v.HANDLES or v.kind_of(callee.of) is str
        return is_ours or (callee.name.startswith("model_") and _takes_data(callee.of))
    it = callee.it if isinstance(callee, Object) else None
    return v.is_model(it) or any(it is one for one in (str, print, isinstance, json.loads))


class Calls(Methods):
    def call(self, call: ast.Call, path: Path) -> Value:
        callees = self.value(call.func, path)
        args, complete = self.spread(call.args, path)
        keywords = {}
        for keyword in call.keywords:
            value = self.value(keyword.value, path)
            if keyword.arg:
                keywords[keyword.arg] = value
            elif len(value) == 1 and isinstance(value[0], Record) and not value[0].open:
                keywords |= value[0].fields
            else:
                keywords["**"], complete = value, False
        if all(map(_takes_data, callees)):
            self.note(TakesData(self.place(call), call))
        made = Call(call, list(args), keywords, complete, path)
        result = v.union([self._call(callee, made) for callee in callees])
        built = v.union(v.elements((a,)) if isinstance(a, Items) else (a,) for a in result)
        if built and all(isinstance(a, v.Emit | v.Pause) for a in built):
            self.note(Builds(self.place(call), call, "event"))
        return result

    def _call(self, callee: Atom, call: Call) -> Value:
        if isinstance(callee, v.Method):
            return self._method(callee.of, callee.name, call)
        if not isinstance(callee, Object):
            self.library(call)
            return OPAQUE
        it, args, keywords = underneath(callee.it)
        call = call._replace(args=args + call.args, keywords=keywords | call.keywords)
        if isinstance(it, type):
            return self._construct(it, call)
        if is_readable(it):
            return self._helper(it, call)
        package = (getattr(it, "__module__", None) or "").partition(".")[0]
        return self._builtin(f"{package}.{getattr(it, '__qualname__', '')}", call)

    def _helper(self, function: FunctionType, call: Call) -> Value:
        if inspect.iscoroutinefunction(function):
            self.note(Builds(self.place(call.at), call.at, "coroutine"))
        if not call.complete:
            self.library(call)
            return OPAQUE
        outer, self.facts = self.facts, {}
        result = self.follow(function, call.args, call.keywords, call.path)
        inner, self.facts = self.facts, outer
        for fact in inner:
            if self.is_sure(call.path) or not isinstance(fact, Reads | Misreads | Lacks):
                self.note(fact)
            elif isinstance(fact, Reads):
                self.note(replace(fact, required=False))
        kinds = set(map(type, inner))
        for atom in call.atoms if Changes in kinds else ():
            self.forget(atom, call.at, call.path)
        if result == v.BOOL or (Raises in kinds and v.constants(result)):  # it may be a validator
            self.blur(call.at.args, call.path)
        return result

    def library(self, call: Call, harmless: bool = False) -> Value:
        """Code that is not read. It returns plain data, unless it was given something more."""
        atoms = call.atoms
        if (handles := v.HANDLES.intersection(atoms)) and not harmless:
            self.escape(call.at, call.path, route=bool(handles - v.STATES))
        if not harmless and any(v.kind_of(a) is str and v.is_free((a,)) for a in atoms):
            self.blur(call.at.args, call.path)  # it may be checking the text
        for atom in call.atoms:
            if isinstance(atom, Object) and is_readable(atom.it):
                atoms += self.follow(atom.it, [], {}, call.path)
        events = any(isinstance(atom, v.Emit | v.Pause) for atom in atoms)
        return OPAQUE if events or Special.OPAQUE in atoms or Special.CONTEXT in atoms else DATA

    def _builtin(self, name: str, call: Call) -> Value:
        first = call.given(0)
        match name:
            case "builtins.next":
                return v.union([v.elements(first), call.given(1)])
            case "builtins.any" | "builtins.all" | "builtins.isinstance" | "builtins.hasattr":
                return v.BOOL
            case "sys.exit":
                return ()
            case "json.dumps":
                return v.TEXT
            case "json.loads" if all(
                v.kind_of(a) in (dict, list) or v.is_model(v.kind_of(a)) for a in first
            ):
                self.misread("json.loads", first, call.at, call.path)
            case "json.loads" if v.is_free(first):
                return v.FREE_DATA
            case "builtins.setattr" if not v.HANDLES.intersection(first):
                self.changed(call.at.args[0], call.path)
            case "builtins.getattr" if any(isinstance(atom, Object) for atom in first):
                return OPAQUE
        harmless = name.startswith(("builtins.", "logging.")) and not name.endswith("etattr")
        return self.library(call, harmless)

    def _construct(self, kind: type, call: Call) -> Value:
        first = call.given(0)
        if kind in (Event, EventActions):
            return self.event(call, "state" if kind is Event else "state_delta")
        if kind is RequestInput:
            return self.pause(call)
        if issubclass(kind, Event | EventActions | RequestInput):
            return OPAQUE
        if issubclass(kind, Enum):
            return v.of_type(kind) if v.is_free(first) else v.possibly(v.of_type(kind))
        if kind is str:
            return tuple(map(as_text, first)) or v.TEXT
        if kind is dict and call.complete and not call.args:
            return (Record(call.keywords),)
        result = self.library(call, harmless=kind.__module__ == "builtins")
        if v.is_model(kind):
            is_node = issubclass(kind, BaseNode)
            return OPAQUE if is_node else v.of_type(kind, v.is_free(call.keywords.get("**", ())))
        return result if kind in (type, super, map, filter) or result == OPAQUE else v.of_type(kind)

    def _method(self, of: Atom, name: str, call: Call) -> Value:
        if isinstance(of, Special) and of not in (Special.DATA, Special.OPAQUE):
            return self.context_method(of, name, call)
        if name in MUTATORS and isinstance(call.at.func, ast.Attribute):
            new = Items((DATA,), exact=False) if isinstance(of, Items) else None
            if isinstance(of, Items) and of.exact and name == "append":
                new = Items((*of.items, call.given(0)))
            self.changed(call.at.func.value, call.path, of, new)
        if (result := self.known_method(of, name, call)) is not None:
            return result
        owner = of.it if isinstance(of, Object) else v.kind_of(of)
        member = None if owner is None else inspect.getattr_static(owner, name, None)
        function: Any = getattr(member, "__func__", member)
        home = owner if isinstance(owner, type) else type(owner)
        if not is_readable(function):
            result = self.library(call, harmless=home.__module__ == "logging")
            return OPAQUE if home.__module__.startswith("google.adk") else result
        bound: list[Value] = [(of,)]
        if isinstance(member, classmethod):
            bound = [(Object(home),)]
        elif isinstance(member, staticmethod) or (isinstance(of, Object) and owner is home):
            bound = []
        return self._helper(function, call._replace(args=bound + call.args))
