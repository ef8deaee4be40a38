"""Reading expressions, other than calls and tests."""

import ast
import inspect
import itertools
import math
import sys
import typing
from dataclasses import replace
from enum import Enum
from functools import lru_cache
from types import FunctionType, ModuleType
from typing import Any

from pydantic import BaseModel

from adk_graphs.check import values as v
from adk_graphs.check.reading.frame import Certainty, Frame, Path, TooHard
from adk_graphs.check.source import Definition
from adk_graphs.check.values import (
    DATA,
    OPAQUE,
    Atom,
    Const,
    Items,
    Method,
    Object,
    Record,
    Special,
    Typed,
    Unimported,
    Value,
    union,
)

_PARTS_OF_CONTEXT = {
    (Special.CONTEXT, "state"): Special.STATE,
    (Special.CONTEXT, "session"): Special.CONTEXT,
    (Special.CONTEXT, "actions"): Special.ACTIONS,
    (Special.CONTEXT, "resume_inputs"): Special.ANSWERS,
    (Special.ACTIONS, "state_delta"): Special.STATE,
}
MAX_UNROLLED = 16

code_of = lru_cache(maxsize=4096)(ast.unparse)


class Inner:
    """A function that is defined inside the one being read."""

    def __init__(self, definition: Definition, frame: Frame, path: Path) -> None:
        self.definition, self.frame, self.names = definition, frame, path.names


def hints_of(function: Any) -> dict[str, Any]:
    try:
        return typing.get_type_hints(function)
    except (NameError, TypeError, AttributeError, SyntaxError):
        return {}


def module_named(name: str) -> Value:
    return (Object(sys.modules[name]) if name in sys.modules else Unimported(name),)


def in_turn(value: Value) -> list[Value] | None:
    """The items of a short sequence whose length is known."""
    match value:
        case [Items(items, exact=True)] if len(items) <= MAX_UNROLLED:
            return list(items)
        case [Record(fields, open=False, model=None)] if len(fields) <= MAX_UNROLLED:
            return [(key,) for key in v.elements(value)]
    return None


