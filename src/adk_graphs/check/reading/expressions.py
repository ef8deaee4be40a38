"""Reading expressions, other than calls and tests."""

import ast
import inspect
import typing
from collections.abc import Iterable
from dataclasses import replace
from enum import Enum
from functools import lru_cache
from types import FunctionType, ModuleType
from typing import Any

from adk_graphs.check import values as v
from adk_graphs.check.facts import Reads, ReadsAnswer, Writes
from adk_graphs.check.reading.frame import Certainty, Path, Sides, TooHard, names_in
from adk_graphs.check.reading.misuse import Misuse
from adk_graphs.check.values import DATA, OPAQUE, Atom, Const, Items, Record, Special, Typed, Value
from adk_graphs.source import changed_in

_PARTS_OF_CONTEXT = {
    (Special.CONTEXT, "state"): Special.STATE,
    (Special.CONTEXT, "session"): Special.SESSION,
    (Special.CONTEXT, "parent_ctx"): Special.CONTEXT,
    (Special.CONTEXT, "actions"): Special.ACTIONS,
    (Special.CONTEXT, "resume_inputs"): Special.ANSWERS,
    (Special.SESSION, "session"): Special.SESSION,
    (Special.SESSION, "state"): Special.RAW_STATE,
    (Special.ACTIONS, "state_delta"): Special.RAW_STATE,
}

code_of = lru_cache(maxsize=4096)(ast.unparse)


def hints_of(function: Any) -> dict[str, Any]:
    try:
        return typing.get_type_hints(function)
    except (NameError, TypeError, AttributeError, SyntaxError):
        return {}


def keys_in(value: Value) -> list[str | None]:
    """None stands for a key that is not known."""
    return [a.value if isinstance(a, Const) and isinstance(a.value, str) else None for a in value]


def ids_in(value: Value) -> list[str]:
    """A * stands for what is not known of a pause's id."""
    return [a.text if isinstance(a, v.Template) else keys_in((a,))[0] or "*" for a in value]


def in_turn(value: Value) -> list[Value] | None:
    """The items of a sequence whose length is known."""
    only = value[0] if len(value) == 1 else None
    return list(only.items) if isinstance(only, Items) and only.exact else None


class Expressions(Misuse):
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
            case ast.Await(inner) | ast.Starred(inner) | ast.FormattedValue(inner):
                return self.value(inner, path)
            case ast.NamedExpr(target, inner):
                self.assign(target, value := self.value(inner, path), path)
                return value
            case ast.Attribute(inner, name):
                whole = self.value(inner, path)
                self.check_attribute(whole, name, expression, path)
                return v.union(self.attribute(atom, name, expression) for atom in whole)
            case ast.Subscript(inner, index):
                whole, key = self.value(inner, path), self.value(index, path)
                self.check_key(whole, key, expression, path)
                return v.union(self.item(atom, key, expression, path) for atom in whole)
            case ast.Call():
                return self.call(expression, path)
            case ast.IfExp(test, body, orelse):
                yes, no = self._sides(test, path)
                return v.union([self._on(body, yes, path), self._on(orelse, no, path)])
            case ast.BoolOp(op, [first, *rest]):
                stops, value = isinstance(op, ast.Or), self.value(first, path)
                kept = tuple(a for a in value if not isinstance(a, Const) or bool(a.value) is stops)
                others = ast.copy_location(ast.BoolOp(op, rest), first) if rest[1:] else rest[0]
                return v.union([kept, self._on(others, self._sides(first, path)[stops], path)])
            case ast.Compare() | ast.UnaryOp(ast.Not()):
                self._sides(expression, path)
                # The result may be tested later, when its operands are out of sight.
                self.blur(ast.iter_child_nodes(expression), path)
                return v.BOOL
            case ast.JoinedStr(parts):
                free = [v.is_free(self.value(part, path)) for part in parts]
                texts = [str(p.value) if isinstance(p, ast.Constant) else "*" for p in parts]
                return (v.Template(str, any(free), text="".join(texts)),)
            case ast.BinOp(left, op, right):
                kinds = {v.kind_of(atom) for atom in self.value(left, path)}
                self.value(right, path)
                return v.TEXT if kinds == {str} and isinstance(op, ast.Add | ast.Mod) else DATA
            case ast.List(parts) | ast.Tuple(parts) | ast.Set(parts):
                return (Items(*self.spread(parts, path)),)
            case ast.Dict():
                return self._dict(expression, path)
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                return self._comprehension(expression, path)
            case ast.Lambda():
                return self.unread(expression, path)
            case ast.Yield() | ast.YieldFrom():
                raise TooHard
        for part in ast.iter_child_nodes(expression):
            if isinstance(part, ast.expr):
                self.value(part, path)
        return DATA

    def unread(self, code: ast.expr | ast.stmt, path: Path) -> Value:
        """A function inside this one is not followed, so whatever it mentions is lost."""
        for name in names_in(code) & path.names.keys():
            if v.HANDLES.intersection(path.names[name]):
                self.escape(code, path)
            elif any(isinstance(atom, Record | Items) for atom in path.names[name]):
                path.bind(name, DATA)
        return DATA if isinstance(code, ast.Lambda) and "Event" not in code_of(code) else OPAQUE

    def escape(self, at: ast.expr | ast.stmt, path: Path, route: bool = True) -> None:
        """The context has gone where it cannot be followed."""
        self.note(Writes(self.place(at)), Reads(self.place(at)))
        if route:
            path.route = path.output = DATA

    def restrict(self, subject: ast.expr, old: Value, new: Value, path: Path) -> None:
        subject = subject.target if isinstance(subject, ast.NamedExpr) else subject
        if any(isinstance(a, Special | v.Object) and a is not Special.DATA for a in old):
            return
        if isinstance(subject, ast.Name):
            path.names[subject.id] = new
        elif not isinstance(subject, ast.Constant):
            path.known[code_of(subject)] = new, names_in(subject)
        if len(old) > 2:  # `a = b.c` gave the same choice a second name
            path.names = {n: new if value is old else value for n, value in path.names.items()}
            path.known = {c: (new, k[1]) if k[0] is old else k for c, k in path.known.items()}

    def blur(self, subjects: Iterable[ast.AST], path: Path) -> None:
        """Code that is not followed has looked at these, and may have ruled out some values."""
        for subject in subjects:
            if isinstance(subject, ast.Call):
                is_text = hasattr(str, getattr(subject.func, "attr", ""))
                owner = ast.iter_child_nodes(subject.func) if is_text else ()
                self.blur([*subject.args, *owner], path)
            elif isinstance(subject, ast.Name | ast.Attribute | ast.Subscript):
                old = self.value(subject, path.fork(Certainty.UNLIKELY))
                self.restrict(subject, old, v.vague(old), path)

    def _sides(self, test: ast.expr, path: Path) -> Sides:
        """Branches that last only to the end of an expression."""
        yes, no = self.split(test, path.fork())
        for part in ast.walk(test):
            if isinstance(part, ast.NamedExpr):
                name = part.target.id
                path.bind(name, v.union(branch.names.get(name, ()) for branch in [*yes, *no]))
        return yes, no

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
        self.blur([ast.Name(name) for name in path.names.keys() & changed_in(expression)], path)
        return v.union(found)

    def attribute(self, atom: Atom, name: str, at: ast.expr | ast.stmt) -> Value:
        match atom:
            case Special() if (atom, name) in _PARTS_OF_CONTEXT:
                if name == "resume_inputs":
                    self.note(ReadsAnswer(self.place(at)))
                return (_PARTS_OF_CONTEXT[atom, name],)
            case Special.CONTEXT if name.startswith("_"):
                return (Special.SESSION,)
            case v.Emit() if name == "actions":
                return (atom,)
            case Special.OPAQUE | v.Emit() | v.Pause():
                return OPAQUE
            case Const(None):
                return ()
            case Const(Enum() as choice) if name in ("value", "name"):
                part = getattr(choice, name)
                return (replace(atom, value=part),) if isinstance(part, str | int) else DATA
            case Typed(dumped=False) if v.is_model(atom.hint) and name in atom.hint.model_fields:
                return v.field_of(atom, name)
            case Typed(hint) if hint is Any and not hasattr(str, name) and not hasattr(dict, name):
                return (atom,)
            case v.Object(ModuleType() as module):  # which may export lazily
                value = v.of_object(getattr(module, name)) if hasattr(module, name) else OPAQUE
                return value if isinstance(value[0], v.Object | Special) else DATA
            case v.Object(type() as kind) if issubclass(kind, Enum) and name in kind.__members__:
                return v.of_object(kind[name])
            case v.Object(it):
                member = inspect.getattr_static(it, name, None)
                if not isinstance(member, FunctionType | classmethod | staticmethod | None):
                    value = v.of_object(member)
                    fixed = isinstance(it, type) and name.isupper()
                    return value if isinstance(value[0], v.Object) or fixed else DATA
        return (v.Method(atom, name),)

    def item(self, atom: Atom, key: Value, at: ast.expr, path: Path) -> Value:
        keys = v.constants(key)
        match atom:
            case Special.STATE | Special.RAW_STATE:
                sure = isinstance(at, ast.Subscript) and len(key) == 1 and not self.guarded
                required = bool(sure and keys and path.certainty)
                self.note(*(Reads(self.place(at), one, required) for one in keys_in(key)))
                return v.union(self.reading.state.get(one or "", DATA) for one in keys_in(key))
            case Special.ANSWERS:
                required = isinstance(at, ast.Subscript)
                self.note(*(ReadsAnswer(self.place(at), one, required) for one in ids_in(key)))
                return self.reading.answer
            case v.Template():
                return (Typed(str, atom.free),)
            case Record() if keys is not None:
                return v.union(atom.fields.get(k, DATA) for k in keys)
            case Record(open=False) if atom.fields:
                rows = v.union(atom.fields.values())
                return rows if v.is_free(key) else v.possibly(rows)
            case _ if isinstance(getattr(at, "slice", None), ast.Slice):
                return (atom,) if isinstance(atom, Typed) else DATA
            case Items(items, exact=True) if keys and all(k in range(len(items)) for k in keys):
                return v.union(items[int(k)] for k in keys)
            case Typed(hint) if hint in (str, Any):
                return (atom,)
            case Typed(hint, free=True) if hint in (dict, dict[str, Any]):
                return v.FREE_DATA
            case Typed(hint) if v.is_model(hint) and keys and set(keys) <= hint.model_fields.keys():
                return v.union(v.field_of(atom, name) for name in keys)
            case Const(None):
                return ()
            case v.Object():
                return OPAQUE
        return v.possibly(v.elements((atom,))) or DATA

    def spread(self, parts: list[ast.expr], path: Path) -> tuple[tuple[Value, ...], bool]:
        """The values in a list or a call, and whether their number is known."""
        items, exact = [], True
        for part in parts:
            value = self.value(part, path)
            each = in_turn(value) if isinstance(part, ast.Starred) else [value]
            items += [v.elements(value)] if each is None else each
            exact &= each is not None
        return tuple(items), exact

    def _dict(self, display: ast.Dict, path: Path) -> Value:
        record = Record({})
        for key, part in zip(display.keys, display.values, strict=True):
            value = self.value(part, path)
            record = updated(record, pair(self.value(key, path), value) if key else value)
        return (record,)

    def _comprehension(
        self, whole: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp, path: Path
    ) -> Value:
        branches = [path.fork()]
        for loop in whole.generators:
            for branch in branches:
                self.assign(loop.target, v.elements(self.value(loop.iter, branch)), branch)
            for test in loop.ifs:
                branches = [p for branch in branches for p in self.split(test, branch)[0]]
        if isinstance(whole, ast.DictComp):
            self._on(whole.value, branches, path)
            return (Typed(dict),)
        return (Items((self._on(whole.elt, branches, path),), exact=False),)


def updated(record: Record, other: Value) -> Record:
    """After `record.update(other)`."""
    match other:
        case [Record(open=False) as known]:
            return replace(record, fields=record.fields | known.fields)
    return Record(dict.fromkeys(record.fields, DATA), open=True)


def pair(key: Value, value: Value) -> Value:
    """The value of `{key: value}`."""
    return (Record({key[0].value: value}),) if len(key) == 1 and isinstance(key[0], Const) else DATA