class Expressions(Frame):
    def value(self, expression: ast.expr, path: Path) -> Value:
        self.step()
        if path.known and isinstance(expression, ast.Attribute | ast.Subscript | ast.Call):
            known = path.known.get(code_of(expression))
            if known:
                return known[0]
        match expression:
            case ast.Constant(constant):
                return (Const(constant, self.place(expression)),)
            case ast.Name(name):
                return self.look_up(name, path)
            case ast.Await(inner) | ast.Starred(inner):
                return self.value(inner, path)
            case ast.NamedExpr(target, inner):
                self.assign(target, value := self.value(inner, path), path)
                return value
            case ast.Attribute(inner, name):
                whole = self.value(inner, path)
                self._check_attribute(whole, expression, path)
                return union(self.attribute(atom, name, expression) for atom in whole)
            case ast.Subscript(inner, index):
                whole, key = self.value(inner, path), self.value(index, path)
                self._check_key(whole, key, expression, path)
                return union(self.item(atom, key, expression, path) for atom in whole)
            case ast.Call():
                return self.call(expression, path)
            case ast.IfExp(test, body, orelse):
                yes, no = self.split(test, path.fork())
                self._keep_walruses(test, [*yes, *no], path)
                return union([self._on(body, yes, path), self._on(orelse, no, path)])
            case ast.BoolOp():
                return self._either(expression, path)
            case ast.Compare() | ast.UnaryOp(ast.Not()):
                yes, no = self.split(expression, path.fork())
                self._keep_walruses(expression, [*yes, *no], path)
                return v.BOOL
            case ast.JoinedStr(parts):
                return self._joined([self._formatted(part, path) for part in parts], expression)
            case ast.BinOp():
                return self._operation(expression, path)
            case ast.List(parts) | ast.Tuple(parts) | ast.Set(parts):
                return self._sequence(parts, path)
            case ast.Dict():
                return self._dict(expression, path)
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                return self._comprehension(expression, path)
            case ast.Lambda():
                return (Object(Inner(expression, self, path)),)
            case ast.Yield() | ast.YieldFrom():
                raise TooHard
        for part in ast.iter_child_nodes(expression):
            if isinstance(part, ast.expr):
                self.value(part, path)
        return DATA

    def _on(self, expression: ast.expr, branches: list[Path], path: Path) -> Value:
        """The value on any of the branches that a test has made of the path."""
        found = []
        for branch in branches:
            before = branch.route, branch.output
            value = self.value(expression, branch)
            if before != (branch.route, branch.output):
                raise TooHard
            never = branch.certainty is Certainty.UNLIKELY and path.certainty > branch.certainty
            found.append(v.unlikely(value) if never else value)
        return union(found)

    def _keep_walruses(self, test: ast.expr, branches: list[Path], path: Path) -> None:
        for part in ast.walk(test):
            if isinstance(part, ast.NamedExpr):
                name = part.target.id
                path.bind(name, union(branch.names.get(name, ()) for branch in branches))

    def _either(self, expression: ast.BoolOp, path: Path) -> Value:
        stops_at, going, found = isinstance(expression.op, ast.Or), [path.fork()], []
        for part in expression.values[:-1]:
            value = self._on(part, going, path)
            found.append(
                tuple(a for a in value if not isinstance(a, Const) or bool(a.value) is stops_at)
            )
            going = [p for branch in going[:4] for p in self.split(part, branch)[stops_at]]
        self._keep_walruses(expression, going, path)
        return union([*found, self._on(expression.values[-1], going, path)])

    def attribute(self, atom: Atom, name: str, at: ast.expr) -> Value:
        match atom:
            case Special() if (atom, name) in _PARTS_OF_CONTEXT:
                if name == "resume_inputs":
                    self.note("reads answers", None, at)
                return (_PARTS_OF_CONTEXT[atom, name],)
            case Special.CONTEXT if name.startswith("_") or name == "parent_ctx":
                return (atom,)
            case Special.OPAQUE | v.Emit() | v.Pause():
                return OPAQUE
            case Unimported():
                return (Unimported(f"{atom.name}.{name}"),)
            case Const(None):
                return ()
            case Const(Enum() as member) if name in ("value", "name"):
                part = getattr(member, name)
                return (replace(atom, value=part),) if isinstance(part, str | int) else DATA
            case Record(model=type() as model):
                return atom.fields.get(name) or self.attribute(Typed(model), name, at)
            case Typed(dumped=False) if v.is_model(atom.hint) and name in atom.hint.model_fields:
                return v.field_of(atom, name)
            case Typed(hint) if hint is Any and not hasattr(str, name) and not hasattr(dict, name):
                return (atom,)
            case Typed(type() as kind):
                member = inspect.getattr_static(kind, name, None)
                if isinstance(member, property):
                    return v.of_type(hints_of(member.fget).get("return", Any))
            case Object(it):
                return self._member(atom, it, name)
        return (Method(atom, name),)

    def _member(self, atom: Atom, it: Any, name: str) -> Value:
        if isinstance(it, ModuleType):
            member = vars(it).get(name)
            if member is None and it.__name__.startswith("google."):  # which exports lazily
                member = getattr(it, name, None)
            if member is None:
                return module_named(f"{it.__name__}.{name}")
        else:
            member = inspect.getattr_static(it, name, None)
            if isinstance(it, type) and issubclass(it, Enum) and name in it.__members__:
                member = it[name]
        if isinstance(member, property):
            return v.of_type(hints_of(member.fget).get("return", Any))
        bindable = isinstance(member, FunctionType | classmethod | staticmethod)
        if member is None or (bindable and not isinstance(it, ModuleType)):
            return (Method(atom, name),)
        value = v.of_object(member)
        fixed = isinstance(it, type) and name.isupper()
        return value if isinstance(value[0], Object) or fixed or isinstance(member, Enum) else DATA

    def item(self, atom: Atom, key: Value, at: ast.expr, path: Path) -> Value:
        keys = v.constants(key)
        match atom:
            case Special.STATE:
                sure = keys and len(keys) == 1 and not self.guarded and path.certainty
                self.note_keys("needs" if sure else "consults", key, at)
                return self.stored(key)
            case Special.ANSWERS:
                return self.reading.answer
            case Record(model=None) if keys is None:
                return DATA if atom.open or not atom.fields else union(atom.fields.values())
            case Record(model=None):
                return union(atom.fields.get(k, DATA) for k in keys or [])
            case Items() if isinstance(getattr(at, "slice", None), ast.Slice):
                return (replace(atom, exact=False),)
            case Items(items, exact=True) if keys and all(k in range(len(items)) for k in keys):
                return union(items[int(k)] for k in keys)
            case Typed(hint) if hint in (str, Any):
                return (atom,)
            case Typed(hint, free=True) if hint in (dict, dict[str, Any]):
                return v.FREE_DATA
            case Typed(hint) if v.is_model(hint) and keys:
                return union(v.field_of(atom, k) if k in hint.model_fields else DATA for k in keys)
            case Typed() if isinstance(getattr(at, "slice", None), ast.Slice):
                return (atom,)
            case Const(None):
                return ()
            case Object():
                return OPAQUE
        return v.elements((atom,)) or DATA

    def members(self, kind: type[Enum], key: Value) -> Value:
        keys = v.constants(key)
        found = [m for m in kind if keys is None or m in keys or m.value in keys]
        return tuple(Const(member, origin="type") for member in found) or DATA

    def stored(self, key: Value) -> Value:
        return union(self.reading.state.get(k, DATA) for k in v.constants(key) or [""])

    def _is_plain_input(self, whole: Value, path: Path) -> bool:
        return self.is_sure(path) and bool(whole) and whole == self.reading.node_input

    def _check_attribute(self, whole: Value, at: ast.Attribute, path: Path) -> None:
        def lacks(atom: Atom) -> bool:
            kind = v.kind_of(atom)
            if v.is_model(kind):
                closed = kind.model_config.get("extra") != "allow" and not at.attr.startswith("_")
                return closed and at.attr not in kind.model_fields and not hasattr(kind, at.attr)
            return kind in (str, dict, type(None)) and not hasattr(kind, at.attr)

        if self._is_plain_input(whole, path) and all(map(lacks, whole)):
            self.note("misreads", (f".{at.attr}", whole[0]), at)

    def _check_key(self, whole: Value, key: Value, at: ast.expr, path: Path) -> None:
        def lacks(atom: Atom, name: str | int) -> bool:
            kind, keys = v.kind_of(atom), v.keys_of(atom)
            if kind is dict:
                return keys is not None and name not in keys
            if kind and issubclass(kind, BaseModel):
                return isinstance(atom, Typed) and not hasattr(kind, "__getitem__")
            return kind is type(None) or (kind in (str, list) and isinstance(name, str))

        match key:
            case [Const(str() | int() as name)] if self._is_plain_input(whole, path):
                if all(lacks(atom, name) for atom in whole):
                    self.note("misreads", (f"[{name!r}]", whole[0]), at)

    def _formatted(self, part: ast.expr, path: Path) -> Value:
        if not isinstance(part, ast.FormattedValue):
            return self.value(part, path)
        value = self.value(part.value, path)
        return v.TEXT if part.format_spec or part.conversion != -1 else value

    def _joined(self, parts: list[Value], at: ast.expr) -> Value:
        known = [[a for a in part if isinstance(a, Const)] for part in parts]
        if list(map(len, known)) == list(map(len, parts)) and math.prod(map(len, parts)) <= 32:
            return tuple(
                Const(
                    "".join(format(atom.value) for atom in atoms),
                    self.place(at),
                    "sample",
                    any(atom.maybe for atom in atoms),
                )
                for atoms in itertools.product(*known)
            )
        return v.FREE_TEXT if any(map(v.is_free, parts)) else v.TEXT

    def _operation(self, operation: ast.BinOp, path: Path) -> Value:
        left, right = self.value(operation.left, path), self.value(operation.right, path)
        kinds = {v.kind_of(atom) for atom in left + right}
        match operation.left, operation.op, operation.right:
            case (
                ast.Name(name)
                | ast.Subscript(_, ast.Constant(name))
                | ast.Call(ast.Attribute(_, "get"), [ast.Constant(name), *_]),
                ast.Add(),
                ast.Constant(1),
            ):
                self.note("adds one", name, operation)
        match left, operation.op, right:
            case [Items() as a], ast.Add(), [Items() as b]:
                return (Items(a.items + b.items, a.exact and b.exact),)
            case [Record() as one], ast.BitOr(), [Record() as two]:
                return (Record(one.fields | two.fields, one.open or two.open),)
            case _, ast.Add(), _ if kinds == {str}:
                return self._joined([left, right], operation)
            case _, ast.Add() | ast.Mod(), _ if {v.kind_of(atom) for atom in left} == {str}:
                return v.TEXT
        return (Typed(float),) if kinds and kinds <= {int, float} else DATA

    def _sequence(self, parts: list[ast.expr], path: Path) -> Value:
        items, exact = [], True
        for part in parts:
            value = self.value(part, path)
            spread = in_turn(value) if isinstance(part, ast.Starred) else [value]
            items += [v.elements(value)] if spread is None else spread
            exact &= spread is not None
        return (Items(tuple(items), exact),)

    def _dict(self, display: ast.Dict, path: Path) -> Value:
        record = Record({})
        for key, part in zip(display.keys, display.values, strict=True):
            value = self.value(part, path)
            record = (
                stored_in(record, self.value(key, path), value) if key else updated(record, value)
            )
        return (record,)

    def _comprehension(
        self, whole: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp, path: Path
    ) -> Value:
        branches, exact = [path.fork()], True
        for loop in whole.generators:
            following = []
            for branch in branches:
                over = self.value(loop.iter, branch)
                turns = in_turn(over) if len(branches) == 1 else None
                exact &= turns is not None and not loop.ifs
                for item in [v.elements(over)] if turns is None else turns:
                    self.assign(loop.target, item, inner := branch.fork())
                    passed = [inner]
                    for test in loop.ifs:
                        passed = [p for one in passed for p in self.split(test, one)[0]]
                    following += passed
            branches = following
        if isinstance(whole, ast.DictComp):
            for branch in branches:
                self.value(whole.value, branch)
            return (Typed(dict),)
        items = tuple(self._on(whole.elt, [branch], path) for branch in branches)
        return (Items(items, exact, filtered=any(loop.ifs for loop in whole.generators)),)


def stored_in(record: Record, key: Value, value: Value) -> Record:
    """After `record[key] = value`."""
    match key:
        case [Const(name)]:
            return replace(record, fields=record.fields | {name: value})
    return Record({name: union([old, value]) for name, old in record.fields.items()}, open=True)


def updated(record: Record, other: Value) -> Record:
    """After `record.update(other)`."""
    match other:
        case [Record(open=False) as known]:
            return replace(record, fields=record.fields | known.fields)
    return Record(dict.fromkeys(record.fields, DATA), open=True)
